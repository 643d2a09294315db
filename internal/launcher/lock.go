package launcher

import (
	"context"
	"errors"
	"syscall"

	"github.com/panekit/panekit/internal/statefile"
)

// Lock takes a lock in the runtime directory, whose file exists only while it is held.
// If the disk has no room for that file then nobody holds the lock, and the caller
// goes on without it: a full disk must not keep anyone from ending a pane.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	held, err := statefile.WaitLock(ctx, path)
	switch {
	case DiskIsFull(err):
		return func() {}, nil
	case err != nil:
		return nil, err
	}
	return held.Discard, nil
}

// DiskIsFull reports whether err is for want of space or quota.
func DiskIsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
