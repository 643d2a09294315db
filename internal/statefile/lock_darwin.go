package statefile

import "golang.org/x/sys/unix"

const queryLock = unix.F_GETLK

// advertise has nothing to do on macOS, where fcntl(2) reports the locks of flock(2) too.
func advertise(string) (withdraw func()) { return func() {} }
