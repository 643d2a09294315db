package ptyproc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func checkPair(master, slave *os.File) error {
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	if want := fmt.Sprint("/dev/pts/", number); err == nil && slave.Name() != want {
		return fmt.Errorf("got %s for %s", slave.Name(), want)
	}
	return err
}
