package screen

import (
	"bytes"

	"github.com/charmbracelet/x/ansi"
)

// skipFlood passes over lines that would scroll off before this write ends, and keeps
// only their effect on the pen. in starts with a CR, and the cursor is on the bottom
// margin. It returns the offset of the CR to go on from, and how far it searched.
//
// Plain output never leaves the bottom margin. So after any CR in it the cursor's place
// is known, and a region's height of line feeds later nothing drawn before is left.
func (p *streamParser) skipFlood(in []byte) (skip, searched int) {
	height := p.term.bottom - p.term.top + 1
	if len(in) <= height {
		return 0, len(in)
	}
	searched = plainPrefix(in)
	end := searched
	for range height {
		if end = bytes.LastIndexByte(in[:end], '\n'); end < 0 {
			return 0, searched
		}
	}
	skip = bytes.LastIndexByte(in[:end], '\r')
	p.replayPen(in[:skip])
	return skip, searched
}

// plainPrefix returns the length of the start of in that can change only the pen, the
// cursor's row and the cursor's column, or scroll: text, most controls, SGR and EL.
func plainPrefix(in []byte) int {
	for i := 0; i < len(in); i++ {
		switch b := in[i]; {
		case b >= ' ':
		case b == ansi.SO || b == ansi.SI:
			return i
		case b == ansi.ESC:
			n := plainSequence(in[i:])
			if n == 0 {
				return i
			}
			i += n - 1
		}
	}
	return len(in)
}

// plainSequence returns the length of the SGR or EL sequence that in starts with, or 0.
func plainSequence(in []byte) int {
	if len(in) < 3 || in[1] != '[' {
		return 0
	}
	for i, b := range in[2:] {
		if b == 'm' || b == 'K' {
			return i + 3
		}
		if b < '0' || b > ';' {
			break
		}
	}
	return 0
}

// replayPen plays the SGR sequences of plain output, from the last full reset on.
func (p *streamParser) replayPen(plain []byte) {
	from := len(plain)
	for {
		at := bytes.LastIndexByte(plain[:from], ansi.ESC)
		if at < 0 {
			break
		}
		from = at
		if rest := plain[at:]; bytes.HasPrefix(rest, []byte("\x1b[0m")) || bytes.HasPrefix(rest, []byte("\x1b[m")) {
			break
		}
	}
	for plain = plain[from:]; ; {
		at := bytes.IndexByte(plain, ansi.ESC)
		if at < 0 {
			return
		}
		end := at + plainSequence(plain[at:])
		if plain[end-1] == 'm' {
			p.beginSequence()
			p.sequence(plain[at+1 : end])
		}
		plain = plain[end:]
	}
}
