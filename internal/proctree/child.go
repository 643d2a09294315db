package proctree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

// A Child is a program that we started, as the leader of a new session.
type Child struct {
	Process
	marker string
	handle *os.Process

	mu     sync.Mutex
	reaped bool // from then on the pid may be a stranger's
}

// Spawn starts cmd with files as its descriptors, from 0 up, and no others; nil is a closed one.
// If terminal is set, files[0] becomes its controlling terminal.
// It has the limit tag of cmd's marker from the start. The caller must call [Child.Reap] once.
func Spawn(cmd execspec.Command, terminal bool, files ...*os.File) (*Child, error) {
	cmd = cmd.WithLimitTag()
	handle, err := os.StartProcess(cmd.Path, cmd.Argv, &os.ProcAttr{
		Dir:   cmd.Dir,
		Env:   append([]string{}, cmd.Env...), // nil would mean ours
		Files: execspec.OnlyFiles(files...),
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: terminal},
	})
	if err != nil {
		return nil, explain(err)
	}
	process, err := Identify(handle.Pid)
	if err != nil {
		_ = handle.Kill()
		_, _ = handle.Wait()
		return nil, err
	}
	return &Child{Process: process, marker: cmd.Marker, handle: handle}, nil
}

// explain makes the error of a program that can never start match [backend.ErrInvalid]. Other
// errors, such as a lack of memory, may pass.
func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: %w; build the program for this machine", backend.ErrInvalid, err)
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%w: %w; pass long arguments and variables in files", backend.ErrInvalid, err)
	}
	return err
}

// Tree returns the child and all that it starts.
func (c *Child) Tree() Tree { return c.Process.Tree(c.marker) }

// Reap blocks until the child has exited, and returns its status.
func (c *Child) Reap() backend.Exit {
	// This wait only keeps the one below from occupying a thread, so its failure does no harm.
	if c.Wait(context.Background()) == nil {
		c.markReaped()
	}
	state, err := c.handle.Wait()
	c.markReaped()
	if err != nil {
		return backend.ExitUnknown
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return backend.Exit(128 + status.Signal())
	}
	return backend.Exit(state.ExitCode())
}

func (c *Child) markReaped() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reaped = true
}

// SignalGroup signals the child's process group, unless the child has been reaped.
func (c *Child) SignalGroup(sig syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		_ = syscall.Kill(-c.PID, sig)
	}
}
