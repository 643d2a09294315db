package report

import (
	"bytes"
	"iter"
	"regexp"
)

// A bodyBuilder gathers the lines of a report's body. It follows code fences and
// comments, so that one which holds nothing but an end line is left out with it.
type bodyBuilder struct {
	text []byte
	// fence is the run of backticks or tildes that opened the code block that we are in.
	fence []byte
	// opener is where the last line that is not blank begins in text, if that line only
	// opens a code block or a comment. Otherwise it is noOpener.
	opener int
	// wrapsEndLine says that an end line has followed the opener.
	wrapsEndLine bool
}

const noOpener = -1

// opensMarkup matches a line that only opens a comment or HTML elements.
var opensMarkup = regexp.MustCompile(`^(<!--|/\*+|(<(pre|code|p|div|span|small|sub)\b[^<>]*>)+)$`)

func newBodyBuilder(size int) *bodyBuilder {
	return &bodyBuilder{text: make([]byte, 0, size), opener: noOpener}
}

func (b *bodyBuilder) skipEndLine() { b.wrapsEndLine = b.opener != noOpener }

func (b *bodyBuilder) add(line []byte) {
	content := bytes.TrimFunc(line, isBlank)
	if len(content) == 0 {
		b.text = append(b.text, line...)
		return
	}
	if b.wrapsEndLine && closing.Match(content) {
		b.dropWrapper()
		return
	}
	b.opener, b.wrapsEndLine = noOpener, false
	if b.fence == nil {
		b.fence = openingFence(content)
		mayBeMarkup := content[0] == '<' || content[0] == '/'
		if b.fence != nil || mayBeMarkup && opensMarkup.Match(content) {
			b.opener = len(b.text)
		}
	} else if b.closesFence(content) {
		b.fence = nil
	}
	b.text = append(b.text, line...)
}

func (b *bodyBuilder) dropWrapper() { *b = bodyBuilder{text: b.text[:b.opener], opener: noOpener} }

func (b *bodyBuilder) bytes() []byte {
	if b.wrapsEndLine {
		b.dropWrapper()
	}
	return b.text
}

// closedBy returns the body, given the lines that follow the last end line. Of those
// it takes only a fence that closes a code block of the body's own.
func (b *bodyBuilder) closedBy(rest []byte) []byte {
	body := b.bytes()
	for line := range lines(rest) {
		if b.fence != nil && b.closesFence(bytes.TrimFunc(line, isBlank)) {
			return append(body, line...)
		}
	}
	return body
}

func (b *bodyBuilder) closesFence(content []byte) bool {
	return bytes.HasPrefix(content, b.fence) && len(bytes.TrimLeft(content, string(b.fence[:1]))) == 0
}

// openingFence returns the fence with which a line opens a code block, or nil.
func openingFence(content []byte) []byte {
	const shortestFence = 3
	if content[0] != '`' && content[0] != '~' {
		return nil
	}
	info := bytes.TrimLeft(content, string(content[:1]))
	fence := content[:len(content)-len(info)]
	// With more backticks on the line, it is code within a sentence.
	if len(fence) < shortestFence || bytes.ContainsRune(info, '`') {
		return nil
	}
	return fence
}

// lines yields each line with its line break, which is LF, CRLF or CR.
func lines(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(text) {
			for {
				cr := bytes.IndexByte(line, '\r')
				if cr < 0 || cr+1 == len(line) || line[cr+1] == '\n' {
					break
				}
				if !yield(line[:cr+1]) {
					return
				}
				line = line[cr+1:]
			}
			if !yield(line) {
				return
			}
		}
	}
}
