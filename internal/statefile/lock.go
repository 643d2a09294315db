package statefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("locked by another owner")

// lockRetry is how often a waiter asks again: a blocking flock(2) cannot be cancelled.
const lockRetry = 2 * time.Millisecond

// A Lock is an exclusive hold on a path, against other processes and other Locks
// in this one. It ends with the process, and is not passed on to children.
type Lock struct{ file *flock.Flock }

// TryLock takes the lock, creating its file, or fails at once with [ErrLocked].
func TryLock(path string) (*Lock, error) {
	return acquire(path, (*flock.Flock).TryLock)
}

// WaitLock takes the lock, waiting for it until ctx ends.
func WaitLock(ctx context.Context, path string) (*Lock, error) {
	return acquire(path, func(file *flock.Flock) (bool, error) { return file.TryLockContext(ctx, lockRetry) })
}

func acquire(path string, take func(*flock.Flock) (bool, error)) (*Lock, error) {
	for {
		lock := &Lock{flock.New(path, flock.SetPermissions(fileMode))}
		taken, err := take(lock.file)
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

// Unlock releases the lock. It is idempotent. The holder may remove the lock's
// file, or its directory, as its last act before Unlock.
func (l *Lock) Unlock() error { return l.file.Unlock() }
