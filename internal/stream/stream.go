// Package stream turns a pane's output into a [backend.Observer]: a ring of
// bytes, a screen and the signals that readers wait on.
//
//	s, err := stream.New(stream.Options{Size: size})
//	go func() { io.Copy(s, pty); s.End(backend.ErrExited) }()
//	view := s.View() // one for each handle
//
// Bytes reach the ring at once and the emulator only when someone needs the
// screen, because it is quick only on large writes. An idle stream has no
// goroutine and no timer.
package stream

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// DefaultFrameTimeout is how long an unfinished frame is hidden unless told otherwise.
const DefaultFrameTimeout = time.Second

// Options configures a [Stream].
type Options struct {
	Size screen.Size
	// RingSize is how many bytes of output are kept. Zero means [tail.DefaultRingSize].
	RingSize int
	// Reply receives the answers to the program's queries, in order. It runs with the
	// stream locked, on any goroutine: it must neither block nor call the stream.
	// It is not called once End has returned. Leave it nil where another terminal answers.
	Reply func([]byte)
	// FrameTimeout bounds how long readers get the screen from before a synchronised
	// frame that does not end. Zero means [DefaultFrameTimeout].
	FrameTimeout time.Duration
}

// A Stream is one pane's output. Its methods may be called concurrently.
type Stream struct {
	ring         *tail.Ring
	replies      bool
	frameTimeout time.Duration

	mu     sync.Mutex
	screen *screen.Screen
	backlog
	shown    shown
	frameEnd time.Time // when to stop hiding the open frame
	ended    error     // End's cause
	redrawn  await.Change
}

// shown is the latest screen that was fit for readers.
type shown struct {
	snapshot *screen.Snapshot
	behind   int // bytes written since
}

// New returns a stream with a blank screen. A bad size matches [backend.ErrInvalid].
func New(opts Options) (*Stream, error) {
	scr, err := screen.New(opts.Size, screen.Options{Reply: opts.Reply})
	if err != nil {
		return nil, invalid(err)
	}
	return &Stream{
		ring:         tail.NewRing(opts.RingSize),
		replies:      opts.Reply != nil,
		frameTimeout: cmp.Or(opts.FrameTimeout, DefaultFrameTimeout),
		screen:       scr,
		backlog:      backlog{limit: backlogLimit(opts.Size)},
		shown:        shown{snapshot: scr.Snapshot()},
	}, nil
}

// Write takes the program's output and never waits for a reader to catch up.
// It never fails: output after End is dropped, so that a pty can still be drained.
func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil || len(p) == 0 {
		return len(p), nil
	}
	if len(s.pending)+len(p) > s.limit {
		s.flush()
	}
	_, _ = s.ring.Write(p) // fails only after End
	s.shown.behind += len(p)
	s.enqueue(p)
	return len(p), nil
}

// Resize changes the screen's size. Output so far is drawn at the old one.
// After End it leaves the last screen as it is.
func (s *Stream) Resize(size screen.Size) error {
	return s.change(func() error { return s.setSize(size, s.screen.Resize) })
}

// Restore replaces the screen with what repaint draws on a blank one, and adds
// nothing to the ring. Paste mode is unknown unless repaint sets it, and the
// reported status is forgotten. If gap is set, every earlier cursor gets Missed.
func (s *Stream) Restore(size screen.Size, repaint []byte, title string, gap bool) error {
	return s.change(func() error {
		if err := s.setSize(size, s.screen.Reset); err != nil {
			return err
		}
		if gap {
			s.ring.Gap()
		}
		// The title goes first, as a repaint may end in half a sequence.
		s.screen.SetTitle(title)
		_, _ = s.screen.Write(repaint)
		s.shown = shown{snapshot: s.screen.Snapshot()}
		return nil
	})
}

// SetTitle sets the title, for a backend that learns it outside the output.
func (s *Stream) SetTitle(title string) {
	_ = s.change(func() error {
		s.screen.SetTitle(title)
		return nil
	})
}

// End says that no more output can come, and why. Only the first call counts.
//
// If cause matches [backend.ErrExited], or is nil, the screen is final and the
// output is Closed. Any other cause, such as [backend.ErrLost], leaves the present
// screen unknown: Snapshot and Position fail with it, and so do Changed and
// Output once they have given what arrived before.
func (s *Stream) End(cause error) {
	_ = s.change(func() error {
		s.ended = cmp.Or(cause, backend.ErrExited)
		s.pending = nil
		s.ring.CloseWithError(s.broken())
		return nil
	})
}

// broken returns End's cause, unless the program simply exited.
func (s *Stream) broken() error {
	if errors.Is(s.ended, backend.ErrExited) {
		return nil
	}
	return s.ended
}

// change runs edit after the output so far, unless the stream has ended.
func (s *Stream) change(edit func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return nil
	}
	s.flush()
	defer s.redrawn.Announce()
	return edit()
}

func (s *Stream) setSize(size screen.Size, set func(screen.Size) error) error {
	if err := set(size); err != nil {
		return invalid(err)
	}
	s.limit = backlogLimit(size)
	return nil
}

func invalid(err error) error { return fmt.Errorf("%w: %w", backend.ErrInvalid, err) }
