package proctree

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// NonBlocking returns a copy of file on which deadlines and Close take effect,
// and which stays that way when it is passed to a child or its Fd is called.
func NonBlocking(file *os.File) (*os.File, error) {
	conn, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var dup int
	closed := conn.Control(func(fd uintptr) {
		if err = unix.SetNonblock(int(fd), true); err == nil {
			dup, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	if err = cmp.Or(closed, err); err != nil {
		return nil, fmt.Errorf("copy the descriptor of %s: %w", file.Name(), err)
	}
	return os.NewFile(uintptr(dup), file.Name()), nil
}
