package tmux

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/internal/control"
)

// A capture is all that tmux tells of a pane's terminal. It does not tell the
// style that the next character will have, nor a cursor saved with DECSC.
type capture struct {
	// rows is the visible screen. While that is the alternate screen, hidden is the main one.
	rows, hidden []string
	// partial is an escape sequence whose end has yet to come.
	partial []byte
	// path is what OSC 7 last gave, which the launcher uses to announce the exit.
	title, path string

	col, row           int
	savedCol, savedRow int64
	top, bottom        int
	tabs               []string

	alternate, visible, appCursor, wrap, origin, insert bool
	// paste is "0", "1", or before tmux 3.7 "".
	paste string
}

const stateFormat = "#{cursor_x} #{cursor_y} #{alternate_saved_x} #{alternate_saved_y} #{scroll_region_upper} #{scroll_region_lower}" +
	" #{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{wrap_flag} #{origin_flag} #{insert_flag}" +
	"|#{bracket_paste_flag}|#{pane_tabs}|#{host}|#{pane_title}"

// captureScript is describe, and then the commands whose blocks parseCapture reads.
func (s *server) captureScript(pane string) *control.Script {
	script := describe(pane)
	script.PlainFences = s.version.printsPlainly()
	return script.
		AddFenced("display-message", "-p", "-t", pane, stateFormat).
		AddFenced("capture-pane", "-p", "-e", "-N", "-t", pane).
		AddFenced("capture-pane", "-p", "-e", "-N", "-a", "-q", "-t", pane).
		AddFenced("capture-pane", "-p", "-P", "-C", "-t", pane).
		AddFenced("display-message", "-p", "-t", pane, ":#{pane_path}")
}

// captureOverdue reports whether tmux gave up on expanding one of the formats in captureScript.
func captureOverdue(blocks []control.Block) bool {
	return control.Overdue(blocks[1], blocks[2], blocks[6])
}

func parseCapture(blocks []control.Block) (c capture, err error) {
	state := strings.Join(blocks[0], "")
	parts := strings.SplitN(state, "|", 5)
	_, err = fmt.Sscan(parts[0], &c.col, &c.row, &c.savedCol, &c.savedRow, &c.top, &c.bottom,
		&c.alternate, &c.visible, &c.appCursor, &c.wrap, &c.origin, &c.insert)
	if err != nil || len(parts) < 5 || c.row < 0 || c.row >= len(blocks[1]) {
		return c, fmt.Errorf("tmux gave a pane's state as %.100q, which panekit cannot read", parts[0])
	}
	c.paste, c.tabs = parts[1], strings.Split(parts[2], ",")
	// A pane that has set no title has the host's name for one.
	if parts[4] != parts[3] {
		c.title = parts[4]
	}
	c.rows, c.hidden = blocks[1], blocks[2]
	c.partial = control.Unescape([]byte(strings.Join(blocks[3], "")))
	c.path = strings.TrimPrefix(strings.Join(blocks[4], ""), ":")
	return c, nil
}

// repaint returns the bytes that bring a blank terminal to the captured state.
func (c capture) repaint(size screen.Size) []byte {
	// tmux marks line drawing with SO and SI.
	out := []byte("\x1b)0")
	moveTo := func(col, row int) { out = fmt.Appendf(out, "\x1b[%d;%dH", row+1, col+1) }
	mode := func(name string, on bool) {
		end := byte('l')
		if on {
			end = 'h'
		}
		out = append(append(append(out, "\x1b["...), name...), end)
	}
	paint := func(rows []string) {
		for row, text := range rows[:min(len(rows), size.Rows)] {
			moveTo(0, row)
			out = append(out, text...)
		}
		out = append(out, "\x1b[m\x0f"...)
	}

	out = append(out, "\x1b[3g"...)
	for _, stop := range c.tabs {
		if col, err := strconv.Atoi(stop); err == nil {
			moveTo(col, 0)
			out = append(out, "\x1bH"...)
		}
	}
	if c.alternate {
		// The main screen keeps the size that it had, which may be wider.
		mode("?7", false)
		paint(c.hidden)
		mode("?7", true)
		moveTo(int(min(c.savedCol, int64(size.Cols))), int(min(c.savedRow, int64(size.Rows))))
		mode("?1049", true)
	}
	paint(c.rows)
	out = fmt.Appendf(out, "\x1b[%d;%dr", c.top+1, c.bottom+1)
	switch {
	case c.origin:
		mode("?6", true)
		moveTo(c.col, c.row-c.top)
	case c.col >= size.Cols:
		// Only printing in the last column leaves the cursor about to wrap.
		paint(c.rows[:c.row+1])
	default:
		moveTo(c.col, c.row)
	}
	mode("?25", c.visible)
	mode("?1", c.appCursor)
	mode("?7", c.wrap)
	mode("4", c.insert)
	if c.paste != "" {
		mode("?2004", c.paste == "1")
	}
	return append(out, c.partial...)
}
