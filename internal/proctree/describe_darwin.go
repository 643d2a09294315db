package proctree

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

func describe(pid int) (Details, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return Details{}, err
	}
	if len(rows) == 0 {
		return Details{}, os.ErrProcessDone
	}
	group, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", pid)
	return Details{
		Argv:        arguments(pid),
		Name:        unix.ByteSliceToString(rows[0].Proc.P_comm[:]),
		OurUser:     int(rows[0].Eproc.Ucred.Uid) == os.Geteuid(),
		Foreground:  int(rows[0].Eproc.Tpgid),
		ignoresStop: rows[0].Proc.P_sigignore&(1<<(unix.SIGTSTP-1)) != 0,
		HasChildren: len(group) > 1,
	}, err
}

// arguments returns none for another user's process.
func arguments(pid int) []string {
	// A count comes first, then the program's path, the arguments and the environment.
	const countSize = 4
	all, _ := environ(pid)
	if len(all) <= countSize {
		return nil
	}
	list := words(all[countSize:])
	list = list[min(1, len(list)):]
	return list[:min(int(binary.NativeEndian.Uint32(all)), len(list))]
}
