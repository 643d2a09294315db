package statefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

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
type Lock struct {
	file *flock.Flock
	held os.FileInfo
	// withdraw ends what lets [IsLocked] see the lock.
	withdraw func()
}

// TryLock takes the lock, creating its file, or fails at once with [ErrLocked].
func TryLock(path string) (*Lock, error) {
	for {
		lock := &Lock{file: flock.New(path, flock.SetPermissions(fileMode)), withdraw: func() {}}
		taken, err := lock.file.TryLock()
		if err == nil && !taken {
			err = ErrLocked
		}
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
		if lock.held, err = lock.file.Stat(); err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		// The last holder may have removed the file after we opened it, and a
		// lock on a nameless file keeps nobody out.
		if !lock.Removed() {
			lock.withdraw = advertise(path)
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

// Removed reports whether the lock's path no longer names the file that we hold, so
// that the lock keeps nobody out.
func (l *Lock) Removed() bool {
	named, err := os.Stat(l.file.Path())
	return err != nil || !os.SameFile(l.held, named)
}

// Discard removes the lock's file and releases the lock. Call it once. It cannot
// usefully fail: a file that stays is taken by the next holder.
func (l *Lock) Discard() {
	_ = os.Remove(l.file.Path())
	_ = l.Unlock()
}

// Unlock releases the lock. It is idempotent. The holder may remove the lock's
// file, or its directory, as its last act before Unlock.
func (l *Lock) Unlock() error {
	l.withdraw()
	return l.file.Unlock()
}

// IsLocked reports whether someone holds the lock. It takes no lock and makes no file.
func IsLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	query := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), queryLock, &query) == nil && query.Type != unix.F_UNLCK
}
