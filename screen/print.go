package screen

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
		t.openGap(n)
		t.grid.putASCII(t.y, t.x, text[:n], styledCell(t.pen))
		t.advance(n)
		text = text[n:]
	}
}

func (t *terminal) printRune(r rune) {
	if r >= 0x80 && r < 0xa0 {
		return // C1 controls mean nothing in UTF-8
	}
	before, width := t.lastPrinted, runeWidth(r)
	t.lastPrinted = r
	switch {
	case width == 0 || continuesEmoji(before, r):
		t.grid.combine(t.y, t.x-1, r)
		// In the last column an emoji stays narrow.
		if makesEmoji(before, r) && t.x < t.grid.size.Cols && t.grid.isNarrow(t.y, t.x-1) {
			t.openGap(1)
			t.grid.widen(t.y, t.x-1)
			t.advance(1)
		}
	case t.makeRoom(width):
		t.openGap(width)
		t.grid.putRune(t.y, t.x, r, width, styledCell(t.pen))
		t.advance(width)
	}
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

// openGap moves the rest of the row out of the way of n cells, in insert mode.
func (t *terminal) openGap(n int) {
	if t.insert {
		t.grid.shift(t.y, t.x, n, blankCell)
	}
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

// lineDrawingRune maps a byte to the DEC special graphics set.
func lineDrawingRune(b byte) rune {
	if b < '_' {
		return rune(b)
	}
	return []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")[b-'_']
}
