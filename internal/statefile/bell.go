package statefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Bell is a FIFO by which another process says "look again". A shell rings it,
// without forking or waiting for a listener, by
//
//	printf x 1<>path
//
// A ring is heard by one listener, or lost if there is none. So listen first, then
// read the state that the bell is about, then Wait.
type Bell struct{ file *os.File }

// MakeBell creates the FIFO if it is missing. It replaces the plain file that a
// shell leaves when it rings a missing bell.
func MakeBell(path string) error {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() == fs.ModeNamedPipe {
			return nil
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := unix.Mkfifo(path, fileMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return nil
}

// Listen makes the bell if need be, and hears rings from now on.
func Listen(path string) (*Bell, error) {
	if err := MakeBell(path); err != nil {
		return nil, err
	}
	// Being a writer too, the listener never reads end of file. os.OpenFile would
	// keep a FIFO out of the poller on macOS, and with that go deadlines.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return &Bell{os.NewFile(uintptr(fd), path)}, nil
}

// Wait returns once the bell has rung since Listen or the last Wait; many rings
// may count as one. It fails with ctx's error, or [fs.ErrClosed] after Close.
// Only one goroutine may wait at a time.
func (b *Bell) Wait(ctx context.Context) error {
	// This fails only on a closed file, which Read reports better.
	_ = b.file.SetReadDeadline(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = b.file.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	var rings [512]byte
	_, err := b.file.Read(rings[:])
	if !stop() {
		<-interrupted // Or the deadline could land on the next Wait.
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// Close ends a Wait and leaves the FIFO in place.
func (b *Bell) Close() error { return b.file.Close() }

// Ring passes a ring on to another listener, even if the FIFO has been removed. It never blocks.
func (b *Bell) Ring() error {
	conn, err := b.file.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = conn.Control(func(fd uintptr) { failed = ring(int(fd)) })
	return errors.Join(err, failed)
}

// Ring rings the bell at path and never blocks. It is no error that nobody hears it.
func Ring(path string) error {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.Join(ring(fd), unix.Close(fd))
	}
	if err != nil {
		return &fs.PathError{Op: "ring", Path: path, Err: err}
	}
	return nil
}

// HasListener reports whether someone has the bell at path open. It does not ring it.
func HasListener(path string) bool {
	// A FIFO refuses a writer that will not wait, unless it has a reader.
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	_ = unix.Close(fd)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}

func ring(fd int) error {
	// A full FIFO holds rings enough.
	if _, err := unix.Write(fd, []byte{'x'}); !errors.Is(err, unix.EAGAIN) {
		return err
	}
	return nil
}
