package report

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// A shape is what a file's text amounts to.
type shape uint8

const (
	// undecided is for a tail that is too short to tell.
	undecided shape = iota
	blank
	unended
	endLineOnly
	ended
)

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }

// classify judges a file by its tail, which may start anywhere and is the file if
// whole is set. body is how much of the tail lies before the end line.
func classify(tail []byte, whole bool, end string) (s shape, body int) {
	// What is left of a cut tail must be more than a part of a blank or of the end line.
	text := bytes.TrimRightFunc(tail, isBlank)
	if !whole && len(text) < len(end)+utf8.UTFMax {
		return undecided, 0
	}
	if len(text) == 0 {
		return blank, 0
	}
	before, found := bytes.CutSuffix(text, []byte(end))
	if !found {
		return unended, len(tail)
	}
	words := bytes.TrimRightFunc(before, isBlank)
	lineBreak := bytes.LastIndexFunc(before[len(words):], isLineBreak)
	switch {
	case !whole && len(words) < utf8.UTFMax:
		return undecided, 0
	case len(words) == 0:
		return endLineOnly, 0
	case lineBreak < 0:
		return unended, len(tail)
	}
	return ended, len(words) + lineBreak + 1
}
