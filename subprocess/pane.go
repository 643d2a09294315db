package subprocess

import (
	"cmp"
	"context"
	"fmt"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// A pane is one handle on a session.
type pane struct {
	*stream.View
	session    *session
	reattached bool
}

var _ backend.ProcessLister = (*pane)(nil)

func (s *session) newPane(reattached bool) *pane {
	p := &pane{View: s.stream.View(), session: s, reattached: reattached}
	s.handles.Add(p, p.View)
	return p
}

func (p *pane) Ref() backend.Ref { return p.session.ref }

func (p *pane) Info(context.Context) (backend.Info, error) {
	if err := p.Err(); err != nil {
		return backend.Info{}, p.failed("describe", err)
	}
	s := p.session
	s.sizing.Lock()
	defer s.sizing.Unlock()
	return backend.Info{PID: s.proc.PID, Size: s.size, Reattached: p.reattached, Inspector: proctree.Inspector(s.proc.PID)}, nil
}

func (p *pane) Processes(ctx context.Context) (started []backend.Process, err error) {
	s := p.session
	err = p.Do(ctx, func(ctx context.Context) error {
		started, err = s.backend.scanner.Descendants(ctx, s.proc.Tree(), s.proc.PID)
		return err
	})
	return started, p.failed("list the processes of", err)
}

func (p *pane) Resize(ctx context.Context, size screen.Size) error {
	return p.failed("resize", p.Do(ctx, func(ctx context.Context) error {
		if err := cmp.Or(execspec.CheckSize(size), ctx.Err()); err != nil {
			return err
		}
		return p.session.resize(size)
	}))
}

func (p *pane) Liveness(ctx context.Context) backend.Liveness {
	if p.Err() == nil && !p.session.hasExited() {
		return backend.Liveness{State: backend.Alive}
	}
	// A caller who learns of the exit will want the last screen, so we wait for it. That takes a
	// moment at most.
	exit, err := p.Wait(context.WithoutCancel(ctx))
	if err != nil {
		return backend.Liveness{Err: err}
	}
	return backend.Liveness{State: backend.Dead, Exit: exit}
}

func (p *pane) Wait(ctx context.Context) (backend.Exit, error) {
	exit := backend.ExitUnknown
	err := p.Do(ctx, func(ctx context.Context) error {
		select {
		case <-p.session.ended:
			exit, _ = p.session.proc.Exit()
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return exit, p.failed("wait for", err)
}

func (p *pane) Detach() error {
	p.session.handles.Remove(p)
	return p.View.Detach()
}

func (p *pane) Destroy(ctx context.Context) error {
	// A detached handle cannot destroy a program, unless its destruction has begun already.
	if err := p.Err(); err != nil && !p.session.destroyRequested.Load() {
		return p.failed("destroy", err)
	}
	if err := p.session.destroy(ctx); err != nil {
		return p.failed("destroy", err)
	}
	return p.Detach()
}

// failed adds to a non-nil err what was tried.
func (p *pane) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s pane %q: %w", verb, p.session.ref.Name, err)
}
