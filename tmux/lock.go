package tmux

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
)

func (s *server) lockFile() string { return s.files + ".lock" }

// lock keeps every other process from attaching, detaching, opening or closing.
// That makes names unique, and tmux before 3.7 crashes if a session or a client
// comes or goes just as a control client connects.
func (b *Backend) lock(ctx context.Context, s *server) (unlock func(), err error) {
	// The directory may have been removed since we last used it.
	if err := launcher.MakeRuntimeDir(b.address.RuntimeDir); err != nil {
		return nil, err
	}
	if err := b.locking.Lock(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := await.WithTimeoutCause(ctx, b.opts.Patience, backend.ErrLost)
	defer cancel()
	release, err := launcher.Lock(ctx, s.lockFile())
	if err != nil {
		b.locking.Unlock()
		if ctx.Err() != nil {
			err = fmt.Errorf("%w: another process holds %s", context.Cause(ctx), s.lockFile())
		}
		return nil, err
	}
	return func() {
		release()
		b.locking.Unlock()
	}, nil
}

// lockBriefly waits for the server's lock for one heartbeat at most. It is for work that must be
// done even if the lock's holder is stuck.
func (b *Backend) lockBriefly(ctx context.Context, s *server) (unlock func(), locked bool) {
	ctx, cancel := await.WithTimeout(ctx, b.opts.heartbeat())
	defer cancel()
	if unlock, err := b.lock(ctx, s); err == nil {
		return unlock, true
	}
	return func() {}, false
}

// lockDir takes a second lock, on the server's directory of files. It is for actions that can
// cause the crash described at lock, but cannot wait for that lock.
//
// A connecting client takes it exclusively. It is shared by pastes, which tmux announces to
// clients from 3.4, and by the shells that clean up after a killed owner. Whoever cannot get it in
// time goes on without it.
func (b *Backend) lockDir(ctx context.Context, s *server, take func(*flock.Flock, context.Context, time.Duration) (bool, error)) (release func()) {
	ctx, cancel := await.WithTimeout(ctx, b.opts.heartbeat())
	defer cancel()
	// If the directory is missing, no other client is attached.
	dirLock := flock.New(s.files, flock.SetFlag(os.O_RDONLY))
	_, _ = take(dirLock, ctx, time.Millisecond)
	return func() { _ = dirLock.Close() }
}

// shareDirLock is lockDir for a shell, with the directory in $1. macOS has no flock(1).
const shareDirLock = `command exec 9<"$1" && flock -s -w 2 9`
