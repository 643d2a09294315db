package screen

import "github.com/charmbracelet/x/ansi"

const tabWidth = 8

// cursorState is what ESC 7 saves.
type cursorState struct {
	// x equals the width after a character lands in the last column, until the next one wraps.
	x, y        int
	pen         Style
	origin      bool    // rows count from the top margin
	lineDrawing [2]bool // for the character sets G0 and G1
	charset     int
}

// terminalModes are the settings that a full reset returns to zero.
type terminalModes struct {
	noWrap, insert, cursorHidden, appCursor, inFrame bool
}

// A terminal gives each control and sequence its meaning, and reduces it to the few
// operations of a grid. Where terminals differ it mostly follows tmux.
type terminal struct {
	grid  *grid
	reply func([]byte)

	cursorState
	terminalModes
	saved       cursorState
	beforeAlt   *cursorState
	top, bottom int // the margins of the scrolling region, inclusive
	tabStops    [MaxCols]bool
	lastPrinted rune // zero once anything but text has followed

	paste   Mode
	title   string
	titles  []string // saved by the program, newest last
	reports statusReports
}

func (t *terminal) reset() {
	t.softReset()
	t.cursorState, t.terminalModes, t.beforeAlt = cursorState{}, terminalModes{}, nil
	t.lastPrinted, t.paste = 0, ModeOff
	for x := range t.tabStops {
		t.tabStops[x] = x%tabWidth == 0
	}
	t.reports.clear("")
	t.grid.showAlt(false)
	t.eraseRows(0, t.grid.size.Rows)
}

func (t *terminal) softReset() {
	t.cursorState, t.saved = cursorState{x: t.x, y: t.y}, cursorState{}
	t.terminalModes = terminalModes{inFrame: t.inFrame}
	t.top, t.bottom = 0, t.grid.size.Rows-1
}

func (t *terminal) control(b byte) {
	t.lastPrinted = 0
	switch b {
	case '\r':
		t.x = 0
	case '\n', '\v', '\f':
		t.lineFeed()
	case '\b':
		t.x = max(t.x-1, 0)
	case '\t':
		t.tabForward(1)
	case ansi.SO:
		t.charset = 1
	case ansi.SI:
		t.charset = 0
	}
}

func (t *terminal) escape(cmd ansi.Cmd) {
	t.lastPrinted = 0
	switch final := cmd.Final(); cmd.Intermediate() {
	case '(':
		t.lineDrawing[0] = final == '0'
	case ')':
		t.lineDrawing[1] = final == '0'
	case '#':
		if final == '8' {
			t.grid.alignmentPattern()
			t.x, t.y, t.top, t.bottom = 0, 0, 0, t.grid.size.Rows-1
		}
	case 0:
		t.plainEscape(final)
	}
}

func (t *terminal) plainEscape(final byte) {
	switch final {
	case '7':
		t.saved = t.cursorState
	case '8':
		t.restoreCursor(t.saved)
	case 'D':
		t.lineFeed()
	case 'E':
		t.x = 0
		t.lineFeed()
	case 'M':
		t.reverseLineFeed()
	case 'H':
		t.setTabStop(true)
	case 'c':
		t.reset()
	}
}

// erased is what erasing leaves in a cell: a blank in the pen's background.
func (t *terminal) erased() cell { return styledCell(Style{Bg: t.pen.Bg}) }

func (t *terminal) eraseRows(from, to int) {
	for y := from; y < to; y++ {
		t.grid.erase(y, 0, t.grid.size.Cols, t.erased())
	}
}
