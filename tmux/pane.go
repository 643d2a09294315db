package tmux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/internal/control"
)

// A pane is one handle on a feed.
type pane struct {
	*stream.View
	b      *Backend
	f      *feed
	server *server
	// adopted is set if the pane was adopted.
	adopted    *adoptedProgram
	reattached bool
	destroyed  atomic.Bool
}

var _ backend.ProcessLister = (*pane)(nil)

// register counts a new handle, in the backend and in its feed. It needs b.mu.
func (b *Backend) register(p *pane) {
	b.handles.Add(p, p.View)
	p.f.handles++
}

func (p *pane) Detach() error {
	_ = p.View.Detach()
	b, f := p.b, p.f
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.handles.Remove(p) {
		return nil
	}
	f.handles--
	if f.handles == 0 {
		b.disconnected = slices.DeleteFunc(b.disconnected, func(other *feed) bool { return other == f })
		if f.controlSession != nil {
			f.controlSession.remove(f)
		}
	}
	return nil
}

func (p *pane) Ref() backend.Ref {
	if p.adopted != nil {
		return backend.Ref{Address: p.f.ref.Address, Instance: p.adopted.instance(p.f.server), Pane: p.f.ref.Pane, Adopted: true}
	}
	return p.f.ref
}

func (p *pane) Info(context.Context) (backend.Info, error) {
	f := p.f
	if err := p.Err(); err != nil {
		return backend.Info{}, err
	}
	if cause := context.Cause(f.life); errors.Is(cause, backend.ErrLost) {
		return backend.Info{}, cause
	}
	info := backend.Info{PID: f.identify().PID, Reattached: p.reattached}
	// -E leaves the session's environment alone.
	attach := []string{p.server.binary, "-S", p.server.socket, "attach-session", "-E"}
	switch {
	case p.adopted != nil:
		info.PID = p.adopted.leader.PID
	case f.tag.Session != "":
		info.Watch = append(attach, "-t", f.tag.Session)
	default:
		// Naming the pane would move the person's focus.
		info.Watch = append(attach, "-f", "ignore-size", "-t", f.tag.Home)
	}
	info.Inspector = proctree.Inspector(info.PID)
	f.mu.Lock()
	defer f.mu.Unlock()
	info.Size = f.size
	return info, nil
}

// Processes does not need the server.
func (p *pane) Processes(ctx context.Context) (started []backend.Process, err error) {
	err = p.Do(ctx, func(ctx context.Context) error {
		program := p.f.identify()
		if p.adopted != nil {
			program = p.adopted.leader
		}
		if program.PID == 0 {
			return nil // The program has yet to start.
		}
		started, err = p.b.processes.Descendants(ctx, program.Tree(p.f.tag.Marker), p.f.first.PID)
		return err
	})
	return started, err
}

// withControlSession runs call on the connection to the pane's own server, and never another's.
func (p *pane) withControlSession(ctx context.Context, call func(*controlSession) error) error {
	err := p.b.withControlSession(ctx, joinOnly, func(cs *controlSession) error {
		if cs.instance != p.f.server {
			return errNoServer
		}
		return call(cs)
	})
	if errors.Is(err, errNoServer) {
		return fmt.Errorf("%w: %w at %s", backend.ErrLost, err, p.server.socket)
	}
	return err
}

// refresh brings the feed up to date with tmux.
func (p *pane) refresh(ctx context.Context) error {
	return p.withControlSession(ctx, func(cs *controlSession) error {
		checked := make(chan error, 1)
		cs.check(p.f, func(err error) { checked <- err })
		select {
		case err := <-checked:
			if control.Missing(err) {
				return nil
			}
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// endCause returns why the program can take no more calls, or nil.
func (p *pane) endCause() error {
	if cause := context.Cause(p.f.life); cause != nil {
		return cause
	}
	if p.adopted != nil {
		return p.adopted.checkRunning()
	}
	return nil
}

func (p *pane) exit() backend.Exit {
	p.f.mu.Lock()
	defer p.f.mu.Unlock()
	if p.f.life.Err() == nil || p.adopted != nil && p.adopted.leader.PID != p.adopted.first {
		return backend.ExitUnknown
	}
	return p.f.exit
}

func (p *pane) Liveness(ctx context.Context) backend.Liveness {
	err := p.Do(ctx, func(ctx context.Context) error {
		if cause := context.Cause(p.f.life); cause != nil {
			return cause
		}
		ctx, cancel := p.b.bounded(ctx, 2*p.b.opts.heartbeat())
		defer cancel()
		if err := p.refresh(ctx); err != nil {
			return err
		}
		return p.endCause()
	})
	switch {
	case err == nil:
		return backend.Liveness{State: backend.Alive}
	case errors.Is(err, backend.ErrExited):
		return backend.Liveness{State: backend.Dead, Exit: p.exit()}
	}
	return backend.Liveness{Err: err}
}

func (p *pane) Wait(ctx context.Context) (backend.Exit, error) {
	err := p.Do(ctx, func(ctx context.Context) error {
		if p.adopted != nil {
			return p.awaitAdoptedProgram(ctx)
		}
		if err := p.endCause(); err != nil {
			return err
		}
		select {
		case <-p.f.life.Done():
			return context.Cause(p.f.life)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if errors.Is(err, backend.ErrExited) {
		return p.exit(), nil
	}
	return backend.ExitUnknown, err
}

func (p *pane) Resize(ctx context.Context, size screen.Size) error {
	err := p.Do(ctx, func(ctx context.Context) error {
		if p.adopted != nil {
			return fmt.Errorf("%w: the pane is a person's", errors.ErrUnsupported)
		}
		if err := execspec.CheckSize(size); err != nil {
			return err
		}
		if err := p.endCause(); err != nil {
			return err
		}
		command := "resize-window"
		if p.f.tag.Caller != "" {
			command = "resize-pane"
		}
		script := new(control.Script).Add(command, "-t", p.f.ref.Pane, "-x", strconv.Itoa(size.Cols), "-y", strconv.Itoa(size.Rows))
		// What the program draws for the new size may overtake the answer.
		p.f.startBuffering()
		defer p.f.stopBuffering()
		err := p.withControlSession(ctx, func(cs *controlSession) error {
			_, err := cs.conn.Do(ctx, script)
			return err
		})
		if err != nil {
			return err
		}
		return p.refresh(ctx)
	})
	if err != nil {
		return fmt.Errorf("resize tmux pane %s: %w", p.f.ref.Pane, err)
	}
	return nil
}
