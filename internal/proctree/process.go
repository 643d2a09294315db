// Package proctree finds, waits for and ends a program and all that it started,
// and never signals a process that it cannot prove to be one of those.
//
//	root, err := proctree.Identify(pid) // while pid is certainly the program's
//	err = proctree.End(ctx, proctree.Tree{PID: root.PID, Start: root.Start, Marker: marker}, proctree.Grace)
//
// It needs Linux 5.3 or macOS. On macOS it does not search by marker.
package proctree

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/panekit/panekit/internal/execspec"
)

// A Process names one process for good: pids are reused, but not with the same Start.
type Process struct {
	PID int `json:"pid"`
	// Start is when it started, in the system's own unit. Linux counts from boot.
	Start uint64 `json:"start"`
}

// entry is a row of the system's process table.
type entry struct {
	Process
	parent, group, session int
	// exited says that only its status is left, for its parent to collect.
	exited bool
	// marker and limit tag are set only by list.
	marker   string
	limitTag execspec.LimitTag
}

// Identify returns the process that has pid now, which may have exited and not
// been waited for. If there is none, the error matches [os.ErrProcessDone].
func Identify(pid int) (Process, error) {
	e, err := inspect(pid)
	if err != nil {
		return Process{}, fmt.Errorf("identify process %d: %w", pid, err)
	}
	return e.Process, nil
}

// Ancestors returns the ids of pid's parent, that one's parent and so on, as far as they can be seen.
func Ancestors(pid int) ([]int, error) {
	e, err := inspect(pid)
	if err != nil {
		return nil, fmt.Errorf("find the ancestors of process %d: %w", pid, err)
	}
	var line []int
	for err == nil && e.parent > 0 && !slices.Contains(line, e.parent) {
		line = append(line, e.parent)
		e, err = inspect(e.parent)
	}
	return line, nil
}

// Lineage returns the ids of this process's ancestors, and its own.
func Lineage() ([]int, error) {
	ancestors, err := Ancestors(os.Getpid())
	return append(ancestors, os.Getpid()), err
}

// Running reports whether p has yet to exit. With an error, that is unknown.
func (p Process) Running() (bool, error) {
	e, err := inspect(p.PID)
	if errors.Is(err, os.ErrProcessDone) {
		return false, nil
	}
	return err == nil && e.Process == p && !e.exited, err
}

// signal succeeds without sending anything if p has exited.
func (p Process) signal(signals ...syscall.Signal) error {
	// On Linux the handle stays with one process, so a check made after taking it holds.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if running, err := p.Running(); !running {
		return err
	}
	for _, sig := range signals {
		if err := handle.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	return nil
}
