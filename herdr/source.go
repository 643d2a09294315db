package herdr

import (
	"log/slog"
	"time"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

// After a failure, frames are asked for again at intervals that double up to lastRetry.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// A source keeps an observer running on a pane, and holds its frames until they are drawn.
type source struct {
	binary func() (string, error)
	log    *slog.Logger

	observer *observer
	pending  []byte
	// mirror is what the observer's frames have drawn. It is nil before the first.
	mirror *screen.Screen
	// interrupted says that a stream ended by itself, and so changes may have gone unseen.
	interrupted bool

	backoff await.Backoff
	retryAt time.Time
}

func newSource(b *Backend) source {
	return source{binary: b.binary, log: b.log, backoff: await.Backoff{First: firstRetry, Max: lastRetry}}
}

// frames is nil, and so never ready, while there is no observer.
func (s *source) frames() <-chan []byte {
	if s.observer == nil {
		return nil
	}
	return s.observer.frames
}

// take keeps a frame and those queued behind it. It returns false if the stream has ended.
func (s *source) take(frame []byte, ok bool) bool {
	for ; ok; frame, ok = <-s.observer.frames {
		s.pending = append(s.pending, frame...)
		s.backoff.Reset()
		if len(s.observer.frames) == 0 {
			return true
		}
	}
	s.drop(s.observer.cause)
	return false
}

// ensureObserver starts or stops the observer, so that one runs only while its frames show the
// live screen. Frames follow a person's scrolling, and are cropped to the size that the observer
// was started with.
func (s *source) ensureObserver(at location, size screen.Size) {
	scrolled := at.pane.Scroll.Back > 0
	if s.observer != nil && (scrolled || s.observer.size != size) {
		s.stop()
	}
	if s.observer == nil && !scrolled && !time.Now().Before(s.retryAt) {
		binary, err := s.binary()
		if err == nil {
			s.observer, err = observe(binary, at, size)
		}
		if err != nil {
			s.drop(err)
		}
	}
}

func (s *source) stop() {
	if s.observer != nil {
		s.observer.close()
	}
	s.observer, s.pending, s.mirror = nil, nil, nil
}

// drop gives up frames for a while, after a failure.
func (s *source) drop(cause error) {
	s.interrupted = s.interrupted || s.mirror != nil
	s.stop()
	pause := s.backoff.Next()
	s.retryAt = time.Now().Add(pause)
	// A stream can end for harmless reasons, such as the end of its pane. So only repeated failures
	// are logged.
	if pause > time.Second {
		s.log.Warn("no frames from herdr; reading the screen instead", "for", pause, "error", cause)
	}
}
