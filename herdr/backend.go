package herdr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
)

const backendName = "herdr"

// Options configure a [Backend]. The zero value uses the server that the herdr
// command would use.
type Options struct {
	// Owner names whose panes these are, among all who share the server. Empty means "default".
	Owner string

	// Socket is the path of the server's JSON socket. With no Socket and no Session
	// it is found from HERDR_SOCKET_PATH, then HERDR_SESSION, as herdr finds it.
	Socket string
	// Session is the name of a herdr session, in place of Socket.
	Session string
	// Binary is the herdr program. Empty means HERDR_BIN_PATH, else herdr on PATH.
	Binary string

	// Caller is the id of the pane that [backend.Beside] splits. Empty means the
	// pane that this process descends from.
	Caller string

	// Timeout bounds each request. Zero means 5 s.
	Timeout time.Duration
	// LostAfter is how long the server may fail to answer before waits and reads
	// end with [backend.ErrLost]. Zero means 20 s.
	LostAfter time.Duration
	// Recheck is the longest that a still pane goes without a look at its title,
	// size and agent status, which herdr does not announce. Zero means 1 s.
	Recheck time.Duration
	// Grace is how long Destroy lets processes end by themselves. Zero means 2 s.
	Grace time.Duration
	// Linger is how long a pane that nobody destroys outlives its program. Zero means a day.
	Linger time.Duration
	// RingSize is how many bytes of repaints each handle keeps. Zero means 256 KiB.
	RingSize int

	// Logger is told of faults that the backend works around. Nil is silent.
	Logger *slog.Logger
}

// A Backend hosts panes in one herdr server. Its panes are [backend.AgentWatcher]s.
type Backend struct {
	opts          Options
	address       backend.Address
	delegates     launcher.Delegates
	log           *slog.Logger
	processes     proctree.Scanner
	sharedListing singleflight.Group
	sweeping      sync.Once

	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	// mu orders additions to tasks against Close, and additions to handles against each other.
	mu      sync.Mutex
	handles stream.Handles[*pane]
}

var _ interface {
	backend.Backend
	backend.Adopter
	backend.Reaper
	backend.StatusReceiver
} = (*Backend)(nil)

// New checks opts and changes nothing. Only Open starts a server, and nothing stops one.
func New(opts Options) (*Backend, error) {
	if min(opts.Timeout, opts.LostAfter, opts.Recheck, opts.Grace, opts.Linger) < 0 || opts.RingSize < 0 {
		return nil, fmt.Errorf("%w: a duration or size in herdr.Options is negative", backend.ErrInvalid)
	}
	var err error
	if opts.Socket, err = findSocket(opts); err != nil {
		return nil, err
	}
	opts.Owner = cmp.Or(opts.Owner, "default")
	opts.Binary = cmp.Or(opts.Binary, binaryFromEnv())
	opts.Timeout = cmp.Or(opts.Timeout, 5*time.Second)
	opts.LostAfter = cmp.Or(opts.LostAfter, 20*time.Second)
	opts.Recheck = cmp.Or(opts.Recheck, time.Second)
	opts.Grace = cmp.Or(opts.Grace, proctree.Grace)
	at, err := launcher.FromEnvironment(backend.Address{Backend: backendName, Owner: opts.Owner, Socket: opts.Socket}, opts.Binary)
	if err != nil {
		return nil, err
	}
	return newAt(at, opts), nil
}

func newAt(at backend.Address, opts Options) *Backend {
	b := &Backend{opts: opts, address: at, log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))}
	b.life, b.end = context.WithCancel(context.Background())
	b.delegates = launcher.Delegates{Own: b, RuntimeDirOf: runtimeDirOf, New: b.delegateAt}
	return b
}

func (b *Backend) delegateAt(at backend.Address, binary string) backend.Backend {
	opts := b.opts
	opts.Binary = cmp.Or(binary, opts.Binary)
	return newAt(at, opts)
}

// Address gives the Owner and Socket with which [New] sees the same panes.
func (b *Backend) Address() backend.Address { return b.address }

// Preflight checks the herdr program, the runtime directory and, if one runs, the server.
func (b *Backend) Preflight(ctx context.Context) error {
	return b.do(ctx, func(ctx context.Context) error {
		binary, err := b.binary()
		if err != nil {
			return err
		}
		if _, err = b.store(); err == nil {
			err = b.connect().check(ctx)
		}
		if errors.Is(err, errNoServer) {
			err = b.checkBinary(ctx, binary)
		}
		if err != nil && !errors.Is(err, backend.ErrUnavailable) {
			return fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
		}
		return err
	})
}

// ReceivesStatus returns true, since agents report their status to herdr itself.
func (b *Backend) ReceivesStatus() bool { return true }

// Reap ends every process that carries marker.
func (b *Backend) Reap(ctx context.Context, marker string) error {
	return b.processes.Reap(ctx, marker, b.opts.Grace)
}

// Close releases every handle. The panes and the server live on.
func (b *Backend) Close() error {
	b.delegates.Close()
	b.mu.Lock()
	b.handles.Close()
	b.end()
	b.mu.Unlock()
	b.tasks.Wait()
	return nil
}

// beginTask counts a task that Close must wait for, or fails after Close. The caller must call
// b.tasks.Done.
func (b *Backend) beginTask() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return fmt.Errorf("%w: the herdr backend is closed", backend.ErrDetached)
	}
	b.tasks.Add(1)
	return nil
}

// do runs a call that Close interrupts.
func (b *Backend) do(ctx context.Context, task func(context.Context) error) error {
	if err := b.beginTask(); err != nil {
		return err
	}
	defer b.tasks.Done()
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	err := task(ctx)
	if err != nil && b.life.Err() != nil {
		return fmt.Errorf("%w: %w", backend.ErrDetached, err)
	}
	return err
}

// makeHandle runs, as do does, a call that returns a handle. On failure the interface that it
// returns is nil.
func (b *Backend) makeHandle(ctx context.Context, task func(context.Context) (*pane, error)) (backend.Pane, error) {
	var p *pane
	err := b.do(ctx, func(ctx context.Context) (err error) {
		p, err = task(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}
