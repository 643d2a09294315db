package stream

import (
	"time"

	"github.com/panekit/panekit/screen"
)

const (
	// While a reader waits or the program may have asked something, output is
	// drawn as it comes, up to eagerBytes in each window. More than that is a
	// flood, and waits for the window's end.
	window     = 4 * time.Millisecond
	eagerBytes = 8 << 10

	minBacklog = 256 << 10
)

// backlog is the output that the emulator has not seen, and the pace of feeding it.
type backlog struct {
	pending   []byte
	limit     int
	lastWrite time.Time

	windowEnd time.Time
	spent     int // bytes drawn in this window
	timer     *time.Timer
}

// backlogLimit holds several screenfuls, so that most of a batch scrolls off undrawn.
func backlogLimit(size screen.Size) int { return max(minBacklog, 4*size.Cols*size.Rows) }

// enqueue takes p, for which the caller has made room.
func (s *Stream) enqueue(p []byte) {
	s.lastWrite = time.Now()
	if len(p) > s.limit {
		s.draw(p)
		return
	}
	s.pending = append(s.pending, p...)
	if s.replies || s.redrawn.Awaited() {
		s.flushSoon()
	}
}

// flushSoon draws the backlog now, or in a flood at the window's end.
func (s *Stream) flushSoon() {
	if len(s.pending) == 0 || s.timer != nil {
		return
	}
	wait := time.Until(s.windowEnd)
	if wait <= 0 || s.spent < eagerBytes {
		s.flush()
		return
	}
	s.timer = time.AfterFunc(wait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.flush()
	})
}

// flush draws the backlog.
func (s *Stream) flush() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if len(s.pending) == 0 {
		return
	}
	s.draw(s.pending)
	if cap(s.pending) > eagerBytes && s.spent < eagerBytes {
		s.pending = nil // the flood that needed this buffer is over
	}
	s.pending = s.pending[:0]
}

func (s *Stream) draw(p []byte) {
	s.drawAroundFrame(p)
	if now := time.Now(); !now.Before(s.windowEnd) {
		s.windowEnd, s.spent = now.Add(window), 0
	}
	s.spent += len(p)
	s.redrawn.Announce()
}
