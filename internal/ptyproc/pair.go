package ptyproc

import (
	"errors"
	"os"
	"runtime"
	"sync"

	"github.com/creack/pty"
)

// openPair returns both ends of a new terminal.
func openPair() (master, slave *os.File, err error) {
	OnFixedStack(func() { master, slave, err = pty.Open() })
	if err != nil {
		return nil, nil, err
	}
	// The other end must never be a person's terminal, whatever the runtime did.
	if err := checkPair(master, slave); err != nil {
		return nil, nil, errors.Join(err, master.Close(), slave.Close())
	}
	return master, slave, nil
}

// OnFixedStack runs a call of creack/pty on a stack that the runtime will not move.
//
// v1.1.24 hands the kernel a stack address as an integer. If the collector shrinks the
// stack just then, the terminal's number goes to freed memory, and it opens /dev/pts/0.
// A stack neither grows nor shrinks while between a quarter and all of it is in use.
func OnFixedStack(call func()) {
	var done sync.WaitGroup
	done.Go(func() {
		var ballast [64 << 10]byte
		call()
		runtime.KeepAlive(&ballast)
	})
	done.Wait()
}
