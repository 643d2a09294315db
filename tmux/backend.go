package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
)

const backendName = "tmux"

// A Backend is one owner's panes on one tmux server.
type Backend struct {
	opts      Options
	address   backend.Address
	delegates launcher.Delegates
	handles   stream.Handles[*pane]
	// life ends with Close, which then waits for the goroutines in tasks.
	life      context.Context
	stop      context.CancelCauseFunc
	tasks     sync.WaitGroup
	closing   sync.Once
	processes proctree.Scanner
	lineage   func() ([]int, error)

	// connecting is held to make or end the connection, and guards found.
	connecting await.Mutex
	found      *server
	locking    await.Mutex

	// mu guards the fields below and the control session's tables. It is never held while taking a
	// feed's lock.
	mu             sync.Mutex
	controlSession *controlSession
	// disconnected holds the feeds that wait for a new connection.
	disconnected []*feed
	// calls counts the calls that are using the control session. The idle timer runs while there is no
	// such call and no feed.
	calls int
	idle  *time.Timer
}

var (
	_ backend.Backend = (*Backend)(nil)
	_ backend.Adopter = (*Backend)(nil)
	_ backend.Reaper  = (*Backend)(nil)
)

// New returns a backend. It starts nothing: only Open starts a server.
func New(opts Options) (*Backend, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	at, err := launcher.FromEnvironment(backend.Address{Backend: backendName, Owner: opts.Owner, Socket: opts.Socket}, opts.Binary)
	if err != nil {
		return nil, err
	}
	return newAt(at, opts), nil
}

func newAt(at backend.Address, opts Options) *Backend {
	b := &Backend{opts: opts, address: at, lineage: proctree.Lineage, connecting: await.NewMutex(), locking: await.NewMutex()}
	b.life, b.stop = context.WithCancelCause(context.Background())
	b.delegates = launcher.Delegates{Own: b, RuntimeDirOf: runtimeDirOf, New: b.delegateAt}
	return b
}

func (b *Backend) delegateAt(at backend.Address, binary string) backend.Backend {
	opts := b.opts
	opts.Binary = cmp.Or(binary, opts.Binary)
	return newAt(at, opts)
}

// Address returns the Owner and Socket with which [New] gives the same panes.
func (b *Backend) Address() backend.Address { return b.address }

// Preflight checks the binary, the socket's path and any server that is there.
func (b *Backend) Preflight(ctx context.Context) error {
	err := b.whileConnecting(ctx, func(ctx context.Context, s *server) error {
		err := retryIfRefused(ctx, b.opts.heartbeat(), func() error {
			_, err := s.checkUsable(ctx)
			return err
		})
		if errors.Is(err, errNoServer) {
			return s.startable()
		}
		return err
	})
	if err != nil && !errors.Is(err, backend.ErrUnavailable) {
		return fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
	}
	return err
}

// List returns the owner's panes, which include no adopted one.
func (b *Backend) List(ctx context.Context) ([]backend.Ref, error) {
	refs, err := b.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("list tmux panes: %w", err)
	}
	return refs, nil
}

func (b *Backend) list(ctx context.Context) ([]backend.Ref, error) {
	// The launchers are found before the server is asked. So each one is either in the answer, or must
	// be confirmed to have ended.
	s := serverAt(b.address)
	unlisted, err := s.launchers()
	if err != nil {
		return nil, err
	}
	var refs []backend.Ref
	listed := map[string]bool{}
	err = b.withControlSession(ctx, joinOnly, func(cs *controlSession) error {
		tags, err := cs.tags(ctx, "")
		for _, t := range tags {
			listed[t.Instance] = true
			if t.Owner == digest(b.opts.Owner) {
				refs = append(refs, b.ref(t))
			}
		}
		return err
	})
	if err != nil && !errors.Is(err, errNoServer) {
		return nil, err
	}
	unlisted = slices.DeleteFunc(unlisted, func(l launcher.Live) bool { return listed[filepath.Base(l.Dir)] })
	return refs, launcher.ConfirmGone(ctx, unlisted, s.socket)
}

func (b *Backend) ref(t tag) backend.Ref {
	return backend.Ref{Address: b.Address(), Instance: t.Instance, Pane: t.pane, Name: string(t.Name)}
}

// Reap ends every process that carries marker. It does not need tmux.
func (b *Backend) Reap(ctx context.Context, marker string) error {
	return b.processes.Reap(ctx, marker, proctree.Grace)
}

// Close releases every handle and leaves the server. The panes live on.
func (b *Backend) Close() error {
	b.closing.Do(func() {
		b.delegates.Close()
		b.mu.Lock()
		b.stop(backend.ErrDetached)
		b.handles.Close()
		b.stopIdle()
		b.mu.Unlock()
		b.disconnect(func() bool { return true })
		b.tasks.Wait()
	})
	return nil
}

// spawn runs task on a goroutine that Close waits for, unless Close has begun. It needs b.mu.
func (b *Backend) spawn(task func()) {
	if b.life.Err() == nil {
		b.tasks.Go(task)
	}
}

// bounded returns a context that ends with ctx, with Close, or with ErrLost after limit.
func (b *Backend) bounded(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(b.life, func() { cancel(backend.ErrDetached) })
	ctx, expire := await.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: tmux did not answer in %v", backend.ErrLost, limit))
	return ctx, func() {
		unhook()
		expire()
		cancel(nil)
	}
}
