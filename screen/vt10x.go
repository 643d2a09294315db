package screen

import (
	"strconv"
	"unicode/utf8"

	"github.com/hinshun/vt10x"
)

const flushBytes = 2 << 10

// A charStore drives vt10x, which never sees a program's own bytes: it misreads many
// sequences and panics on some. It gets only those written here, with every parameter
// in range. It is slow by the rune, so its cursor and margins are mirrored and moved
// only when a character needs them.
type charStore struct {
	vt          vt10x.Terminal
	pending     []byte
	size        Size
	x, y        int // x is past the last column once that has been written
	top, bottom int
}

func newCharStore(size Size) *charStore {
	s := &charStore{vt: vt10x.New(vt10x.WithSize(size.Cols, size.Rows)), size: size, bottom: size.Rows - 1}
	s.send("\x1b[?7l")
	return s
}

func (s *charStore) flush() {
	_, _ = s.vt.Write(s.pending) // it fails only on invalid UTF-8
	s.pending = s.pending[:0]
}

func (s *charStore) send(text string) {
	if s.pending = append(s.pending, text...); len(s.pending) >= flushBytes {
		s.flush()
	}
}

func (s *charStore) sendCSI(final string, params ...int) {
	s.pending = append(s.pending, "\x1b["...)
	for i, n := range params {
		if i > 0 {
			s.pending = append(s.pending, ';')
		}
		s.pending = strconv.AppendInt(s.pending, int64(n), 10)
	}
	s.send(final)
}

// at returns a character as of the last flush.
func (s *charStore) at(x, y int) rune { return s.vt.Cell(x, y).Char }

func (s *charStore) moveTo(x, y int) {
	switch {
	case x == s.x && y == s.y:
	case x == 0 && y == s.y:
		s.send("\r")
	case x == 0 && y == s.y+1 && s.y != s.bottom:
		s.send("\r\n")
	case y == s.y:
		s.sendCSI("G", x+1)
	default:
		s.sendCSI("H", y+1, x+1)
	}
	s.x, s.y = x, y
}

func (s *charStore) putASCII(x, y int, text []byte) {
	s.moveTo(x, y)
	s.pending = append(s.pending, text...)
	s.x += len(text)
}

// putRune steps over the right half of a wide character with a space, the shortest way.
func (s *charStore) putRune(x, y int, r rune, width int) {
	s.moveTo(x, y)
	s.pending = utf8.AppendRune(s.pending, r)
	if width == 2 {
		s.pending = append(s.pending, ' ')
	}
	s.x += width
}

// shift inserts n blanks at x, or deletes -n characters there.
func (s *charStore) shift(x, y, n int) {
	s.moveTo(x, y)
	if n > 0 {
		s.sendCSI("@", n)
	} else {
		s.sendCSI("P", -n)
	}
}

// scroll moves the lines from top to bottom up by n, or down by -n.
func (s *charStore) scroll(top, bottom, n int) {
	if top != s.top || bottom != s.bottom {
		s.sendCSI("r", top+1, bottom+1)
		s.x, s.y, s.top, s.bottom = 0, 0, top, bottom
	}
	switch {
	case n == 1 && s.y == bottom:
		s.send("\r\n")
		s.x = 0
	case n > 0:
		s.sendCSI("S", n)
	default:
		s.sendCSI("T", -n)
	}
}

// showAlt must change the screen: vt10x takes leaving one that it is not in for entering it.
func (s *charStore) showAlt(alt bool) {
	if alt {
		s.send("\x1b[?47h")
	} else {
		s.send("\x1b[?47l")
	}
}
