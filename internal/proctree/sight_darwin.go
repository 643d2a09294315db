package proctree

import (
	"os"

	"golang.org/x/sys/unix"
)

func sight(pid int) (Sighting, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return Sighting{}, err
	}
	if len(rows) == 0 {
		return Sighting{}, os.ErrProcessDone
	}
	group, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", pid)
	return Sighting{
		name:        unix.ByteSliceToString(rows[0].Proc.P_comm[:]),
		Foreground:  int(rows[0].Eproc.Tpgid),
		ignoresStop: rows[0].Proc.P_sigignore&(1<<(unix.SIGTSTP-1)) != 0,
		HasChildren: len(group) > 1,
	}, err
}
