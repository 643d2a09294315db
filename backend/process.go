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

// A Process is one that a pane's program started.
type Process struct {
	PID int
	// Command is its arguments, joined by spaces and cut to 1 KiB. It may hold secrets.
	Command string
	// Started is when it began. It is rounded up to the system's clock tick, usually 10 ms.
	Started time.Time
	// OwnSession says that it is in another session than the program. Agents run the model's
	// commands so, and mostly keep their own helpers, such as MCP servers, in their session.
	OwnSession bool
}
