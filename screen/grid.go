package screen

import (
	"bytes"
	"slices"
)

// A grid is the cells of the main and the alternate screen. vt10x holds and moves the
// characters; the rows beside it hold what it would lose. Positions are the caller's
// to keep in range, except that a column may equal the width.
type grid struct {
	size    Size
	chars   *charStore
	rows    []*gridRow // of the screen that is showing
	hidden  []*gridRow
	alt     bool
	changed bool
	scratch rowScratch
}

func newGrid(size Size) *grid {
	return &grid{size: size, chars: newCharStore(size), rows: blankRows(size.Rows), hidden: blankRows(size.Rows), changed: true}
}

func blankRows(n int) []*gridRow {
	rows := make([]*gridRow, n)
	for y := range rows {
		rows[y] = new(gridRow)
	}
	return rows
}

func (g *grid) edit(y int) *gridRow {
	g.changed = true
	return g.rows[y]
}

// putASCII draws text that fits in the row. Much of what a TUI prints is padding, and
// a run of it that is longer than a cursor move does not go to vt10x.
func (g *grid) putASCII(y, x int, text []byte, style cell) {
	row := g.edit(y)
	for len(text) > 0 {
		words, after, padded := bytes.Cut(text, []byte("      "))
		if len(words) > 0 {
			row.set(x, x+len(words), style|narrowCell)
			g.chars.putASCII(x, y, words)
		}
		if !padded {
			return
		}
		after = bytes.TrimLeft(after, " ")
		next := x + len(text) - len(after)
		row.set(x+len(words), next, style)
		x, text = next, after
	}
}

func (g *grid) putRune(y, x int, r rune, width int, style cell) {
	row := g.edit(y)
	row.set(x, x+width, style|narrowCell)
	if width == 2 {
		row.cells[x], row.cells[x+1] = style|leftHalf, style|rightHalf
	}
	g.chars.putRune(x, y, r, width)
}

// combine joins a code point to the character at x. Left of the first column it is dropped.
func (g *grid) combine(y, x int, mark rune) {
	if x >= 0 {
		g.edit(y).combine(x, mark)
	}
}

func (g *grid) isNarrow(y, x int) bool {
	cells := g.rows[y].cells
	return x >= 0 && x < len(cells) && cells[x].shape() == narrowCell
}

// widen gives the narrow character at x the next cell too.
func (g *grid) widen(y, x int) {
	row := g.edit(y)
	style := row.cells[x] &^ shapeMask
	row.set(x+1, x+2, style|rightHalf)
	row.cells[x] = style | leftHalf
}

// erase blanks the columns from up to, but not including, to.
func (g *grid) erase(y, from, to int, blank cell) {
	switch {
	case from >= to:
	case to == g.size.Cols:
		g.edit(y).eraseFrom(from, blank)
	default:
		g.edit(y).set(from, to, blank)
	}
}

// shift inserts n blanks at x, or deletes -n cells there.
func (g *grid) shift(y, x, n int, blank cell) {
	cols := g.size.Cols
	switch {
	case max(n, -n) >= cols-x:
		g.erase(y, x, cols, blank)
		return
	case n > 0:
		g.rows[y].move(x+n, x, cols)
		g.erase(y, x, x+n, blank)
	default:
		g.rows[y].move(x, x-n, cols)
		g.erase(y, cols+n, cols, blank)
	}
	g.chars.shift(x, y, n)
}

// scroll moves the rows from top to bottom, inclusive, up by n or down by -n.
func (g *grid) scroll(top, bottom, n int, blank cell) {
	region := g.rows[top : bottom+1]
	count := min(max(n, -n), len(region))
	kept, fresh := region[:len(region)-count], region[len(region)-count:]
	if n > 0 {
		rotateRows(region, count)
	} else {
		rotateRows(region, len(region)-count)
		fresh, kept = region[:count], region[count:]
	}
	for _, row := range fresh {
		row.eraseFrom(0, blank)
	}
	// A line does not run on to a row that has moved away from it.
	if top > 0 {
		g.rows[top-1].wrapsAt = 0
	}
	if len(kept) > 0 {
		kept[len(kept)-1].wrapsAt = 0
	}
	if slices.ContainsFunc(kept, func(r *gridRow) bool { return len(r.cells) > 0 }) {
		g.chars.scroll(top, bottom, n)
	}
	g.changed = true
}

// rotateRows moves the first n rows to the end.
func rotateRows(rows []*gridRow, n int) {
	if n == 1 {
		first := rows[0]
		rows[copy(rows, rows[1:])] = first
		return
	}
	slices.Reverse(rows[:n])
	slices.Reverse(rows[n:])
	slices.Reverse(rows)
}

// showAlt switches screens. The alternate one always starts blank.
func (g *grid) showAlt(alt bool) {
	if alt == g.alt {
		return
	}
	if !alt {
		for _, row := range g.rows {
			row.eraseFrom(0, blankCell)
		}
	}
	g.swap()
}

func (g *grid) swap() {
	g.rows, g.hidden, g.alt, g.changed = g.hidden, g.rows, !g.alt, true
	g.chars.showAlt(g.alt)
}

func (g *grid) alignmentPattern() {
	for y := range g.rows {
		g.edit(y).eraseFrom(0, patternCell)
	}
}

// render brings each row's text up to date, and reports whether any may have changed or moved.
func (g *grid) render() bool {
	if !g.changed {
		return false
	}
	g.changed = false
	g.chars.flush()
	for y, row := range g.rows {
		if row.dirty {
			row.render(g.chars, y, &g.scratch)
		}
	}
	return true
}
