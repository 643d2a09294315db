package tmux

import (
	"context"
	"fmt"
	"os"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/statefile"
)

// A turn lets one goroutine through at a time, in order of arrival.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) give() { <-t }

func (s *server) lockFile() string { return s.files + ".lock" }

// lock keeps every other process from attaching, detaching, opening or closing.
// That makes names unique, and tmux before 3.7 crashes if a session or a client
// comes or goes just as a control client connects.
func (b *Backend) lock(ctx context.Context, s *server) (unlock func(), err error) {
	if err := b.locking.take(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, b.opts.Patience, backend.ErrLost)
	defer cancel()
	held, err := statefile.WaitLock(ctx, s.lockFile())
	if err != nil {
		b.locking.give()
		if ctx.Err() != nil {
			err = fmt.Errorf("%w: another process holds %s", context.Cause(ctx), s.lockFile())
		}
		return nil, err
	}
	b.locked.Store(true)
	return func() {
		_ = os.Remove(s.lockFile())
		b.locked.Store(false)
		_ = held.Unlock()
		b.locking.give()
	}, nil
}

// lockBriefly is lock for what has to happen even if the holder is stuck.
func (b *Backend) lockBriefly(ctx context.Context, s *server) (unlock func(), locked bool) {
	ctx, cancel := context.WithTimeout(ctx, b.opts.beat())
	defer cancel()
	if unlock, err := b.lock(ctx, s); err == nil {
		return unlock, true
	}
	return func() {}, false
}

// letAttach waits out another process's hold on the lock. From 3.4 a change to a
// paste buffer is announced too, and so sets off the same crash.
func (b *Backend) letAttach(ctx context.Context, s *server) {
	if _, err := os.Stat(s.lockFile()); err == nil && !b.locked.Load() {
		unlock, _ := b.lockBriefly(ctx, s)
		unlock()
	}
}
