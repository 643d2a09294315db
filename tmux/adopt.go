package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
)

// Adopt returns a handle on a person's pane, named by an id such as "%3". It changes
// no size, environment or option of theirs, and does not keep the pane alive.
//
// The pane's program is the one in its foreground now. Once that has quit to a shell
// it counts as exited, with an unknown status, and input is refused; the screen and
// the output go on for as long as the pane does. Input is refused too while the
// program is suspended, or if it would reach synchronised panes. A pane that is at a
// shell's prompt has no program, and counts as exited from the start.
func (b *Backend) Adopt(ctx context.Context, target string) (backend.Pane, error) {
	if !paneID.MatchString(target) {
		return nil, fmt.Errorf("%w: %q is not a tmux pane id such as %%3; tmux list-panes -a shows them", backend.ErrInvalid, target)
	}
	return b.handle(ctx, "adopt", target, func(h *hub) (*pane, error) {
		d, err := h.describe(ctx, target)
		if err != nil {
			return nil, err
		}
		seen := &occupant{first: d.pid, leader: proctree.Process{PID: d.pid}}
		if !d.dead {
			if err := seen.look(); err != nil {
				return nil, fmt.Errorf("find its foreground program: %w", err)
			}
		}
		return h.handleOn(ctx, d, seen)
	})
}

// An occupant is the program that had an adopted pane's terminal at adoption.
type occupant struct {
	// first is the pane's first process, and leader leads the foreground group.
	// leader is zero if the pane was at a shell's prompt.
	first  int
	leader proctree.Process
}

// inFront returns the leader of the foreground group, or its oldest member once the
// head of a pipeline has exited. A group with none gives a zero sighting.
func (o *occupant) inFront() (pid int, front proctree.Sighting, err error) {
	first, err := proctree.Sight(o.first)
	if err != nil || first.Foreground <= 0 || first.Foreground == o.first {
		return o.first, first, err
	}
	if pid, err = proctree.Eldest(first.Foreground); err == nil {
		front, err = proctree.Sight(pid)
	}
	if errors.Is(err, os.ErrProcessDone) {
		return o.first, proctree.Sighting{}, nil
	}
	return pid, front, err
}

// isShell reports whether a process would run our input as commands. A first process
// that is a shell counts even before it prompts, as it reads the input later.
func (o *occupant) isShell(pid int, seen proctree.Sighting) bool {
	return seen.Prompts() || pid == o.first && proctree.ReadsCommands(seen.Name, seen.Argv)
}

func (o *occupant) look() error {
	pid, front, err := o.inFront()
	if err != nil || o.isShell(pid, front) {
		o.leader = proctree.Process{}
		return err
	}
	o.leader, err = proctree.Identify(pid)
	return err
}

// instance carries the occupant, so that a later Attach does not take a shell for it.
func (o *occupant) instance(server string) string {
	return fmt.Sprintf("%s/%d/%d/%d", server, o.first, o.leader.PID, o.leader.Start)
}

func parseOccupant(instance, server string, first int) (o *occupant, same bool) {
	o = new(occupant)
	theirs, rest, _ := strings.Cut(instance, "/")
	_, err := fmt.Sscanf(rest, "%d/%d/%d", &o.first, &o.leader.PID, &o.leader.Start)
	return o, err == nil && o.first == first && theirs == server
}

var errQuit = fmt.Errorf("%w: the adopted program has quit, or the pane was at a shell's prompt", backend.ErrExited)

// quit returns nil while the occupant runs, even if suspended.
func (o *occupant) quit() error {
	running, err := o.leader.Running()
	if err != nil {
		return err
	}
	if !running || proctree.EndedInShell(o.leader.PID) {
		return errQuit
	}
	return nil
}

var (
	errShellInFront = errors.New("a shell has the terminal and would run the input; bring the adopted program back with fg")
	errOtherInFront = errors.New("another program has the terminal and would get the input; bring the adopted program back with fg")
)

func (o *occupant) hasTerminal() error {
	pid, front, err := o.inFront()
	switch {
	case err != nil:
		return err
	case o.isShell(pid, front):
		return errShellInFront
	case pid != o.leader.PID:
		return errOtherInFront
	}
	return nil
}

// awaitOccupant returns why the occupant is over. No event says that a wrapper has
// turned into a shell, so it also looks once a beat.
func (p *pane) awaitOccupant(ctx context.Context) error {
	for p.over() == nil {
		waiting, cancel := context.WithTimeout(ctx, p.b.opts.beat())
		unhook := context.AfterFunc(p.f.life, cancel)
		err := p.occupant.leader.Wait(waiting)
		failed := err != nil && waiting.Err() == nil
		unhook()
		cancel()
		if failed || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	// The answer follows the last output, and tells a dead program from a dead server.
	if p.f.life.Err() == nil {
		if err := p.refresh(ctx); err != nil {
			return err
		}
	}
	return p.over()
}
