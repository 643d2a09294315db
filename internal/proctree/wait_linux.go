package proctree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Wait blocks until p has exited, or ctx ends. p need not be our child. It holds no thread.
func (p Process) Wait(ctx context.Context) error {
	fd, openErr := unix.PidfdOpen(p.PID, 0)
	if openErr != nil {
		if running, err := p.Running(); !running {
			return err
		}
		return os.NewSyscallError("pidfd_open", openErr)
	}
	err := unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	conn, connErr := file.SyscallConn()
	if err = cmp.Or(err, connErr); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	waitErr := conn.Read(func(uintptr) bool {
		if hasExited(fd) {
			return true
		}
		var running bool
		running, err = p.Running()
		return !running
	})
	switch {
	case !errors.Is(waitErr, os.ErrDeadlineExceeded):
		return cmp.Or(waitErr, err)
	case hasExited(fd):
		return nil // Both may have happened while this process was suspended.
	}
	return ctx.Err()
}

func hasExited(pidfd int) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
	return n > 0
}
