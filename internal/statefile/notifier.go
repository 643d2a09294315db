package statefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Notifier is a FIFO by which another process tells us that some state has changed. A shell notifies,
// without forking or waiting for a listener, by
//
//	printf x 1<>path
//
// A notification reaches one listener, or is lost if there is none. So listen first,
// then read the state, and then call Wait.
type Notifier struct{ file *os.File }

// MakeNotifier creates the FIFO if it is missing. It replaces the plain file that a
// shell leaves when it writes to a missing FIFO.
func MakeNotifier(path string) error {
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

// Listen makes the FIFO if need be, and receives notifications from now on.
func Listen(path string) (*Notifier, error) {
	if err := MakeNotifier(path); err != nil {
		return nil, err
	}
	// The listener opens the FIFO for writing too, so that it never reads end of file.
	// os.OpenFile would keep a FIFO out of the poller on macOS, and deadlines would not work.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return &Notifier{os.NewFile(uintptr(fd), path)}, nil
}

// Wait returns once a notification has come since Listen or the last Wait; many
// may count as one. It fails with ctx's error, or [fs.ErrClosed] after Close.
// Only one goroutine may wait at a time.
func (n *Notifier) Wait(ctx context.Context) error {
	// This fails only on a closed file, which Read reports better.
	_ = n.file.SetReadDeadline(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = n.file.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	var notifications [512]byte
	_, err := n.file.Read(notifications[:])
	if !stop() {
		<-interrupted // Otherwise the deadline could land on the next Wait.
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// Close ends a Wait and leaves the FIFO in place.
func (n *Notifier) Close() error { return n.file.Close() }

// Notify passes a notification on to another listener, even if the FIFO has been removed. It never blocks.
func (n *Notifier) Notify() error {
	conn, err := n.file.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = conn.Control(func(fd uintptr) { failed = notify(int(fd)) })
	return errors.Join(err, failed)
}

// Notify notifies a listener at path and never blocks. It is no error that nobody listens.
func Notify(path string) error {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.Join(notify(fd), unix.Close(fd))
	}
	if err != nil {
		return &fs.PathError{Op: "notify", Path: path, Err: err}
	}
	return nil
}

// HasListener reports whether someone has the FIFO at path open. It notifies nobody.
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

func notify(fd int) error {
	// A full FIFO already holds a notification.
	if _, err := unix.Write(fd, []byte{'x'}); !errors.Is(err, unix.EAGAIN) {
		return err
	}
	return nil
}
