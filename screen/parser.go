package screen

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

const (
	maxParams      = 64
	maxParamValue  = 99_999   // digits past this change nothing on any screen
	maxStringBytes = 16 << 10 // a longer control string is ignored whole
)

type parseState uint8

const (
	inText parseState = iota
	inSequence
	inString
	inStringAfterEsc
)

// A streamParser cuts output into text, controls, sequences and control strings.
//
// ansi.Parser decodes the ESC and CSI sequences. It is given nothing else, because it
// lets a cut character swallow an ESC, prints non-ASCII text from inside an APC, and
// mixes a control inside a sequence into the command.
type streamParser struct {
	term  *terminal
	state parseState

	partial []byte // the start of a character that the last write cut

	sequences ansi.Parser
	number    int64 // the CSI parameter being read
	malformed bool  // the CSI sequence is read to its end and dropped

	kind    byte // the byte after ESC that began the control string
	data    []byte
	tooLong bool
}

func (p *streamParser) attach(t *terminal) {
	p.term = t
	p.sequences.SetParamsSize(maxParams)
	p.sequences.SetHandler(ansi.Handler{HandleCsi: t.csi, HandleEsc: t.escape})
}

func (p *streamParser) reset() { p.state, p.partial = inText, p.partial[:0] }

func (p *streamParser) feed(in []byte) {
	// Each byte is searched for a flood at most once.
	unsearched := len(in)
	for len(in) > 0 {
		n := 1
		switch b := in[0]; {
		case p.state == inSequence:
			n = p.sequence(in)
		case p.state != inText:
			n = p.controlString(in)
		case len(p.partial) > 0:
			n = p.finishRune(b)
		case b >= utf8.RuneSelf:
			n = p.decodeRune(in)
		case isPrintableASCII(b):
			for n < len(in) && isPrintableASCII(in[n]) {
				n++
			}
			p.term.printASCII(in[:n])
		case b == ansi.ESC:
			p.beginSequence()
		case b == '\r' && len(in) <= unsearched && p.term.y == p.term.bottom:
			skip, searched := p.skipFlood(in)
			p.term.control(b)
			n, unsearched = skip+1, len(in)-searched
		default:
			p.term.control(b)
		}
		in = in[n:]
	}
}

func isPrintableASCII(b byte) bool { return b >= ' ' && b < ansi.DEL }

func (p *streamParser) decodeRune(in []byte) int {
	r, n := utf8.DecodeRune(in)
	if n == 1 && !utf8.FullRune(in) {
		p.partial = append(p.partial, in...)
		return len(in)
	}
	p.term.printRune(r)
	return n
}

// finishRune returns 0 if b is no part of the cut character. Each bad byte then shows
// as U+FFFD, as it does when nothing is cut.
func (p *streamParser) finishRune(b byte) int {
	held := append(p.partial, b)
	if !utf8.FullRune(held) {
		p.partial = held
		return 1
	}
	p.partial = held[:0]
	if r, n := utf8.DecodeRune(held); n > 1 {
		p.term.printRune(r)
		return 1
	}
	for range len(held) - 1 {
		p.term.printRune(utf8.RuneError)
	}
	return 0
}

func (p *streamParser) beginSequence() {
	p.state, p.number, p.malformed = inSequence, 0, false
	p.sequences.Reset()
	p.sequences.Advance(ansi.ESC)
}

// sequence reads on in an ESC or CSI sequence and returns how many bytes it took.
func (p *streamParser) sequence(in []byte) int {
	for i, b := range in {
		switch {
		case isPrintableASCII(b):
			p.sequenceByte(b)
		case b == ansi.ESC:
			p.beginSequence()
		case b == ansi.CAN || b == ansi.SUB:
			p.state = inText
		case b < ' ':
			p.term.control(b)
		}
		if p.state != inSequence {
			return i + 1
		}
	}
	return len(in)
}

// sequenceByte also guards ansi.Parser against parameters that would overflow, and
// against bytes out of order, after which it would print the rest of the sequence.
func (p *streamParser) sequenceByte(b byte) {
	switch state := p.sequences.State(); {
	case state == parser.EscapeState && beginsString(b):
		p.state, p.kind, p.data, p.tooLong = inString, b, p.data[:0], false
		return
	case state == parser.EscapeState || state == parser.EscapeIntermediateState:
	case p.malformed:
		if b >= '@' {
			p.state = inText
		}
		return
	case b >= '@' || b < '0':
	case state == parser.CsiIntermediateState || b >= '<' && state != parser.CsiEntryState:
		p.malformed = true
		return
	case b > '9':
		p.number = 0
	default:
		saturated := p.number > maxParamValue
		p.number = p.number*10 + int64(b-'0')
		p.malformed = p.number > math.MaxInt32
		if saturated {
			return
		}
	}
	if p.sequences.Advance(b); p.sequences.State() == parser.GroundState {
		p.state = inText
	}
}

// beginsString reports whether ESC b opens an OSC, DCS, APC, PM, SOS or window name.
func beginsString(b byte) bool {
	return b == ']' || b == 'P' || b == '_' || b == '^' || b == 'X' || b == 'k'
}

// controlString reads on in a control string and returns how many bytes it took.
// Any sequence ends the string, so one that is never terminated cannot blind the screen.
func (p *streamParser) controlString(in []byte) int {
	if p.state == inStringAfterEsc {
		if in[0] == ansi.ESC {
			p.state = inString
			return 1
		}
		p.beginSequence()
		return 0
	}
	for i, b := range in {
		switch {
		case b >= ' ' && len(p.data) < maxStringBytes:
			p.data = append(p.data, b)
			continue
		case b >= ' ':
			p.tooLong = true
			continue
		case b == ansi.ESC && p.kind == 'P' && bytes.HasPrefix(p.data, []byte("tmux;")):
			// This wraps a sequence meant for a terminal outside tmux, with each ESC doubled.
			p.state = inStringAfterEsc
		case b == ansi.ESC:
			p.endString("\x1b\\")
			p.beginSequence()
		case b == ansi.BEL && p.kind == ']':
			p.endString("\a")
		case b == ansi.CAN || b == ansi.SUB:
			p.state = inText
		default:
			continue
		}
		return i + 1
	}
	return len(in)
}

func (p *streamParser) endString(terminator string) {
	p.state = inText
	switch {
	case p.tooLong:
	case p.kind == ']':
		p.term.osc(p.data, terminator)
	case p.kind == 'P':
		p.term.dcs(p.data)
	}
}
