package statefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/internal/await"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("locked by another owner")

// A blocking flock(2) cannot be cancelled, so a waiter asks again: after a
// quarter of the time that it has waited so far, within these bounds.
const (
	minLockRetry = time.Millisecond
	maxLockRetry = 100 * time.Millisecond
)

// A Lock is an exclusive hold on a path, against other processes and other Locks
// in this one. It ends with the process, and is not passed on to children.
type Lock struct{ file *flock.Flock }

// TryLock takes the lock, creating its file, or fails at once with [ErrLocked].
func TryLock(path string) (*Lock, error) {
	for {
		lock := &Lock{flock.New(path, flock.SetPermissions(fileMode))}
		taken, err := lock.file.TryLock()
		if err == nil && !taken {
			err = ErrLocked
		}
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		held, err := lock.file.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		// The last holder may have removed the file after we opened it, and a
		// lock on a nameless file keeps nobody out.
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return lock, nil
		}
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}

// WaitLock takes the lock, waiting for it until ctx ends.
func WaitLock(ctx context.Context, path string) (*Lock, error) {
	for begun := time.Now(); ctx.Err() == nil; {
		lock, err := TryLock(path)
		if !errors.Is(err, ErrLocked) {
			return lock, err
		}
		await.Pause(ctx, min(max(time.Since(begun)/4, minLockRetry), maxLockRetry))
	}
	return nil, fmt.Errorf("wait for the lock %s: %w", path, ctx.Err())
}

// Discard removes the lock's file and releases the lock. Call it once. It cannot
// usefully fail: a file that stays is taken by the next holder.
func (l *Lock) Discard() {
	_ = os.Remove(l.file.Path())
	_ = l.Unlock()
}

// Unlock releases the lock. It is idempotent. The holder may remove the lock's
// file, or its directory, as its last act before Unlock.
func (l *Lock) Unlock() error { return l.file.Unlock() }
