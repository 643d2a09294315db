package backend

import (
	"context"
	"time"
)

// A ProcessLister is a [Pane] that can tell what its program has started.
type ProcessLister interface {
	// Processes returns the live processes that the program started, directly or
	// not, oldest first. The program itself is not among them.
	Processes(ctx context.Context) ([]Process, error)
}

// An Inspector looks into the process of a pane's program. See [Info.Inspector].
type Inspector interface {
	// Busy reports whether a process of the program's group is computing, waiting for a
	// CPU or a disk, or stopped. Such a program may yet act on a key that showed no effect.
	Busy(ctx context.Context) (bool, error)
	// Environ returns the NAME=value entries that the program started with, or none
	// if the system hides them. They may hold secrets.
	Environ(ctx context.Context) ([]string, error)
}

// A Process is one that a pane's program started.
type Process struct {
	PID int
	// Command is its arguments, joined by spaces and cut to 1 KiB. It may hold secrets.
	Command string
	// Started is when it began. It is rounded up to the system's clock tick, usually 10 ms.
	Started time.Time
	// Session is the id of its session, which the processes that it starts share.
	Session int
	// OwnSession says that it is in another session than the program. Agents run the model's
	// commands so, and mostly keep their own helpers, such as MCP servers, in their session.
	OwnSession bool
}
