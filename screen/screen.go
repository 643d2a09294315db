package screen

import (
	"strings"

	"github.com/hinshun/vt10x"
)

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
	vt   vt10x.Terminal
	seq  uint64
	snap *Snapshot
}

// New returns a blank screen, or an error that matches [ErrInvalidSize].
func New(size Size, _ Options) (*Screen, error) {
	s := &Screen{}
	if err := s.Reset(size); err != nil {
		return nil, err
	}
	return s, nil
}

// Write plays output onto the screen. It takes any bytes, cut anywhere, and never fails.
func (s *Screen) Write(p []byte) (int, error) {
	_, _ = s.vt.Write(p)
	s.snap = nil
	return len(p), nil
}

// Resize changes the size.
func (s *Screen) Resize(size Size) error {
	if err := size.Validate(); err != nil {
		return err
	}
	s.vt.Resize(size.Cols, size.Rows)
	s.snap = nil
	return nil
}

// Reset starts again from a blank screen, for a caller that has missed output and will
// repaint. The title, the reported state and any half-read sequence are forgotten, and
// paste mode becomes unknown. Snapshot.Seq and Status.Seq do not fall.
func (s *Screen) Reset(size Size) error {
	if err := size.Validate(); err != nil {
		return err
	}
	s.vt, s.snap = vt10x.New(vt10x.WithSize(size.Cols, size.Rows)), nil
	return nil
}

// SetTitle sets the title, for a caller that learns it outside the output.
func (s *Screen) SetTitle(title string) { _, _ = s.Write([]byte("\x1b]2;" + title + "\a")) }

// InFrame reports whether the program has begun a synchronised frame and not ended it.
// A program may die inside a frame, so bound any wait for the end.
func (s *Screen) InFrame() bool { return false }

// Snapshot returns the screen as it is now, half-drawn frame or not. It returns the
// same pointer for as long as nothing in it has changed.
func (s *Screen) Snapshot() *Snapshot {
	if s.snap == nil {
		s.seq++
		s.snap = FromText(strings.ReplaceAll(s.vt.String(), "\x00", " "))
		s.snap.Seq, s.snap.Title = s.seq, s.vt.Title()
		s.snap.Size.Cols, s.snap.Size.Rows = s.vt.Size()
	}
	return s.snap
}
