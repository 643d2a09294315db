package stream

import (
	"context"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

var _ backend.Observer = (*Stream)(nil)

// Snapshot returns the screen after all that has been written, or the screen
// from before a frame that is still being drawn.
func (s *Stream) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current(ctx)
}

// Position returns what Snapshot would, and the cursor that follows it.
func (s *Stream) Position(ctx context.Context) (*screen.Snapshot, tail.Cursor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, err := s.current(ctx)
	if err != nil {
		return nil, "", err
	}
	return snapshot, s.ring.Back(s.shown.behind), nil
}

func (s *Stream) current(ctx context.Context) (*screen.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.broken(); err != nil {
		return nil, err
	}
	s.flush()
	snapshot, _ := s.visible()
	return snapshot, nil
}

// Changed blocks until the screen's Seq is above seq. In a flood the screen that
// it returns may be a few milliseconds behind; the next call gives the rest.
func (s *Stream) Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error) {
	for ctx.Err() == nil {
		s.mu.Lock()
		s.flushSoon()
		snapshot, hiding := s.visible()
		if snapshot.Seq > seq {
			s.mu.Unlock()
			return snapshot, nil
		}
		if err := s.ended; err != nil {
			s.mu.Unlock()
			return nil, err
		}
		wake := s.redrawn.Next()
		s.mu.Unlock()

		var frameOver <-chan time.Time
		if hiding > 0 {
			frameOver = time.After(hiding)
		}
		select {
		case <-wake:
		case <-frameOver:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Output returns what was written after cursor, blocking while there is nothing to report.
func (s *Stream) Output(ctx context.Context, cursor tail.Cursor) (tail.Chunk, error) {
	return s.ring.Wait(ctx, cursor)
}
