package proctree

import "slices"

// Busy reports whether pid, or another process of its group, is computing, waiting for
// a CPU or a disk, or stopped. A program that awaits input is none of those.
// macOS tells only of one that is stopped. What cannot be seen is not busy.
func Busy(pid int) bool {
	root, err := inspect(pid)
	if err != nil {
		return false
	}
	entries, _ := list(noMarkers)
	return slices.ContainsFunc(entries, func(e entry) bool { return e.group == root.group && busy(e.PID) })
}
