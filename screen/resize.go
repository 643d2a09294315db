package screen

import (
	"iter"
	"unicode/utf8"
)

type point struct{ x, y int }

// resize draws both screens again on a grid of the new size. Only the main one is
// wrapped afresh: a program on the alternate screen repaints it.
func (t *terminal) resize(size Size) {
	old := t.grid
	if size == old.size {
		return
	}
	onAlt := old.alt
	main, alt := old.dismantle()
	t.grid = newGrid(size)

	cursor, mainCursor := point{t.x, t.y}, &t.cursorState
	if onAlt && t.beforeAlt != nil {
		mainCursor = t.beforeAlt
	}
	moved := t.grid.redraw(main, point{mainCursor.x, min(mainCursor.y, old.size.Rows-1)}, size.Cols != old.size.Cols)
	mainCursor.x, mainCursor.y = moved.x, moved.y
	if onAlt {
		t.grid.showAlt(true)
		moved = t.grid.redraw(alt, cursor, false)
		t.x, t.y = moved.x, moved.y
	}
	if size.Rows != old.size.Rows {
		t.top, t.bottom = 0, size.Rows-1
	}
}

// dismantle returns the rendered rows of the main screen, and of the alternate one if
// that is showing. The grid is of no use afterwards.
func (g *grid) dismantle() (main, alt []*gridRow) {
	if g.render(); g.alt {
		alt = g.rows
		g.swap()
		g.render()
	}
	return g.rows, alt
}

// redraw puts another grid's rows on this blank one, and returns where their cursor went.
// Rows that wrapping adds use up the blank ones at the bottom, then push others off the
// top. A shorter screen loses the rows below the cursor first.
func (g *grid) redraw(rows []*gridRow, cursor point, rewrap bool) point {
	l := layout{rows: rows, cols: g.size.Cols, rewrap: rewrap}
	height := 0
	moved := l.place(cursor, func(at point, _ character) { height = at.y + 1 }, func(point) {})
	drop := max(0, moved.y+1-g.size.Rows, min(moved.y, height-max(len(rows), g.size.Rows)))
	shows := func(at point) bool { return at.y >= drop && at.y < drop+g.size.Rows }

	l.place(cursor, func(at point, c character) {
		if shows(at) {
			g.putRune(at.y-drop, at.x, c.base, c.width, styledCell(c.style))
			for _, mark := range c.marks {
				g.combine(at.y-drop, at.x, mark)
			}
		}
	}, func(at point) {
		if shows(at) {
			g.rows[at.y-drop].wrapsAt = at.x
		}
	})
	return point{moved.x, moved.y - drop}
}

// A layout fits rendered rows to a width, on a page of any height.
type layout struct {
	rows   []*gridRow
	cols   int
	rewrap bool // otherwise each row stays one row, and is cut
}

// place calls put for each character that fits and wrap at the end of each row that
// runs on, and returns the cursor's new place.
func (l layout) place(cursor point, put func(point, character), wrap func(point)) (moved point) {
	var at point
	for y, row := range l.rows {
		end := 0
		for x, c := range row.characters() {
			end = x + c.width
			if l.rewrap && at.x+c.width > l.cols && at.x > 0 {
				wrap(point{min(at.x, l.cols), at.y})
				at = point{0, at.y + 1}
			}
			if y == cursor.y && x <= cursor.x {
				moved = point{at.x + cursor.x - x, at.y}
			}
			if at.x+c.width <= l.cols {
				put(at, c)
			}
			at.x += c.width
		}
		if y == cursor.y && end <= cursor.x {
			moved = point{at.x + cursor.x - end, at.y}
		}
		if !l.rewrap {
			wrap(point{min(row.wrapsAt, l.cols), at.y})
		}
		if !l.rewrap || !l.runsOn(y) {
			at = point{0, at.y + 1}
		}
	}
	return point{min(moved.x, l.cols), moved.y}
}

// runsOn reports whether row y wrapped onto a row that has not been emptied since.
func (l layout) runsOn(y int) bool {
	return l.rows[y].wrapsAt > 0 && y+1 < len(l.rows) && (l.rows[y+1].text != "" || l.rows[y+1].wrapsAt > 0)
}

// A character is what one cell shows, or two.
type character struct {
	base  rune
	marks string
	width int
	style Style
}

// characters yields what a rendered row shows, by column. Blanks at its end count only if it wrapped.
func (r *gridRow) characters() iter.Seq2[int, character] {
	return func(yield func(int, character) bool) {
		r.extend(r.wrapsAt)
		for x, text := 0, r.text; text != "" || x < r.wrapsAt; {
			c := character{base: ' ', width: 1, style: r.cells[x].style()}
			if r.isWide(x) {
				c.width = 2
			}
			if text != "" {
				var n int
				c.base, n = utf8.DecodeRuneInString(text)
				c.marks = r.marksAt(x)
				text = text[n+len(c.marks):]
			}
			if !yield(x, c) {
				return
			}
			x += c.width
		}
	}
}
