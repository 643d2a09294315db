package herdr

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// herdr starts a thread for each connection, and the thread sleeps for 100 ms if its first read
	// finds nothing. That happens when we are descheduled between connect and write. After a connect
	// that took longer than slowConnect, we probably were. As nothing has been sent yet, a new
	// connection is then both safe and quicker.
	slowConnect = 25 * time.Microsecond
	redials     = 4

	// sendBuffer holds a whole request, so that the thread never runs out of data in the middle of one
	// and sleeps.
	sendBuffer = 1 << 20
)

// A socketID tells one run of a server from the next. An inode number alone is soon reused.
type socketID struct {
	inode uint64
	bound unix.Timespec
}

// identifySocket returns the zero value if there is no socket.
func identifySocket(path string) socketID {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return socketID{}
	}
	return socketID{stat.Ino, stat.Mtim}
}

// dial connects, writes as much of line as fits at once, and returns the rest.
// Package net would put several more system calls between the two.
func (c client) dial(line []byte) (conn *os.File, rest []byte, err error) {
	address := &unix.SockaddrUnix{Name: c.socket}
	for try := 0; ; try++ {
		fd, err := newSocket()
		if err != nil {
			return nil, nil, err
		}
		began, written := time.Now(), 0
		err = unix.Connect(fd, address)
		switch {
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ECONNREFUSED):
			err = errNoServer
		case err != nil:
		case identifySocket(c.socket) != c.run:
			err = errRestarted
		case try < redials && time.Since(began) > slowConnect:
			_ = unix.Close(fd)
			continue
		default:
			written, err = unix.Write(fd, line)
		}
		if err != nil {
			_ = unix.Close(fd)
			return nil, nil, err
		}
		return os.NewFile(uintptr(fd), c.socket), line[written:], nil
	}
}

func newSocket() (int, error) {
	// macOS cannot set close-on-exec as it makes the socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	unix.CloseOnExec(fd)
	err = unix.SetNonblock(fd, true)
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, sendBuffer)
	}
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}
