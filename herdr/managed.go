package herdr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
)

// managed is a program that runs under our launcher.
type managed struct {
	record
	b      *Backend
	slot   slot
	launch *launcher.Launcher
}

func (b *Backend) manage(s slot, r record) (*managed, error) {
	l, err := launcher.Open(s.path(r.Launch))
	if errors.Is(err, fs.ErrNotExist) {
		l, err = launcher.WithoutFiles(s.path(r.Launch)), nil
	}
	return &managed{r, b, s, l}, err
}

// Attach returns the pane that ref names, whose address must match this backend's.
func (b *Backend) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	if b.delegates.Takes(ref) {
		return b.delegates.Attach(ctx, ref)
	}
	return b.makeHandle(ctx, func(ctx context.Context) (*pane, error) {
		if ref.Address != b.Address() || ref.Instance == "" {
			return nil, fmt.Errorf("%w: %+v is no pane of %+v; make a backend from its address", backend.ErrInvalid, ref, b.Address())
		}
		prog, err := b.programOf(ctx, ref)
		var at location
		if err == nil {
			at, err = prog.locate(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("attach to the herdr pane %q: %w", ref.Pane, err)
		}
		return b.watch(ctx, ref, prog, at, true)
	})
}

func (b *Backend) programOf(ctx context.Context, ref backend.Ref) (program, error) {
	if ref.Adopted {
		return b.parseAdopted(ref.Instance)
	}
	s, err := b.store()
	if err != nil {
		return nil, err
	}
	r, err := s.slot(ref.Name).load()
	if errors.Is(err, backend.ErrGone) {
		return b.rebuildForRef(ctx, s.slot(ref.Name), ref)
	}
	if err != nil {
		return nil, err
	}
	if b.ref(r) != ref {
		return nil, fmt.Errorf("%w: another has its name now", backend.ErrGone)
	}
	return b.manage(s.slot(ref.Name), r)
}

// locate finds r's pane. Its error matches [backend.ErrGone] only if the launcher
// has gone too: a socket can be missing or another server's while the pane lives.
func (b *Backend) locate(ctx context.Context, r record) (location, error) {
	c := b.connect()
	at, err := c.find(ctx, r.Terminal)
	if errors.Is(err, backend.ErrGone) {
		// A live handoff keeps the process and gives it a new terminal id.
		if running, _ := r.Launcher.Running(); running || r.halfMade() {
			at, err = c.findCommand(ctx, r.Argv)
		}
	}
	if !errors.Is(err, backend.ErrGone) && !errors.Is(err, errNoServer) {
		return at, err
	}
	live, unconfirmed := launcher.Running(func(dir string) bool { return filepath.Base(dir) == r.Launch })
	if unconfirmed == nil {
		unconfirmed = launcher.ConfirmGone(ctx, live, c.socket)
	}
	if unconfirmed != nil {
		return at, unconfirmed
	}
	if errors.Is(err, errNoServer) {
		err = fmt.Errorf("%w: %w", backend.ErrGone, err)
	}
	return at, err
}

// find returns the pane that holds a terminal, wherever it has been moved.
func (c client) find(ctx context.Context, terminal string) (location, error) {
	panes, err := c.panes(ctx)
	if err != nil {
		return location{}, err
	}
	i := slices.IndexFunc(panes, func(p paneInfo) bool { return p.Terminal == terminal })
	if i < 0 {
		return location{}, backend.ErrGone
	}
	return location{c, panes[i]}, nil
}

// findCommand returns the pane that was started with argv. A shell that herdr
// restored in its place has no command.
func (c client) findCommand(ctx context.Context, argv []string) (location, error) {
	panes, err := c.panes(ctx)
	if err != nil {
		return location{}, err
	}
	for _, pane := range panes {
		tab, err := c.tree(ctx, pane.Tab)
		if unlessGone(err) != nil {
			return location{}, err
		}
		if slices.ContainsFunc(tab.Root.panes(), func(n *node) bool {
			return n.Pane == pane.ID && len(argv) > 0 && slices.Equal(n.Command, argv)
		}) {
			return location{c, pane}, nil
		}
	}
	return location{}, backend.ErrGone
}

func (m *managed) locate(ctx context.Context) (location, error) { return m.b.locate(ctx, m.record) }

func (m *managed) pids() (leader, program int) { return m.Launcher.PID, m.Program.PID }

func (m *managed) exit(context.Context, location) (backend.Exit, bool, error) {
	exit, ended, err := m.launch.Exit()
	removed := errors.Is(err, fs.ErrNotExist)
	if ended || err != nil && !removed {
		return exit, ended, err
	}
	if running, err := m.Program.Running(); running || err != nil {
		return 0, false, err
	}
	// The disk may be full, or a cleaner of /tmp may have removed the files.
	if exit, ended := (launcher.Live{Process: m.Launcher}).Exit(); ended {
		return exit, true, nil
	}
	// With the launcher gone too, another handle has destroyed the pane.
	running, err := m.Launcher.Running()
	return backend.ExitUnknown, removed && !running && err == nil, err
}

func (m *managed) awaitExit(ctx context.Context) {
	if _, err := m.launch.WaitExit(ctx); errors.Is(err, fs.ErrNotExist) && m.Program.PID != 0 {
		_ = m.Program.Wait(ctx)
	}
}

// drawn reports whether herdr has drawn the program's last output. To find out, it writes an OSC 7
// working directory to the terminal. Once herdr shows that directory in the pane's record, it has
// drawn everything before it.
func (m *managed) drawn(pane paneInfo) bool {
	if filepath.Base(pane.Cwd) == m.Launch {
		return true
	}
	dir := url.URL{Scheme: "file", Path: m.slot.path(m.Launch)}
	_ = writeTerminal(m.Launcher.PID, "\x1b]7;"+dir.String()+"\x1b\\") // The next poll tries again.
	return false
}

func (m *managed) destroy(ctx context.Context) error {
	unlock, err := m.lockSlot(ctx)
	if err != nil {
		// The pane stays, but the program must not.
		return errors.Join(err, m.b.processes.End(ctx, m.tree(), m.b.opts.Grace))
	}
	defer unlock()
	r, err := m.slot.load()
	if err != nil {
		if running, _ := m.Launcher.Running(); !running {
			return m.b.processes.End(ctx, m.tree(), m.b.opts.Grace)
		}
		r = m.record // The record has been removed or damaged under a live pane.
	}
	if r.Launch != m.Launch {
		return nil // Another pane has the name now.
	}
	return m.b.discard(ctx, m.slot, r)
}

func (m *managed) lockSlot(ctx context.Context) (unlock func(), err error) {
	if _, err := m.b.store(); err != nil {
		return nil, err
	}
	return m.slot.lock(ctx)
}
