package statefile

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const queryLock = unix.F_OFD_GETLK

// advertise lets [IsLocked] see a lock that we hold. Linux cannot be asked about a
// flock(2), so we also take a shared fcntl(2) lock, which it can be asked about. A
// failure costs only that answer.
func advertise(path string) (withdraw func()) {
	file, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
	return sync.OnceFunc(func() {
		// Closing is not enough while a child that has yet to exec shares the descriptor.
		_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
		_ = file.Close()
	})
}
