package screen

import "github.com/clipperhouse/displaywidth"

const zeroWidthJoiner = '\u200d'

// printASCII prints a run of printable ASCII, a row's worth at a time.
func (t *terminal) printASCII(text []byte) {
	if t.lineDrawing[t.charset] {
		for _, b := range text {
			t.printRune(lineDrawingRune(b))
		}
		return
	}
	t.lastPrinted = rune(text[len(text)-1])
	for len(text) > 0 && t.makeRoom(1) {
		n := min(len(text), t.grid.size.Cols-t.x)
		if t.insert {
			t.grid.shift(t.y, t.x, n, 0)
		}
		t.grid.putASCII(t.y, t.x, text[:n], styledCell(t.pen))
		t.advance(n)
		text = text[n:]
	}
}

func (t *terminal) printRune(r rune) {
	if r >= 0x80 && r < 0xa0 {
		return // C1 controls mean nothing in UTF-8
	}
	width := runeWidth(r)
	joined := width == 0 || continuesEmoji(t.lastPrinted, r)
	t.lastPrinted = r
	switch {
	case joined:
		t.grid.combine(t.y, t.x-1, r)
	case t.makeRoom(width):
		if t.insert {
			t.grid.shift(t.y, t.x, width, 0)
		}
		t.grid.putRune(t.y, t.x, r, width, styledCell(t.pen))
		t.advance(width)
	}
}

// continuesEmoji reports whether r, though it has a width by itself, shares the cell of
// the code point before. Programs lay out such a sequence as one character.
func continuesEmoji(before, r rune) bool {
	if r >= 0x1f3fb && r <= 0x1f3ff && before > 0x2600 { // a skin tone
		return true
	}
	return before == zeroWidthJoiner && r >= 0x80
}

// makeRoom wraps if it must, and reports whether width cells now fit at the cursor.
func (t *terminal) makeRoom(width int) bool {
	cols := t.grid.size.Cols
	if t.x+width <= cols {
		return true
	}
	if t.noWrap || width > cols {
		return false
	}
	row, end := t.grid.rows[t.y], t.x
	t.x = 0
	if t.lineFeed(); t.y > 0 && t.grid.rows[t.y-1] == row {
		row.wrapsAt = end
	}
	return true
}

func (t *terminal) advance(n int) {
	if t.x += n; t.noWrap {
		t.x = t.column()
	}
}

// repeat prints at most a row's worth, so that a few bytes cannot ask for much work.
func (t *terminal) repeat(n int) {
	if r := t.lastPrinted; r != 0 && runeWidth(r) > 0 {
		for range min(n, t.grid.size.Cols) {
			t.printRune(r)
		}
	}
}

// runeWidth is the cells that a code point takes by itself. The exceptions are those
// that displaywidth measures only as part of a whole cluster, or unlike terminals.
func runeWidth(r rune) int {
	switch {
	case r >= 0x2500 && r <= 0x259f: // box drawing, most of a TUI's non-ASCII output, needs no lookup
		return 1
	case r == 0xad: // soft hyphen
		return 1
	case r >= 0x2630 && r <= 0x2637, r >= 0x268a && r <= 0x268f: // ☰ and its kin are wide only since Unicode 16
		return 1
	case r >= 0x1160 && r <= 0x11ff, r >= 0xd7b0 && r <= 0xd7ff: // Hangul vowels and finals
		return 0
	case r >= 0x1f1e6 && r <= 0x1f1ff: // half a flag
		return 1
	}
	return displaywidth.Rune(r)
}

// lineDrawingRune maps a byte to the DEC special graphics set.
func lineDrawingRune(b byte) rune {
	if b < '_' {
		return rune(b)
	}
	return []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")[b-'_']
}
