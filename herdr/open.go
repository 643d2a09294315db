package herdr

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

// Open starts spec's program in a workspace of its own or beside the caller, or
// returns the live pane of that name. It starts a headless server if none listens.
// Beside fails with [errors.ErrUnsupported] if this process is in no pane of the server.
func (b *Backend) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	return b.makeHandle(ctx, func(ctx context.Context) (*pane, error) {
		m, at, reattached, err := b.open(ctx, spec)
		if err != nil {
			return nil, fmt.Errorf("open the pane %q: %w", spec.Name, err)
		}
		if !reattached {
			// Giving up now would leave the caller a running program and no handle on it.
			ctx = context.WithoutCancel(ctx)
		}
		return b.watch(ctx, b.ref(m.record), m, at, reattached)
	})
}

func (b *Backend) open(ctx context.Context, spec backend.Spec) (m *managed, at location, reattached bool, err error) {
	cmd, err := execspec.Resolve(spec)
	if err != nil {
		return nil, at, false, err
	}
	binary, err := b.binary()
	if err != nil {
		return nil, at, false, err
	}
	s, err := b.store()
	if err != nil {
		return nil, at, false, err
	}
	b.sweeping.Do(func() { launcher.Sweep(s.dir, "*/*") })
	slot := s.slot(spec.Name)
	unlock, err := slot.lock(ctx)
	if err != nil {
		return nil, at, false, err
	}
	defer unlock()

	m, at, err = b.repair(ctx, slot)
	if errors.Is(err, backend.ErrGone) {
		m, at, err = b.rebuild(ctx, slot, spec.Name)
	}
	if err == nil {
		if _, ended, err := m.exit(ctx, at); err != nil || !ended {
			return m, at, true, err
		}
		err = b.discard(ctx, slot, m.record)
	}
	if err := unlessGone(err); err != nil {
		return nil, at, false, err
	}

	var caller paneInfo
	c := b.connect()
	if spec.Placement == backend.Beside {
		caller, err = c.caller(ctx, b.opts.Caller)
	} else {
		c, err = b.server(ctx, s, binary)
	}
	if err != nil {
		return nil, at, false, err
	}
	// herdr may still carry out a request that we have given up. So from here on, ctx cancels nothing,
	// and each request ends only at its own timeout.
	m, at, err = b.create(context.WithoutCancel(ctx), c, slot, spec, cmd, caller)
	return m, at, false, err
}

// create makes a pane in an empty slot. If caller is set, the pane goes beside it.
func (b *Backend) create(ctx context.Context, c client, s slot, spec backend.Spec, cmd execspec.Command, caller paneInfo) (*managed, location, error) {
	if spec.Kind != "" {
		// herdr's sidebar takes the agent's kind from this if the process's name does not give it.
		cmd = cmd.WithDefaults("HERDR_AGENT=" + spec.Kind)
	}
	// herdr keeps control characters in labels.
	r := record{Name: spec.Name, Label: layout.Plain(cmp.Or(spec.Label, spec.Name)), Marker: cmd.Marker, Launch: rand.Text(), Caller: caller.Terminal}
	if err := statefile.MkdirAll(s.path()); err != nil {
		return nil, location{}, err
	}
	l, err := launcher.Prepare(s.path(r.Launch), cmd, launcher.Options{Linger: b.opts.Linger, PaneVars: []string{
		"HERDR_ENV", socketVar, sessionVar, binaryVar, "HERDR_WORKSPACE_ID", "HERDR_TAB_ID", paneVar,
	}})
	if err == nil {
		defer l.Release()
		r.Argv = l.Argv()
		err = s.save(r)
	}
	if err != nil {
		return nil, location{}, errors.Join(err, s.clear())
	}

	root := params{"type": "pane", "cwd": cmd.Dir, "command": r.Argv, "label": layout.Plain(spec.Label)}
	var id string
	if caller.ID != "" {
		id, err = b.startBeside(ctx, c, s.store, caller, r.Label, root)
	} else {
		id, err = c.startApart(ctx, s.placeholder(), cmd.Dir, root)
	}
	at := location{client: c}
	if err == nil {
		at.pane, err = c.pane(ctx, id)
	}
	if err == nil {
		var m *managed
		if m, err = b.finish(ctx, s, r, at); err == nil {
			return m, at, nil
		}
	}
	return nil, at, errors.Join(err, b.discard(ctx, s, r))
}

// startApart makes a workspace, which always comes with a shell, and replaces that
// shell's tab. Nothing is typed into it.
func (c client) startApart(ctx context.Context, label, dir string, root params) (pane string, err error) {
	shell, err := call[paneInfo](ctx, c, "workspace.create", params{"label": label, "cwd": dir, "focus": false}, "workspace_created", "root_pane")
	if err := cmp.Or(err, c.checkIDs("workspace.create", shell)); err != nil {
		return "", err
	}
	return c.apply(ctx, params{"tab_id": shell.Tab, "root": root, "focus": false})
}

// apply starts an argv in a new tab.
func (c client) apply(ctx context.Context, p params) (pane string, err error) {
	tab, err := call[tabTree](ctx, c, "layout.apply", p, "layout_apply", "layout")
	return tab.Root.Pane, err
}

// finish completes the record of a pane that runs its launcher. It can be repeated.
func (b *Backend) finish(ctx context.Context, s slot, r record, at location) (*managed, error) {
	m, err := b.manage(s, r)
	if err != nil {
		return nil, err
	}
	if r.Caller == "" {
		rename := params{"workspace_id": at.pane.Workspace, "label": r.Label}
		if err := at.command(ctx, "workspace.rename", rename, "workspace_info"); err != nil {
			return nil, err
		}
	}
	if m.Launcher, err = at.leader(ctx); err != nil {
		return nil, err
	}
	if m.Program, err = b.awaitProgram(ctx, m); err != nil {
		return nil, err
	}
	m.Pane, m.Terminal = at.pane.ID, at.pane.Terminal
	return m, s.save(m.record)
}

// awaitProgram leaves Start zero if the program has ended: its pid may be another's by now.
func (b *Backend) awaitProgram(ctx context.Context, m *managed) (proctree.Process, error) {
	ctx, cancel := await.WithTimeout(ctx, b.opts.LostAfter)
	defer cancel()
	pid, err := m.launch.WaitPID(ctx)
	switch {
	case errors.Is(err, backend.ErrExited):
		return proctree.Process{}, nil
	case errors.Is(err, fs.ErrNotExist):
		return launcher.Live{Process: m.Launcher}.Program()
	case err != nil:
		return proctree.Process{}, fmt.Errorf("wait for the launcher: %w", err)
	}
	program, err := proctree.Identify(pid)
	if _, ended, _ := m.launch.Exit(); ended || errors.Is(err, os.ErrProcessDone) {
		return proctree.Process{PID: pid}, nil
	}
	return program, err
}
