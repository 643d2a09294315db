package backendtest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// escapeDelay is how long an unfinished sequence waits for the rest, before it is taken for Escape.
const escapeDelay = 25 * time.Millisecond

// An editor is the part of a session that takes input.
type editor struct {
	// unread is input that is not yet a whole key.
	unread    []byte
	inPaste   bool
	paste     []byte
	pasteLost bool

	draft []piece
	// popupClosed says that Escape closed the completion popup, until the next edit.
	popupClosed bool
	collapsed   int
	deafUntil   time.Time
	enterFrom   time.Time
}

// A piece of a draft is shown as its text, or as a placeholder.
type piece struct{ text, shown string }

var (
	// A sequence is CSI, SS3, OSC or Alt-Enter.
	sequence     = regexp.MustCompile(`^\x1b(\[[ -?]*[@-~]|O.|\][^\a\x1b]*(\a|\x1b\\)|\r)`)
	partSequence = regexp.MustCompile(`^\x1b(\[[ -?]*|O|\][^\a\x1b]*\x1b?)?$`)
)

// feed takes input, key by key, since each may change what the next one means.
// If late is set no more is coming, and an unfinished key is taken as it is.
func (s *session) feed(data []byte, late bool) {
	s.unread = append(s.unread, data...)
	for len(s.unread) > 0 && !s.over() {
		n := s.nextKey(late)
		if n == 0 {
			return
		}
		key := string(s.unread[:n])
		s.unread = s.unread[n:]
		s.key(key)
		s.advance()
	}
}

// nextKey returns the length of the first key or run of text in s.unread, or 0 if that is unfinished.
func (s *session) nextKey(late bool) int {
	input := s.unread
	if input[0] == '\x1b' {
		switch n := len(sequence.Find(input)); {
		case n > 0:
			return n
		case !late && partSequence.Match(input):
			return 0
		}
		return 1
	}
	n := bytes.IndexFunc(input, func(r rune) bool { return r == '\x1b' || !s.inPaste && (r < ' ' || r == '\x7f') })
	if n >= 0 {
		return max(n, 1)
	}
	for n = max(0, len(input)-utf8.UTFMax); n < len(input); n++ {
		if !late && utf8.RuneStart(input[n]) && !utf8.FullRune(input[n:]) {
			break
		}
	}
	return n
}

func (s *session) key(key string) {
	deaf := s.dialog == nil && (s.phase == starting || time.Now().Before(s.deafUntil))
	switch {
	case s.dialog != nil:
		s.log(Entry{Event: DialogInput, Text: key})
	case deaf:
		s.log(Entry{Event: Dropped, Text: key})
	}
	switch {
	case key == pasteStart && !s.inPaste:
		// A paste is taken whole or not at all.
		s.inPaste, s.paste, s.pasteLost = true, nil, deaf || s.dialog != nil
	case key == pasteEnd && s.inPaste:
		if s.inPaste = false; !s.pasteLost && s.dialog == nil {
			s.pasted(string(s.paste))
		}
	case s.inPaste:
		s.paste = append(s.paste, key...)
	case deaf:
	case key == "\x03":
		s.quit(130)
	case s.dialog != nil:
		s.dialogKey(key)
	default:
		s.boxKey(key)
	}
}

func (s *session) pasted(text string) {
	shown := text
	if lines := strings.Count(text, "\n"); s.CollapsePaste && (lines > 0 || len(text) > 800) {
		s.collapsed++
		shown = fmt.Sprintf("[Pasted text #%d +%d lines]", s.collapsed, lines)
	}
	s.insert(text, shown)
	s.enterFrom = time.Now().Add(s.EnterDelay)
	if s.phase == idle && len(s.OnPaste) > 0 {
		s.phase, s.script, s.OnPaste = aside, s.OnPaste, nil
	}
}

func (s *session) boxKey(key string) {
	switch {
	case key == "\r", key == "\n" && s.NoBracketedPaste:
		s.enter()
	case key == "\n", key == "\x1b\r":
		s.insert("\n", "\n")
	case key == "\x1b" && s.popup() != "":
		s.popupClosed = true
	case key == "\x1b" && s.phase == working:
		s.interrupt()
	case key == "\x7f":
		s.backspace()
	case key == "\x15":
		s.draft = nil
	case key[0] >= ' ', key == "\t":
		s.insert(key, key)
	}
}

func (s *session) insert(text, shown string) {
	if text != "" {
		s.draft, s.popupClosed = append(s.draft, piece{text, shown}), false
	}
}

// backspace erases a character, or a whole placeholder.
func (s *session) backspace() {
	if len(s.draft) == 0 {
		return
	}
	last := s.draft[len(s.draft)-1]
	s.draft = s.draft[:len(s.draft)-1]
	if last.text == last.shown {
		_, size := utf8.DecodeLastRuneInString(last.text)
		rest := last.text[:len(last.text)-size]
		s.insert(rest, rest)
	}
}

func (s *session) joinDraft() piece {
	var text, shown strings.Builder
	for _, piece := range s.draft {
		text.WriteString(piece.text)
		shown.WriteString(piece.shown)
	}
	return piece{text.String(), shown.String()}
}

// completion is what the popup offers to add to a word.
const completion = ".md"

// popup returns the word that the completion popup offers, or "" if it is closed.
func (s *session) popup() string {
	if !s.Completion || s.popupClosed {
		return ""
	}
	shown := s.joinDraft().shown
	word := shown[len(strings.TrimRightFunc(shown, func(r rune) bool { return !unicode.IsSpace(r) })):]
	if !strings.HasPrefix(word, "@") && !strings.HasPrefix(word, "/") {
		return ""
	}
	return word + completion
}

func (s *session) enter() {
	text, early := s.joinDraft().text, time.Now().Before(s.enterFrom)
	switch {
	case early && s.EarlyEnterAddsLine:
		s.insert("\n", "\n")
	case early, strings.TrimSpace(text) == "":
		s.log(Entry{Event: Dropped, Text: "\r"})
	case s.popup() != "" && (!s.Shortcuts || text[0] != '/'):
		s.insert(completion+" ", completion+" ")
	case s.Shortcuts && strings.HasSuffix(s.joinDraft().shown, `\`):
		s.backspace()
		s.insert("\n", "\n")
	case s.Shortcuts && (text[0] == '!' || text[0] == '/'):
		s.draft = nil
		s.runCommand(text)
	default:
		s.draft = nil
		s.take(text)
	}
}

func (s *session) runCommand(text string) {
	s.log(Entry{Event: Commanded, Text: text})
	s.remember(promptMark, text)
	var output []byte
	if line, ok := strings.CutPrefix(text, "!"); ok {
		output, _ = s.execute("/bin/sh", "-c", line) // As at a shell, a failure shows in the output.
	}
	s.remember(noteMark, cmp.Or(strings.TrimSpace(string(output)), "(no output)"))
}
