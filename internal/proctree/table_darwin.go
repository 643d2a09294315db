package proctree

import (
	"os"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB

func inspect(pid int) (entry, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	if len(rows) == 0 || pid <= 0 {
		return entry{}, os.ErrProcessDone
	}
	return toEntry(&rows[0]), nil
}

// list reads no markers: macOS mixes arguments in with an environment, and may withhold it.
func list(uint64) ([]entry, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	entries := make([]entry, len(rows))
	for i := range rows {
		entries[i] = toEntry(&rows[i])
	}
	return entries, err
}

func toEntry(row *unix.KinfoProc) entry {
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return entry{
		Process: Process{PID: pid, Start: uint64(row.Proc.P_starttime.Nano())},
		parent:  int(row.Eproc.Ppid),
		group:   int(row.Eproc.Pgid),
		session: session,
		exited:  row.Proc.P_stat == zombie,
	}
}

// environ returns pid's arguments and environment, separated by NULs.
func environ(pid int) ([]byte, error) {
	return unix.SysctlRaw("kern.procargs2", pid)
}
