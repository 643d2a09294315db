package control

import (
	"crypto/rand"
	"strings"
)

// A Script is a list of commands that travel as one line. tmux runs them back to
// back, reading no pane in between, and skips those after one that fails.
// The zero value is empty; an empty script must not be sent.
type Script struct {
	// PlainFences says that tmux is 3.4 or later, and can print a fence without
	// taking it for a format, which might be [Overdue].
	PlainFences bool

	line []byte
	// fences has an entry for each command added: its fence, or "".
	fences []string
}

// Add appends a command. Every word arrives as it is, but for NUL, which tmux
// cannot carry. The command must answer with one block, in which no line can be
// chosen by a pane's program.
func (s *Script) Add(words ...string) *Script {
	s.write(words)
	s.fences = append(s.fences, "")
	return s
}

// AddFenced appends a command that prints a pane's text. tmux does not escape that
// text, so it could pass for the end of the block: a random word, printed next,
// marks the true end. A failure would skip that word, so put a command first
// that fails whenever this one would.
func (s *Script) AddFenced(words ...string) *Script {
	fence := rand.Text()
	s.write(words)
	flags := "-p"
	if s.PlainFences {
		flags = "-pl"
	}
	s.write([]string{"display-message", flags, fence})
	s.fences = append(s.fences, fence)
	return s
}

// Len returns the number of commands added, which is the index of the next one's block.
func (s *Script) Len() int { return len(s.fences) }

func (s *Script) write(words []string) {
	if s.line == nil {
		s.line = make([]byte, 0, 128)
	} else {
		s.line = append(s.line, " ;"...)
	}
	for _, word := range words {
		s.line = appendWord(append(s.line, ' '), word)
	}
}

func appendWord(line []byte, word string) []byte {
	if isPlain(word) {
		return append(line, word...)
	}
	line = append(line, '"')
	for _, c := range []byte(word) {
		if c < ' ' || c >= '~' || c == '"' || c == '\\' || c == '$' {
			line = append(line, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		} else {
			line = append(line, c)
		}
	}
	return append(line, '"')
}

func isPlain(word string) bool {
	for _, c := range []byte(word) {
		if c != '-' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') {
			return false
		}
	}
	return word != ""
}

// Literal escapes text for an argument that tmux expands as a format, where
// "#(" would run a command. A doubled "#" stays doubled before "[", so an empty
// expansion keeps the two apart.
func Literal(text string) string {
	return strings.NewReplacer("#[", "###{l:}[", "#", "##").Replace(text)
}
