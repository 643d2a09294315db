package report

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

// An endLine recognises one attempt's end line. That is a line with the attempt's
// token and no other words, whatever marks of Markdown or of a comment surround it.
type endLine struct {
	// token is the line as we ask for it.
	token string
	// random is the token's last part. A line without it needs no closer look.
	random []byte
	// spelling also matches the token with its hyphens escaped, or typeset as other dashes.
	spelling *regexp.Regexp
}

func newEndLine(token string) endLine {
	parts := strings.Split(regexp.QuoteMeta(strings.ToValidUTF8(token, "")), "-")
	return endLine{
		token:    token,
		random:   []byte(token[strings.LastIndexByte(token, '-')+1:]),
		spelling: regexp.MustCompile(strings.Join(parts, `\\?\p{Pd}`)),
	}
}

var (
	// decoration matches what may stand on either side of the token: anything but letters
	// and digits, HTML tags, a list's number, a ticked box and Markdown's "[comment]:".
	decoration = regexp.MustCompile(`^(?i:[^\pL\pN]|</?[a-z][a-z0-9]*(\s[^<>]*)?/?>|\d{1,3}[.)]|\[(x|comment)\])*$`)
	// closing matches a line that may follow the end line, such as a fence or "-->".
	closing = regexp.MustCompile(`^(?i:[^\pL\pN]|</[a-z][a-z0-9]*>)*$`)
)

const lineBreaks = "\r\n"

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func allBlank(text []byte) bool { return len(bytes.TrimLeftFunc(text, isBlank)) == 0 }

// cut returns what precedes the token in line, if only decoration follows it.
func (e endLine) cut(line []byte) (before []byte, found bool) {
	if !bytes.Contains(line, e.random) {
		return nil, false
	}
	at := e.spelling.FindIndex(line)
	if at == nil || !decoration.Match(line[at[1]:]) {
		return nil, false
	}
	return line[:at[0]], true
}

func (e endLine) matches(line []byte) bool {
	before, found := e.cut(line)
	return found && decoration.Match(before)
}

// lastLineWithWords returns where the last line with words in it begins and ends. Both are
// zero if there is none.
func lastLineWithWords(text []byte) (start, end int) {
	for len(text) > 0 {
		text = bytes.TrimRightFunc(text, isBlank)
		start = bytes.LastIndexAny(text, lineBreaks) + 1
		if !closing.Match(text[start:]) {
			return start, len(text)
		}
		text = text[:start]
	}
	return 0, 0
}

// absentFrom reports whether tail, which may begin anywhere in a file, is enough to
// show that the file has text and does not finish with the end line.
func (e endLine) absentFrom(tail []byte) bool {
	start, end := lastLineWithWords(tail)
	// The tail's first line may be only a part of one.
	return start > 0 && !e.matches(tail[start:end])
}

// split returns a whole text's body, which is a copy of it without any end line, and
// whether it finishes with an end line.
func (e endLine) split(text []byte) (body []byte, ended bool) {
	start, end := lastLineWithWords(text)
	if e.matches(text[start:end]) {
		return e.removeFrom(text[:end]).closedBy(text[end:]), true
	}
	// A token put after the last words finishes nothing, but it is no part of the answer.
	if before, found := e.cut(text[start:end]); found {
		words := bytes.TrimRight(bytes.TrimSuffix(bytes.TrimRight(before, " \t"), []byte("<!--")), " \t`*_([\"")
		text = bytes.Join([][]byte{text[:start], words, text[end:]}, nil)
	}
	return e.removeFrom(text).bytes(), false
}

// removeFrom passes every line of text but the end lines to a new bodyBuilder.
func (e endLine) removeFrom(text []byte) *bodyBuilder {
	body := newBodyBuilder(len(text))
	for line := range lines(text) {
		if e.matches(line) {
			body.skipEndLine()
		} else {
			body.add(line)
		}
	}
	return body
}
