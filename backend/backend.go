// Package backend is the contract between code that drives programs in terminal
// panes and the things that host such panes: subprocess, tmux, herdr, or your own.
//
//	pane, err := b.Open(ctx, backend.Spec{Name: "build", Argv: []string{"make"}, Dir: repo})
//	exit, err := pane.Wait(ctx)
//	snap, err := pane.Snapshot(ctx)
//	err = pane.Destroy(ctx)
//
// Every method is safe for concurrent use. What a backend cannot do is either an
// optional interface that it lacks or an error matching [errors.ErrUnsupported].
// Package backendtest checks an implementation.
package backend

import "context"

// A Backend hosts panes.
type Backend interface {
	// Address says where this backend's panes live. It does no I/O.
	Address() Address

	// Preflight checks, without starting a pane, that Open could work.
	// Its error matches [ErrUnavailable] and says what to mend.
	Preflight(ctx context.Context) error

	// Open starts spec's program in a new pane. If a pane of that name is alive it
	// returns that one and starts nothing; a dead one is replaced. When it cannot
	// tell which, it fails and changes nothing. ctx bounds the call, not the pane.
	Open(ctx context.Context, spec Spec) (Pane, error)

	// Attach returns the pane that ref names, alive or dead, and never another.
	// Its error matches [ErrGone] only on proof that the pane no longer exists:
	// a missing socket or folder is none. ref's address must match the backend's.
	Attach(ctx context.Context, ref Ref) (Pane, error)

	// List returns the panes opened at this address that still exist, alive or dead.
	// It fails rather than leave out one that may.
	List(ctx context.Context) ([]Ref, error)

	// Close detaches from panes that can outlive this process, destroys the
	// others, and waits for the backend's goroutines. It is idempotent.
	Close() error
}

// An Adopter is a [Backend] that can read and type into a person's pane.
type Adopter interface {
	// Adopt returns the pane with the multiplexer's id target, such as "%3" or "w1:p2".
	// Its Resize and Destroy fail with [errors.ErrUnsupported].
	//
	// Its program is the job in the foreground now. A pane at a shell's prompt has none:
	// it can be read, but counts as exited, so that no input is ever run as a command.
	Adopt(ctx context.Context, target string) (Pane, error)
}

// A Reaper is a [Backend] whose panes are real processes, which can outlive
// both their pane and its owner.
type Reaper interface {
	// Reap ends every process that carries marker (see [Spec.Marker]), as
	// [Pane.Destroy] would. It needs no server, and succeeds if there is none.
	Reap(ctx context.Context, marker string) error
}

// A StatusReceiver is a [Backend] whose multiplexer may take agents' reports of their own status.
type StatusReceiver interface {
	// ReceivesStatus reports whether each pane gets HERDR_ENV, HERDR_PANE_ID and
	// HERDR_BIN_PATH from the multiplexer. If so, a caller must not replace them.
	ReceivesStatus() bool
}

// An Address is what another process needs to build a backend that sees the same panes.
type Address struct {
	// Backend is the implementation's name, such as "tmux".
	Backend string `json:"backend"`
	// Owner is the name whose panes these are.
	Owner string `json:"owner,omitempty"`
	// Socket is the server's socket, where the owner does not imply it.
	Socket string `json:"socket,omitempty"`

	// RuntimeDir and Binary record what the environment chose: the directory of the
	// backend's files, and the multiplexer's program. A new backend is not told them.
	// Its Attach goes by those in the Ref, whatever its own are.
	RuntimeDir string `json:"runtime_dir,omitempty"`
	Binary     string `json:"binary,omitempty"`
}

// Matches reports whether a backend at one of the two addresses can attach to the other's panes.
func (a Address) Matches(other Address) bool {
	return a.Backend == other.Backend && a.Owner == other.Owner && a.Socket == other.Socket
}

// A Ref identifies one pane for good: multiplexers reuse pane ids, but not with
// the same Instance. It is comparable, and survives JSON.
type Ref struct {
	Address
	// Instance tells this pane from any other that has had or will have its id.
	Instance string `json:"instance"`
	// Pane is the backend's own id for the pane.
	Pane string `json:"pane"`
	// Name is the [Spec.Name] that it was opened with.
	Name string `json:"name,omitempty"`
	// Adopted says that the pane is a person's.
	Adopted bool `json:"adopted,omitempty"`
}
