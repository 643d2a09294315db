package screen

import "github.com/charmbracelet/x/ansi"

func paramAt(params ansi.Params, i int) int {
	n, _, _ := params.Param(i, 0)
	return n
}

func (t *terminal) csi(cmd ansi.Cmd, params ansi.Params) {
	switch prefix, inter, final := cmd.Prefix(), cmd.Intermediate(), cmd.Final(); {
	case prefix == 0 && inter == 0:
		t.plainCSI(final, params)
	case prefix == '?' && inter == 0 && (final == 'h' || final == 'l'):
		for _, mode := range params {
			t.setPrivateMode(mode.Param(0), final == 'h')
		}
	case prefix == '?' && inter == 0 && (final == 'J' || final == 'K'):
		// No cell is ever protected, so a selective erase is a plain one.
		t.plainCSI(final, params)
	case prefix == 0 && inter == '!' && final == 'p':
		t.softReset()
	default:
		t.answer(prefix, inter, final, paramAt(params, 0))
	}
	t.lastPrinted = 0
}

func (t *terminal) plainCSI(final byte, params ansi.Params) {
	arg := paramAt(params, 0)
	n, size := max(arg, 1), t.grid.size
	switch final {
	case 'm':
		t.pen = applySGR(t.pen, params)
	case 'H', 'f':
		t.setRow(n - 1)
		t.setColumn(paramAt(params, 1) - 1)
	case 'A':
		t.moveUp(n)
	case 'B', 'e':
		t.moveDown(n)
	case 'C', 'a':
		t.setColumn(t.x + n)
	case 'D':
		t.setColumn(t.x - n)
	case 'E':
		t.x = 0
		t.moveDown(n)
	case 'F':
		t.x = 0
		t.moveUp(n)
	case 'G', '`':
		t.setColumn(n - 1)
	case 'd':
		t.setRow(n - 1)
	case 'I':
		t.tabForward(n)
	case 'Z':
		t.tabBack(n)
	case 'g':
		t.clearTabStops(arg)
	case 'J':
		t.eraseInDisplay(arg)
	case 'K':
		t.eraseInLine(arg)
	case 'X':
		t.grid.erase(t.y, t.x, min(t.x+n, size.Cols), t.erased())
	case '@':
		t.grid.shift(t.y, t.x, n, t.erased())
	case 'P':
		t.grid.shift(t.y, t.x, -n, t.erased())
	case 'L':
		t.scrollBelowCursor(-n)
	case 'M':
		t.scrollBelowCursor(n)
	case 'S':
		t.grid.scroll(t.top, t.bottom, n, t.erased())
	case 'T':
		t.grid.scroll(t.top, t.bottom, -n, t.erased())
	case 'b':
		t.repeat(n)
	case 'r':
		bottom := paramAt(params, 1)
		if bottom == 0 {
			bottom = size.Rows
		}
		t.setMargins(n-1, bottom-1)
	case 's':
		t.saved = t.cursorState
	case 'u':
		t.restoreCursor(t.saved)
	case 'h', 'l':
		for _, mode := range params {
			if mode.Param(0) == modeInsert {
				t.insert = final == 'h'
			}
		}
	case 't':
		t.stackTitle(arg, paramAt(params, 1))
		t.answer(0, 0, final, arg)
	default:
		t.answer(0, 0, final, arg)
	}
}

func (t *terminal) clearTabStops(which int) {
	switch which {
	case 0:
		t.setTabStop(false)
	case 3:
		clear(t.tabStops[:])
	}
}

func (t *terminal) eraseInLine(part int) {
	switch cols := t.grid.size.Cols; part {
	case 0:
		t.grid.erase(t.y, t.x, cols, t.erased())
	case 1:
		t.grid.erase(t.y, 0, t.column()+1, t.erased())
	case 2:
		t.grid.erase(t.y, 0, cols, t.erased())
	}
}

func (t *terminal) eraseInDisplay(part int) {
	t.eraseInLine(part)
	if part == 1 || part == 2 {
		t.eraseRows(0, t.y)
	}
	if part == 0 || part == 2 {
		t.eraseRows(t.y+1, t.grid.size.Rows)
	}
}

// scrollBelowCursor deletes n lines at the cursor, or inserts -n.
// Outside the margins tmux moves the whole rest of the screen.
func (t *terminal) scrollBelowCursor(n int) {
	bottom := t.floor()
	if t.y < t.top {
		bottom = t.grid.size.Rows - 1
	}
	t.grid.scroll(t.y, bottom, n, t.erased())
}
