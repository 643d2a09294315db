package tail

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f

	// maxString bounds what an unterminated OSC or DCS string can hide of a line.
	maxString = 64 << 10
)

// A filter turns terminal output into plain text. Its value is all that one
// byte's meaning owes to the bytes before it.
type filter struct {
	sequence sequence
	line     lineState
	partial  [utf8.UTFMax]byte // the start of a character
	held     uint8             // how much of partial is in use
}

type lineState uint8

const (
	lineEmpty    lineState = iota
	lineText               // the line has text on it
	lineReturned           // a carriage return ended it, so a line feed adds nothing
	lineUnknown            // only within skip
)

// feed passes over p, and appends its text to out unless that is nil.
func (f *filter) feed(p []byte, out *[]byte) {
	for len(p) > 0 {
		n := 0
		if f.sequence.state == ground && f.held == 0 {
			for n < len(p) && ' ' <= p[n] && p[n] < del {
				n++
			}
		}
		if n > 0 {
			f.print(p[:n], out)
		} else {
			f.step(p[0], out)
			n = 1
		}
		p = p[n:]
	}
}

// skip leaves f as feed would, but in the usual case reads only the end of p
// byte by byte. That keeps a ring's writes close to the cost of a copy.
func (f *filter) skip(p []byte) {
	for lookback := 8; lookback < len(p); lookback *= 8 {
		cut := len(p) - lookback
		for cut > 0 && !utf8.RuneStart(p[cut]) {
			cut--
		}
		guess := filter{sequence: f.sequence.after(p[:cut]), line: lineUnknown}
		guess.feed(p[cut:], nil)
		if guess.line != lineUnknown {
			*f = guess
			return
		}
	}
	f.feed(p, nil)
}

func (f *filter) step(b byte, out *[]byte) {
	if f.held > 0 && utf8.RuneStart(b) {
		f.endRune(out)
	}
	switch {
	case f.sequence.takes(b):
	case b >= utf8.RuneSelf:
		f.partial[f.held] = b
		f.held++
		if utf8.FullRune(f.partial[:f.held]) {
			f.endRune(out)
		}
	case b == '\n':
		if f.line != lineReturned {
			emit(out, '\n')
		}
		f.line = lineEmpty
	case b == '\r' && f.line == lineText:
		emit(out, '\n')
		f.line = lineReturned
	case b == '\b' && out != nil:
		*out = erase(*out)
	case b == '\t' || ' ' <= b && b < del:
		f.print([]byte{b}, out)
	}
}

// endRune prints the held bytes: U+FFFD if they are no character, and nothing
// if they are a C1 control, which some terminals obey.
func (f *filter) endRune(out *[]byte) {
	r, _ := utf8.DecodeRune(f.partial[:f.held])
	if !unicode.IsControl(r) {
		f.print(utf8.AppendRune(f.partial[:0], r), out)
	}
	f.partial, f.held = [utf8.UTFMax]byte{}, 0
}

func (f *filter) print(text []byte, out *[]byte) {
	emit(out, text...)
	f.line = lineText
}

func emit(out *[]byte, text ...byte) {
	if out != nil {
		*out = append(*out, text...)
	}
}

// erase removes the last character of the last line, with its combining marks.
func erase(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] != '\n' {
		r, n := utf8.DecodeLastRune(text)
		text = text[:len(text)-n]
		if !unicode.In(r, unicode.Mn, unicode.Me) {
			break
		}
	}
	return text
}

// A sequence follows the syntax of ECMA-48 escape sequences. It departs from it
// in that a line feed, or maxString bytes, ends one that was left open.
type sequence struct {
	state  sequenceState
	length int32 // of the string so far
}

type sequenceState uint8

const (
	ground       sequenceState = iota
	escape                     // after ESC
	intermediate               // after ESC and a byte such as "("
	control                    // after ESC [
	inString                   // in OSC, DCS, SOS, PM, APC or a window name
)

// takes moves on by one byte, and says whether that byte belongs to a sequence.
func (s *sequence) takes(b byte) bool {
	switch {
	case b == esc:
		*s = sequence{state: escape}
	case s.state == ground:
		return false
	case b == '\n' || b == can || b == sub:
		*s = sequence{}
		return false
	case s.state == inString:
		s.length++
		if b == bel || s.length == maxString {
			*s = sequence{}
		}
	case b < ' ' || b == del:
		return false // a terminal obeys it and goes on with the sequence
	case b >= utf8.RuneSelf:
		*s = sequence{}
		return false
	default:
		s.state = s.state.next(b)
	}
	return true
}

// next gives the state after a printable ASCII byte of a sequence.
func (s sequenceState) next(b byte) sequenceState {
	switch {
	case s == control && b < '@':
		return control
	case b < '0':
		return intermediate
	case s == escape:
		switch b {
		case '[':
			return control
		case ']', 'P', 'X', '^', '_', 'k': // tmux and screen take ESC k as a window name
			return inString
		}
	}
	return ground
}

// after returns the state that follows p. Nothing before the last ESC bears on it.
func (s sequence) after(p []byte) sequence {
	for _, b := range p[lastEscape(p):] {
		if s.takes(b); s.state == ground {
			break
		}
	}
	return s
}

// lastEscape returns the index of p's last ESC, or 0 if there is none.
// bytes.LastIndexByte alone is not vectorised, so the search is narrowed first.
func lastEscape(p []byte) int {
	for end, step := len(p), 64; end > 0; end, step = end-step, step*2 {
		start := max(end-step, 0)
		if bytes.IndexByte(p[start:end], esc) >= 0 {
			return bytes.LastIndexByte(p[:end], esc)
		}
	}
	return 0
}
