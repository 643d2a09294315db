package backend

import (
	"context"

	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// An Observer reads a pane. It serves any number of readers, and a slow one
// stalls neither the program nor the others. The last screen and output stay
// readable after the program exits.
type Observer interface {
	// Snapshot returns the current screen. A failed read is an error, never a blank screen.
	Snapshot(ctx context.Context) (*screen.Snapshot, error)

	// Changed blocks until the screen's Seq is above seq, and returns it. If no
	// such screen can come it fails with [ErrExited], [ErrLost] or [ErrDetached].
	Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error)

	// Output returns what the program wrote after cursor, and blocks while that
	// is nothing and neither Missed nor Closed can be reported.
	Output(ctx context.Context, cursor tail.Cursor) (tail.Chunk, error)

	// Position returns the current screen and the cursor that follows it:
	// Output from there gives exactly the bytes that the screen does not show yet.
	Position(ctx context.Context) (*screen.Snapshot, tail.Cursor, error)
}

// A Pane is a handle on one program in one terminal.
//
// Paste, Keys and Write return once the input is on its way, in call order and
// never interleaved. If they fail before any of it could reach the program, the
// error matches [ErrNotSent]; after any other error some may have arrived.
// Input for a program that has exited is refused with [ErrExited].
type Pane interface {
	Observer

	// Ref returns the pane's identity.
	Ref() Ref

	// Info describes the pane as it is now.
	Info(ctx context.Context) (Info, error)

	// Paste delivers text byte for byte, in brackets if the program has asked
	// for them. It refuses text that [CheckText] refuses.
	Paste(ctx context.Context, text string) error

	// Keys presses keys in order. One bad name refuses them all.
	Keys(ctx context.Context, keys ...Key) error

	// Write delivers raw bytes as if typed.
	Write(ctx context.Context, p []byte) error

	// Resize changes the terminal's size.
	Resize(ctx context.Context, size screen.Size) error

	// Liveness says whether the program that was launched still runs.
	Liveness(ctx context.Context) Liveness

	// Wait blocks until the program has exited and its last output can be read.
	// It fails with [ErrLost] once the backend has been out of reach for too long.
	Wait(ctx context.Context) (Exit, error)

	// Detach releases this handle, whose calls then fail with [ErrDetached].
	// The program lives on. It is idempotent.
	Detach() error

	// Destroy asks the program and all that it started to end, kills what is
	// left after a bounded time, removes the pane and releases this handle.
	// Destroying what is already gone succeeds.
	Destroy(ctx context.Context) error
}

// Info describes a pane.
type Info struct {
	// PID is the program's process id, or 0 if it has none or it is unknown.
	// It is an id on the machine that runs the program, which need not be this one.
	PID int `json:"pid,omitempty"`
	// Size is the terminal's true size, which may not be the one asked for.
	Size screen.Size `json:"size"`
	// Repaints says that Output gives redrawings of the screen, and not a
	// transcript of the program's own bytes.
	Repaints bool `json:"repaints,omitempty"`
	// Reattached says that the program was running before this handle was made.
	Reattached bool `json:"reattached,omitempty"`
	// Watch is the command with which a person can see the pane, if there is one.
	Watch []string `json:"watch,omitempty"`
	// Inspector looks into the program's process. It is nil if the backend cannot. Being
	// here and not a method of the pane, it is kept by any type that wraps the pane.
	Inspector Inspector `json:"-"`
}

// An AgentWatcher is a [Pane] whose multiplexer has its own view of the agent in it.
type AgentWatcher interface {
	// AgentStatus blocks until that view differs from last, and returns it.
	AgentStatus(ctx context.Context, last AgentStatus) (AgentStatus, error)
}

// AgentStatus is a multiplexer's view of an agent. It is evidence, not proof:
// herdr calls any screen that it has no rule for idle.
type AgentStatus string

// The values of an [AgentStatus].
const (
	AgentUnknown AgentStatus = ""
	AgentIdle    AgentStatus = "idle"
	AgentWorking AgentStatus = "working"
	AgentBlocked AgentStatus = "blocked"
)
