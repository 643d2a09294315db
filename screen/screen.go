package screen

import "slices"

// Options configures a [Screen].
type Options struct {
	// Reply receives the answers to the program's queries, in order, during Write.
	// It may keep the slice, and must neither block nor call the Screen. Leave it nil
	// where another terminal answers the program: no query is answered then.
	Reply func([]byte)
}

// A Screen is a terminal emulator with no scrollback. It is not safe for concurrent
// use, but the snapshots that it returns are.
type Screen struct {
	term   terminal
	parser streamParser
	last   *Snapshot
	stale  bool // something may have changed since last was taken
}

// New returns a blank screen, or an error that matches [ErrInvalidSize].
func New(size Size, opts Options) (*Screen, error) {
	if err := size.Validate(); err != nil {
		return nil, err
	}
	s := &Screen{last: &Snapshot{}, stale: true}
	s.term.grid, s.term.reply = newGrid(size), opts.Reply
	s.term.reset()
	s.parser.attach(&s.term)
	return s, nil
}

// Write plays output onto the screen. It takes any bytes, cut anywhere, and never fails.
// Large writes are cheaper by the byte: lines that scroll off within one are not drawn.
func (s *Screen) Write(p []byte) (int, error) {
	s.parser.feed(p)
	s.stale = true
	return len(p), nil
}

// Resize changes the size. The main screen's lines are wrapped again at the new width,
// and the alternate screen's are cut. Rows that no longer fit are lost, but never the cursor's.
func (s *Screen) Resize(size Size) error {
	if err := size.Validate(); err != nil {
		return err
	}
	s.term.resize(size)
	s.stale = true
	return nil
}

// Reset starts again from a blank screen, for a caller that has missed output and will
// repaint. The title, the reported state and any half-read sequence are forgotten, and
// paste mode becomes unknown. Snapshot.Seq, Status.Seq and Status.Worked do not fall.
func (s *Screen) Reset(size Size) error {
	if err := size.Validate(); err != nil {
		return err
	}
	if size != s.term.grid.size {
		s.term.grid = newGrid(size)
	}
	s.parser.reset()
	s.term.reset()
	s.term.title, s.term.titles, s.term.paste, s.stale = "", nil, ModeUnknown, true
	return nil
}

// SetTitle sets the title, for a caller that learns it outside the output.
func (s *Screen) SetTitle(title string) {
	s.term.title, s.stale = printableText(title), true
}

// InFrame reports whether the program has begun a synchronised frame and not ended it.
// A program may die inside a frame, so bound any wait for the end.
func (s *Screen) InFrame() bool { return s.term.inFrame }

// Snapshot returns the screen as it is now, half-drawn frame or not. It returns the
// same pointer for as long as nothing in it has changed, and reads only the rows that
// were written to since the last call.
func (s *Screen) Snapshot() *Snapshot {
	if !s.stale {
		return s.last
	}
	s.stale = false
	t, last := &s.term, s.last
	lines, styles := last.Lines, last.Styles
	redrawn := t.grid.render() && !sameRows(t.grid.rows, lines, styles)
	if redrawn {
		lines, styles = make([]string, t.grid.size.Rows), make([][]Span, t.grid.size.Rows)
		for y, row := range t.grid.rows {
			lines[y], styles[y] = row.text, row.spans
		}
	}
	next := Snapshot{
		Seq:       last.Seq + 1,
		Size:      t.grid.size,
		Lines:     lines,
		Styles:    styles,
		Cursor:    Cursor{Col: t.column(), Row: t.y, Visible: !t.cursorHidden},
		Title:     t.title,
		AltScreen: t.grid.alt,
		AppCursor: t.appCursor,
		Paste:     t.paste,
		Status:    t.reports.status(),
	}
	if redrawn || !sameApartFromRows(&next, last) {
		s.last = new(next)
	}
	return s.last
}

func sameRows(rows []*gridRow, lines []string, styles [][]Span) bool {
	if len(rows) != len(lines) {
		return false
	}
	for y, row := range rows {
		if row.text != lines[y] || !sameSpans(row.spans, styles[y]) {
			return false
		}
	}
	return true
}

// sameSpans does not look into the spans of a row that was left alone, which are shared.
func sameSpans(a, b []Span) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

func sameApartFromRows(a, b *Snapshot) bool {
	return a.Size == b.Size && a.Cursor == b.Cursor && a.Title == b.Title && a.AltScreen == b.AltScreen &&
		a.AppCursor == b.AppCursor && a.Paste == b.Paste && a.Status == b.Status
}
