package herdr

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// A location is a pane as one run of the server last described it.
type location struct {
	client
	pane paneInfo
}

// A program is what differs between a pane that we launched and one that we adopted.
type program interface {
	// locate finds the pane afresh.
	locate(ctx context.Context) (location, error)
	// pids returns the process that herdr started, and the program itself.
	pids() (leader, program int)
	// tree returns the program and all that it has started.
	tree() proctree.Tree
	// exit says whether the program has ended.
	exit(ctx context.Context, at location) (exit backend.Exit, ended bool, err error)
	// awaitExit blocks until the program may have ended. Only exit says whether it has.
	awaitExit(ctx context.Context)
	// drawn says whether herdr has drawn all the output of a program that has ended.
	drawn(pane paneInfo) bool
	destroy(ctx context.Context) error
}

// A pane is one handle. A watcher keeps its stream up to date.
type pane struct {
	*stream.View
	b          *Backend
	ref        backend.Ref
	program    program
	reattached bool
	// typing is held while input is on its way. Handles on one pane share it.
	typing await.Mutex

	// done is closed when the watcher has left, with status and cause set.
	done   chan struct{}
	status backend.Exit
	cause  error // nil if the program exited

	mu        sync.Mutex
	at        location
	newStatus await.Change // of herdr's agent status
	destroyed bool
}

var _ interface {
	backend.Pane
	backend.AgentWatcher
	backend.ProcessLister
} = (*pane)(nil)

func (p *pane) Ref() backend.Ref { return p.ref }

func (p *pane) location() location {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}

// probe asks herdr for the pane, and follows it to a new id or a new server. If
// the pane went with its server, the error matches both ErrGone and ErrLost.
func (p *pane) probe(ctx context.Context) (location, error) { return p.probeBy(ctx, getAlone) }

// A getter fetches a pane's present record.
type getter func(ctx context.Context, at location) (paneInfo, error)

func getAlone(ctx context.Context, at location) (paneInfo, error) {
	return at.client.pane(ctx, at.pane.ID)
}

func (p *pane) probeBy(ctx context.Context, get getter) (location, error) {
	last := p.location()
	at := last
	var err error
	at.pane, err = get(ctx, last)
	if notUp(err) || errors.Is(err, backend.ErrGone) || (err == nil && at.pane.Terminal != last.pane.Terminal) {
		at, err = p.program.locate(ctx)
		if errors.Is(err, backend.ErrGone) && !errors.Is(err, backend.ErrLost) && identifySocket(last.socket) != last.run {
			err = lost(fmt.Errorf("%w: %w", errRestarted, err))
		}
	}
	if err != nil {
		return last, err
	}
	p.setLocation(at)
	return at, nil
}

func (p *pane) setLocation(at location) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at.pane.agentStatus() != p.at.pane.agentStatus() {
		p.newStatus.Announce()
	}
	p.at = at
}

// forgetAgentStatus clears the agent's status, which would go stale while herdr cannot be asked.
func (p *pane) forgetAgentStatus() {
	at := p.location()
	at.pane.Status = ""
	p.setLocation(at)
}

func (p *pane) finished() bool { return await.Closed(p.done) }

func (p *pane) Info(ctx context.Context) (backend.Info, error) {
	snapshot, err := p.Snapshot(ctx)
	if err != nil {
		return backend.Info{}, err
	}
	leader, pid := p.program.pids()
	info := backend.Info{
		PID: pid, Size: snapshot.Size, Repaints: true, Reattached: p.reattached, Inspector: proctree.Inspector(pid),
		Watch: []string{"env", socketVar + "=" + p.b.opts.Socket, p.b.opts.Binary, "terminal", "attach", p.location().pane.Terminal},
	}
	if !p.finished() {
		// A person's resize may not have reached the snapshot yet.
		if size, err := terminalSize(leader); err == nil {
			info.Size = size
		}
	}
	return info, nil
}

// Processes does not need the server.
func (p *pane) Processes(ctx context.Context) (started []backend.Process, err error) {
	err = p.Do(ctx, func(ctx context.Context) error {
		leader, _ := p.program.pids()
		started, err = p.b.processes.Descendants(ctx, p.program.tree(), leader)
		return err
	})
	return started, err
}

func (p *pane) Resize(context.Context, screen.Size) error {
	return fmt.Errorf("%w: herdr sets the size of its panes", errors.ErrUnsupported)
}

func (p *pane) Liveness(ctx context.Context) backend.Liveness {
	life := backend.Liveness{State: backend.Alive}
	err := p.Do(ctx, func(ctx context.Context) error {
		if p.finished() && p.cause == nil {
			life = backend.Liveness{State: backend.Dead, Exit: p.status}
			return nil
		}
		at, err := p.probe(ctx)
		if unlessGone(err) != nil && p.ref.Adopted {
			return err // Only the server knows of an adopted program.
		}
		exit, ended, exitErr := p.program.exit(ctx, at)
		switch {
		case ended:
			life = backend.Liveness{State: backend.Dead, Exit: exit}
		case closed(err):
			life = backend.Liveness{State: backend.Dead, Exit: backend.ExitUnknown}
		case err != nil:
			return err
		default:
			return exitErr
		}
		return nil
	})
	if err != nil {
		return backend.Liveness{Err: err}
	}
	return life
}

func (p *pane) Wait(ctx context.Context) (backend.Exit, error) {
	err := p.Do(ctx, func(ctx context.Context) error {
		select {
		case <-p.done:
			return p.cause
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return backend.ExitUnknown, err
	}
	return p.status, nil
}

// AgentStatus takes herdr's view from the watcher's polls. A subscription would be no better, as
// the server would serve it by polling ten times a second.
func (p *pane) AgentStatus(ctx context.Context, last backend.AgentStatus) (backend.AgentStatus, error) {
	status := last
	err := p.Do(ctx, func(ctx context.Context) error {
		for !p.finished() {
			p.mu.Lock()
			changed := p.newStatus.Next()
			status = p.at.pane.agentStatus()
			p.mu.Unlock()
			if status != last {
				return nil
			}
			select {
			case <-changed:
			case <-p.done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return p.ended()
	})
	return status, err
}

// ended says why a finished pane can do no more.
func (p *pane) ended() error {
	if p.cause != nil {
		return p.cause
	}
	return fmt.Errorf("%w with %v", backend.ErrExited, p.status)
}

func (p *pane) Detach() error {
	_ = p.View.Detach()
	<-p.done
	p.b.handles.Remove(p)
	return nil
}

func (p *pane) Destroy(ctx context.Context) error {
	err := p.Err()
	if err == nil {
		err = p.b.do(ctx, p.program.destroy)
	}
	p.mu.Lock()
	p.destroyed = p.destroyed || err == nil
	destroyed := p.destroyed
	p.mu.Unlock()
	if !destroyed {
		return fmt.Errorf("destroy the herdr pane %s: %w", p.ref.Pane, err)
	}
	return p.Detach()
}
