package proctree

import "golang.org/x/sys/unix"

const suspended = 4 // SSTOP

func busy(pid int) bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && row.Proc.P_stat == suspended
}

// variables returns none, because macOS mixes a process's arguments in with its environment.
func variables(int) ([]string, error) { return nil, nil }
