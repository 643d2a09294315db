package screen

import (
	"slices"
	"unicode/utf8"
)

// maxMarkBytes bounds what is joined to one cell. The longest emoji needs half of it.
const maxMarkBytes = 64

// A gridRow goes with one of vt10x's lines, and moves as that does.
type gridRow struct {
	// cells reaches only as far as the row was drawn; every cell past it is rest.
	// So erasing and reading cost what was drawn, however wide the screen.
	cells []cell
	rest  cell
	// marks holds the code points joined to each cell. It is empty on most rows, and
	// otherwise as long as cells. It goes with its row, so nothing is left to evict.
	marks []string
	// wrapsAt is the column at which text ran on to the next row, or zero.
	wrapsAt int

	dirty bool // text and spans may be out of date
	text  string
	spans []Span
}

func (r *gridRow) extend(n int) {
	if old := len(r.cells); n > old {
		r.cells = slices.Grow(r.cells, n-old)[:n]
		fillCells(r.cells[old:], r.rest)
		if len(r.marks) > 0 {
			r.extendMarks()
		}
	}
}

func (r *gridRow) extendMarks() {
	r.marks = append(r.marks, make([]string, len(r.cells)-len(r.marks))...)
}

func fillCells(cells []cell, c cell) {
	for i := range cells {
		cells[i] = c
	}
}

func (r *gridRow) set(from, to int, c cell) {
	r.extend(to)
	fillCells(r.cells[from:to], c)
	if len(r.marks) > 0 {
		clear(r.marks[from:to])
	}
	r.dirty = true
}

func (r *gridRow) eraseFrom(x int, blank cell) {
	if blank != r.rest {
		r.extend(x)
	}
	r.cells, r.rest, r.wrapsAt, r.dirty = r.cells[:min(x, len(r.cells))], blank, 0, true
	if x < len(r.marks) {
		r.marks = slices.Delete(r.marks, x, len(r.marks))
	}
}

// move copies the cells from src on to dst, as many as fit in a row cols wide.
func (r *gridRow) move(dst, src, cols int) {
	r.extend(cols)
	copy(r.cells[dst:], r.cells[src:])
	if len(r.marks) > 0 {
		copy(r.marks[dst:], r.marks[src:])
	}
}

func (r *gridRow) combine(x int, mark rune) {
	r.extend(x + 1)
	if x > 0 && r.cells[x].shape() == rightHalf {
		x--
	}
	r.extendMarks()
	if len(r.marks[x]) < maxMarkBytes {
		r.marks[x] += string(mark)
		r.dirty = true
	}
}

// isWide reports whether both halves of a wide character start at x.
func (r *gridRow) isWide(x int) bool {
	return r.cells[x].shape() == leftHalf && x+1 < len(r.cells) && r.cells[x+1].shape() == rightHalf
}

// marksAt returns the marks that show at x. Those of half a wide character do not.
func (r *gridRow) marksAt(x int) string {
	if len(r.marks) == 0 || r.cells[x].shape() >= leftHalf && !r.isWide(x) {
		return ""
	}
	return r.marks[x]
}

// rowScratch is reused from row to row, so that a row redrawn as it was allocates nothing.
type rowScratch struct {
	text  []byte
	spans []Span
}

// render brings text and spans up to date. Half of a wide character shows as a blank.
func (r *gridRow) render(chars *charStore, y int, scratch *rowScratch) {
	if r.rest == patternCell {
		r.extend(chars.size.Cols)
	}
	text, spans, end := scratch.text[:0], scratch.spans[:0], 0
	var previous cell
	for x := 0; x < len(r.cells); x++ {
		c, start, char := r.cells[x], len(text), ' '
		wide := r.isWide(x)
		if wide || c.shape() == narrowCell {
			char = chars.at(x, y)
		} else if c == patternCell {
			c, char = blankCell, 'E'
		}
		text = utf8.AppendRune(text, char)
		if len(r.marks) > 0 {
			text = append(text, r.marksAt(x)...)
		}
		if text[len(text)-1] != ' ' {
			end = len(text)
		}
		switch c &^= shapeMask; c {
		case blankCell:
		case previous:
			spans[len(spans)-1].End = len(text)
		default:
			spans = append(spans, Span{Start: start, End: len(text), Style: c.style()})
		}
		previous = c
		if wide {
			x++
		}
	}
	scratch.text, scratch.spans = text, spans

	for len(spans) > 0 && spans[len(spans)-1].Start >= end {
		spans = spans[:len(spans)-1]
	}
	if last := len(spans) - 1; last >= 0 {
		spans[last].End = min(spans[last].End, end)
	}
	if string(text[:end]) != r.text {
		r.text = string(text[:end])
	}
	if !slices.Equal(spans, r.spans) {
		r.spans = append([]Span(nil), spans...)
	}
	r.dirty = false
}
