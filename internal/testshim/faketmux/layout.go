package faketmux

import (
	"cmp"
	"slices"

	"github.com/panekit/panekit/screen"
)

func joinPane(c *call) ([]string, error) {
	source, err := c.find(c.flags['s'])
	if err != nil {
		return nil, err
	}
	p, kept := source.pane, c.pane.size
	given := kept
	c.takeOut(p)
	p.left, p.top = c.pane.left, c.pane.top
	if c.has('h') {
		given.Cols = (kept.Cols - 1) / 2
		kept.Cols -= given.Cols + 1
		p.left += kept.Cols + 1
	} else {
		given.Rows = (kept.Rows - 1) / 2
		kept.Rows -= given.Rows + 1
		p.top += kept.Rows + 1
	}
	c.pane.resize(kept)
	p.resize(given)
	p.window = c.pane.window
	p.window.panes = append(p.window.panes, p)
	c.notices = append(c.notices, notice{p.window, "layout-change"})
	return nil, nil
}

// resizePane moves only the lower edge of a pane that shares its window.
func resizePane(c *call) {
	p := c.pane
	size := c.size(p.size)
	if below := p.window.neighbour(p, +1); below != nil {
		gain := min(size.Rows-p.size.Rows, below.size.Rows-1)
		below.top += gain
		below.resize(screen.Size{Cols: p.size.Cols, Rows: below.size.Rows - gain})
		p.resize(screen.Size{Cols: p.size.Cols, Rows: p.size.Rows + gain})
	} else if len(p.window.panes) == 1 {
		p.resize(size)
	}
	c.notices = append(c.notices, notice{p.window, "layout-change"})
}

func (p *pane) resize(size screen.Size) {
	p.size = size
	_ = p.screen.Resize(size)
	_ = p.term.Resize(size)
}

// takeOut gives p's rows to the pane above or below it, or else its columns to the one on its left.
func (s *server) takeOut(p *pane) {
	w := p.window
	if w == nil {
		return
	}
	p.window, w.panes = nil, slices.DeleteFunc(w.panes, func(other *pane) bool { return other == p })
	if len(w.panes) == 0 {
		for _, session := range slices.Clone(s.sessions) {
			s.unlink(session, w)
		}
		return
	}
	s.notices = append(s.notices, notice{w, "layout-change"})
	if heir := cmp.Or(w.neighbour(p, -1), w.neighbour(p, +1)); heir != nil {
		heir.top = min(heir.top, p.top)
		heir.resize(screen.Size{Cols: p.size.Cols, Rows: heir.size.Rows + p.size.Rows + 1})
	} else if heir := w.panes[0]; heir.size.Rows == p.size.Rows {
		heir.resize(screen.Size{Cols: heir.size.Cols + p.size.Cols + 1, Rows: p.size.Rows})
	}
}

// neighbour returns the pane just above (-1) or below (+1) p, in the same columns.
func (w *window) neighbour(p *pane, side int) *pane {
	for _, other := range w.panes {
		upper, lower := p, other
		if side < 0 {
			upper, lower = other, p
		}
		if other.left == p.left && other.size.Cols == p.size.Cols && upper.top+upper.size.Rows+1 == lower.top {
			return other
		}
	}
	return nil
}
