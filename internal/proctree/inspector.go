package proctree

import (
	"context"
	"slices"

	"github.com/panekit/panekit/backend"
)

// An inspector is the id of a process on this machine.
type inspector int

// Inspector returns the inspector of a process on this machine, or nil if pid is 0.
func Inspector(pid int) backend.Inspector {
	if pid == 0 {
		return nil
	}
	return inspector(pid)
}

// Busy takes a process that cannot be seen to be not busy. macOS tells only of one that is stopped.
func (pid inspector) Busy(context.Context) (bool, error) {
	root, err := inspect(int(pid))
	if err != nil {
		return false, nil //nolint:nilerr // A process that has gone acts on no key.
	}
	entries, _ := list(noMarkers)
	return slices.ContainsFunc(entries, func(e entry) bool { return e.group == root.group && busy(e.PID) }), nil
}

func (pid inspector) Environ(context.Context) ([]string, error) { return variables(int(pid)) }
