package tmux

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/tmux/internal/control"
)

// Attach returns the pane that ref names, with the screen that tmux has for it.
// Its earlier output is Missed, and before tmux 3.7 its paste mode is unknown.
func (b *Backend) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	if b.delegates.Takes(ref) {
		return b.delegates.Attach(ctx, ref)
	}
	if ref.Address != b.Address() || !paneID.MatchString(ref.Pane) {
		return nil, fmt.Errorf("%w: %+v names no pane at %+v; attach with a backend made from its own address",
			backend.ErrInvalid, ref, b.Address())
	}
	answered := 0
	p, err := b.handle(ctx, "attach to", ref.Pane, func(cs *controlSession) (*pane, error) {
		answered = serverPID(cs.instance)
		return cs.attach(ctx, ref)
	})
	if errors.Is(err, backend.ErrGone) {
		if unconfirmed := b.confirmGone(ctx, ref, answered); unconfirmed != nil {
			return nil, fmt.Errorf("attach to tmux pane %s: %w", ref.Pane, unconfirmed)
		}
	}
	return p, err
}

// handle calls get on the running server, and never starts one. With no server, its error matches
// [backend.ErrGone].
func (b *Backend) handle(ctx context.Context, verb, id string, get func(*controlSession) (*pane, error)) (backend.Pane, error) {
	var p *pane
	err := b.withControlSession(ctx, joinOnly, func(cs *controlSession) (err error) {
		p, err = get(cs)
		return err
	})
	if errors.Is(err, errNoServer) {
		err = fmt.Errorf("%w: %w", backend.ErrGone, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s tmux pane %s: %w", verb, id, err)
	}
	return p, nil
}

func (cs *controlSession) describe(ctx context.Context, pane string) (description, error) {
	d, err := described(cs.conn.Query(ctx, describe(pane)))
	if control.Missing(err) {
		err = backend.ErrGone
	}
	return d, err
}

func (cs *controlSession) attach(ctx context.Context, ref backend.Ref) (*pane, error) {
	d, err := cs.describe(ctx, ref.Pane)
	if err != nil {
		return nil, err
	}
	var program *adoptedProgram
	same := d.tag.Owner == digest(cs.b.opts.Owner) && d.tag.Instance == ref.Instance
	if ref.Adopted {
		program, same = parseAdoptedProgram(ref.Instance, cs.instance, d.pid)
	}
	if !same {
		return nil, fmt.Errorf("%w: another pane has its id", backend.ErrGone)
	}
	return cs.handleOn(ctx, d, program)
}

// handleOn returns a new handle. It shares the pane's feed if this process has one already.
func (cs *controlSession) handleOn(ctx context.Context, d description, program *adoptedProgram) (*pane, error) {
	f, err := cs.b.newFeed(cs, d.tag, d.size)
	if err != nil {
		return nil, err
	}
	f.ref.Pane, f.ref.Adopted = d.pane, d.tag.Instance == ""
	if f.first, err = d.firstProcess(); err != nil {
		return nil, err
	}
	f.tty, f.skipping = d.tty, true
	if !f.ref.Adopted {
		if err := f.findLaunch(filepath.Join(cs.files, d.tag.Instance)); err != nil {
			return nil, err
		}
	}

	cs.b.mu.Lock()
	shared := cs.feeds[d.pane]
	if shared != nil {
		f = shared
	}
	p := &pane{View: f.stream.View(), b: cs.b, f: f, server: cs.server, adopted: program, reattached: true}
	cs.b.register(p)
	if shared == nil {
		cs.place(f, d.window)
		if !f.ref.Adopted && f.launch == nil {
			cs.b.spawn(func() { cs.b.followWithoutFiles(f) })
		}
	}
	cs.b.mu.Unlock()
	if shared == nil {
		cs.resync(f)
	}

	err = p.Do(ctx, func(ctx context.Context) error { return f.awaitScreen(ctx) })
	if err != nil {
		return nil, errors.Join(err, p.Detach())
	}
	f.identify()
	return p, nil
}

// findLaunch opens the launch files of a new feed. Without them it finds the program as its launcher's job.
func (f *feed) findLaunch(dir string) (err error) {
	if l, err := launcher.Open(dir); err == nil {
		f.launchedBy(l)
		return nil
	}
	if f.first.PID != 0 {
		f.program, err = launcher.Live{Process: f.first}.Program()
	}
	return err
}

// awaitScreen blocks until the feed holds the pane's screen, or has ended.
func (f *feed) awaitScreen(ctx context.Context) error {
	select {
	case <-f.drawn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-f.life.Done():
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch cause := context.Cause(f.life); {
	case errors.Is(cause, backend.ErrLost):
		return cause
	case f.gone:
		return backend.ErrGone
	}
	return nil
}
