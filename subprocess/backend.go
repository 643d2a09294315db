package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/screen"
)

// Options configures a [Backend]. The zero value works.
type Options struct {
	// RingSize is how many bytes of each pane's output are kept. Zero means 256 KiB.
	RingSize int
	// Grace is how long processes get to end after TERM, before they are killed. Zero means 2 s.
	Grace time.Duration
	// Logger, if not nil, is told of each pane's start and end. It gets no argument or variable.
	Logger *slog.Logger
}

// A Backend hosts panes that live no longer than it does.
type Backend struct {
	opts    Options
	guard   proctree.Guard
	scanner proctree.Scanner
	close   func() error

	mu       sync.Mutex
	sessions map[string]*session // by name
	closed   bool
}

var (
	_ backend.Backend = (*Backend)(nil)
	_ backend.Reaper  = (*Backend)(nil)
)

// New returns a backend, and starts nothing.
func New(opts Options) (*Backend, error) {
	if opts.RingSize < 0 || opts.Grace < 0 {
		return nil, fmt.Errorf("subprocess: %w: RingSize and Grace must not be negative", backend.ErrInvalid)
	}
	opts.Grace = cmp.Or(opts.Grace, proctree.Grace)
	opts.Logger = orDiscard(opts.Logger)
	b := &Backend{opts: opts, sessions: map[string]*session{}}
	b.close = sync.OnceValue(b.destroyAll)
	return b, nil
}

func orDiscard(logger *slog.Logger) *slog.Logger {
	return cmp.Or(logger, slog.New(slog.DiscardHandler))
}

// Address names the kind of backend and no more, since no other can see its panes.
func (b *Backend) Address() backend.Address { return backend.Address{Backend: "subprocess"} }

// Preflight checks that a terminal can be had, and that processes can be watched.
func (b *Backend) Preflight(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), proctree.CheckGuard()); err != nil {
		return fmt.Errorf("subprocess: %w", err)
	}
	term, err := ptyproc.Open(screen.Size{Cols: 1, Rows: 1})
	if err != nil {
		return fmt.Errorf("subprocess: %w: %w", backend.ErrUnavailable, err)
	}
	term.Close()
	return nil
}

// Open starts spec's program, or returns the live pane of that name. Label and
// Kind have no effect, and [backend.Beside] fails with [errors.ErrUnsupported].
func (b *Backend) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	cmd, err := execspec.Resolve(spec)
	if err == nil && spec.Placement == backend.Beside {
		err = fmt.Errorf("%w: a subprocess cannot be shown beside a pane; use tmux or herdr", errors.ErrUnsupported)
	}
	for err == nil {
		var opened *pane
		var old *session
		opened, old, err = b.open(ctx, spec.Name, cmd)
		if opened != nil {
			return opened, nil
		}
		if old != nil {
			err = old.destroy(ctx)
		}
	}
	return nil, fmt.Errorf("open pane %.256q: %w", spec.Name, err)
}

// open returns a pane, or else an ended session that still has the name. The caller destroys that
// session, since ending its processes takes too long to do under the lock.
func (b *Backend) open(ctx context.Context, name string, cmd execspec.Command) (*pane, *session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.usable(ctx); err != nil {
		return nil, nil, err
	}
	if s := b.sessions[name]; s != nil {
		if s.destroyRequested.Load() || s.hasExited() {
			return nil, s, nil
		}
		return s.newPane(true), nil, nil
	}
	s, err := b.start(name, cmd)
	if err != nil {
		return nil, nil, err
	}
	b.sessions[name] = s
	return s.newPane(false), nil, nil
}

// Attach returns another handle on one of this backend's panes. A Ref from any other subprocess
// backend gives [backend.ErrLost] while that backend runs its program, and then [backend.ErrGone].
func (b *Backend) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	p, err := b.attach(ctx, ref)
	if errors.Is(err, backend.ErrGone) && isHosted(ctx, ref) {
		err = fmt.Errorf("%w: its program runs under another subprocess backend, which alone can reach it", backend.ErrLost)
	}
	if err != nil {
		return nil, fmt.Errorf("attach to pane %q: %w", ref.Name, err)
	}
	return p, nil
}

func (b *Backend) attach(ctx context.Context, ref backend.Ref) (*pane, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.usable(ctx); err != nil {
		return nil, err
	}
	if ref.Backend != b.Address().Backend {
		return nil, fmt.Errorf("%w: it belongs to the backend %q", backend.ErrInvalid, ref.Backend)
	}
	s := b.sessions[ref.Name]
	if s == nil || s.ref != ref {
		return nil, fmt.Errorf("%w: a subprocess pane exists only for the backend that opened it", backend.ErrGone)
	}
	return s.newPane(true), nil
}

// List returns the panes that have not been destroyed, in order of name.
func (b *Backend) List(ctx context.Context) ([]backend.Ref, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.usable(ctx); err != nil {
		return nil, fmt.Errorf("list panes: %w", err)
	}
	var refs []backend.Ref
	for _, name := range slices.Sorted(maps.Keys(b.sessions)) {
		refs = append(refs, b.sessions[name].ref)
	}
	return refs, nil
}

// Reap ends every process that carries marker, whoever started it. On macOS it finds none.
func (b *Backend) Reap(ctx context.Context, marker string) error {
	if err := b.scanner.Reap(ctx, marker, b.opts.Grace); err != nil {
		return fmt.Errorf("reap: %w", err)
	}
	return nil
}

// Close destroys all the panes at once, and releases their handles.
func (b *Backend) Close() error { return b.close() }

func (b *Backend) destroyAll() error {
	b.mu.Lock()
	b.closed = true
	sessions := slices.Collect(maps.Values(b.sessions))
	for _, s := range sessions {
		s.handles.Close()
	}
	b.mu.Unlock()

	errs := make([]error, len(sessions))
	var all sync.WaitGroup
	for i, s := range sessions {
		all.Go(func() {
			if err := s.destroy(context.Background()); err != nil {
				errs[i] = fmt.Errorf("destroy pane %q: %w", s.ref.Name, err)
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

func (b *Backend) usable(ctx context.Context) error {
	if b.closed {
		return fmt.Errorf("%w: the backend is closed", backend.ErrDetached)
	}
	return ctx.Err()
}

func (b *Backend) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}
