package tmux

import (
	"os"

	"golang.org/x/sys/unix"
)

func sight(pid int) (sighting, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return sighting{}, err
	}
	if len(rows) == 0 {
		return sighting{}, os.ErrProcessDone
	}
	group, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", pid)
	return sighting{
		name:        unix.ByteSliceToString(rows[0].Proc.P_comm[:]),
		foreground:  int(rows[0].Eproc.Tpgid),
		ignoresStop: rows[0].Proc.P_sigignore&(1<<(unix.SIGTSTP-1)) != 0,
		hasChildren: len(group) > 1,
	}, err
}
