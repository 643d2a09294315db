package secret

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The functions here judge a match by the text before it, within it and after it.

// inLongerWord reports whether a letter or a digit continues the match on either side,
// or the match is the name of an option.
func inLongerWord(before, within, after []byte) bool {
	previous, _ := utf8.DecodeLastRune(before)
	first, _ := utf8.DecodeRune(within)
	last, _ := utf8.DecodeLastRune(within)
	next, _ := utf8.DecodeRune(after)
	joinsPrevious := isLetterOrDigit(previous) && isLetterOrDigit(first) && !endsWithColour(before)
	isOption := previous == '-' && bytes.HasSuffix(bytes.TrimRight(before, "-"), []byte(" ")) && unicode.IsLetter(first)
	return joinsPrevious || isOption || isLetterOrDigit(last) && isLetterOrDigit(next)
}

// endsWithColour reports whether the last letter of text is that of a terminal's colour sequence.
func endsWithColour(text []byte) bool {
	text, found := bytes.CutSuffix(text, []byte("m"))
	return found && bytes.HasSuffix(bytes.TrimRight(text, "0123456789;"), []byte("\x1b["))
}

// pathReach is how far from a match we look for the rest of a path.
const pathReach = 256

func isOfPath(r rune) bool { return isLetterOrDigit(r) || strings.ContainsRune("/._-~+@", r) }

// pathAround returns the characters of a path that adjoin a match on each side.
func pathAround(before, after []byte) (head, tail []byte) {
	before, after = before[max(0, len(before)-pathReach):], after[:min(len(after), pathReach)]
	head = before[len(bytes.TrimRightFunc(before, isOfPath)):]
	tail = after[:len(after)-len(bytes.TrimLeftFunc(after, isOfPath))]
	return head, tail
}

// inLongerPath reports whether the match is a part of a file's path. A URL is not one.
func inLongerPath(before, _, after []byte) bool {
	head, tail := pathAround(before, after)
	isURL := bytes.HasPrefix(head, []byte("//")) && !bytes.HasPrefix(head, []byte("///"))
	return !isURL && (bytes.ContainsRune(head, '/') || bytes.ContainsRune(tail, '/'))
}

// isPath reports whether the match is a file's path, or a part of one.
func isPath(before, within, after []byte) bool {
	isAbsolute := within[0] == '/' && bytes.Count(within, []byte("/")) > 1
	return isAbsolute || inLongerPath(before, within, after)
}

// isAbridged reports whether an ellipsis adjoins the match.
func isAbridged(before, _, after []byte) bool {
	for _, ellipsis := range [][]byte{[]byte("…"), []byte("...")} {
		if bytes.HasSuffix(before, ellipsis) || bytes.HasPrefix(after, ellipsis) {
			return true
		}
	}
	return false
}
