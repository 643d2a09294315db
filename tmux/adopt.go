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
	return b.handle(ctx, "adopt", target, func(cs *controlSession) (*pane, error) {
		d, err := cs.describe(ctx, target)
		if err != nil {
			return nil, err
		}
		program := &adoptedProgram{first: d.pid, leader: proctree.Process{PID: d.pid}}
		if !d.dead {
			if err := program.identify(); err != nil {
				return nil, fmt.Errorf("find its foreground program: %w", err)
			}
		}
		return cs.handleOn(ctx, d, program)
	})
}

// An adoptedProgram is the program that had an adopted pane's terminal at adoption.
type adoptedProgram struct {
	// first is the pane's first process, and leader leads the foreground group.
	// leader is zero if the pane was at a shell's prompt.
	first  int
	leader proctree.Process
}

// inFront returns the leader of the foreground group, or its oldest member once the head of a
// pipeline has exited. If the group has no member left, front is zero.
func (a *adoptedProgram) inFront() (pid int, front proctree.Details, err error) {
	first, err := proctree.Describe(a.first)
	if err != nil || first.Foreground <= 0 || first.Foreground == a.first {
		return a.first, first, err
	}
	if pid, err = proctree.OldestInGroup(first.Foreground); err == nil {
		front, err = proctree.Describe(pid)
	}
	if errors.Is(err, os.ErrProcessDone) {
		return a.first, proctree.Details{}, nil
	}
	return pid, front, err
}

// isShell reports whether a process would run our input as commands. A first process
// that is a shell counts even before it prompts, as it reads the input later.
func (a *adoptedProgram) isShell(pid int, seen proctree.Details) bool {
	return seen.Prompts() || pid == a.first && proctree.ReadsCommands(seen.Name, seen.Argv)
}

func (a *adoptedProgram) identify() error {
	pid, front, err := a.inFront()
	if err != nil || a.isShell(pid, front) {
		a.leader = proctree.Process{}
		return err
	}
	a.leader, err = proctree.Identify(pid)
	return err
}

// instance returns the Instance of the pane's Ref. It names the adopted program, so that a later
// Attach does not mistake a shell for that program.
func (a *adoptedProgram) instance(server string) string {
	return fmt.Sprintf("%s/%d/%d/%d", server, a.first, a.leader.PID, a.leader.Start)
}

func parseAdoptedProgram(instance, server string, first int) (a *adoptedProgram, same bool) {
	a = new(adoptedProgram)
	theirs, rest, _ := strings.Cut(instance, "/")
	_, err := fmt.Sscanf(rest, "%d/%d/%d", &a.first, &a.leader.PID, &a.leader.Start)
	return a, err == nil && a.first == first && theirs == server
}

var errQuit = fmt.Errorf("%w: the adopted program has quit, or the pane was at a shell's prompt", backend.ErrExited)

// checkRunning returns nil while the adopted program runs, even if suspended.
func (a *adoptedProgram) checkRunning() error {
	running, err := a.leader.Running()
	if err != nil {
		return err
	}
	if !running || proctree.EndedInShell(a.leader.PID) {
		return errQuit
	}
	return nil
}

var (
	errShellInFront = errors.New("a shell has the terminal and would run the input; bring the adopted program back with fg")
	errOtherInFront = errors.New("another program has the terminal and would get the input; bring the adopted program back with fg")
)

func (a *adoptedProgram) hasTerminal() error {
	pid, front, err := a.inFront()
	switch {
	case err != nil:
		return err
	case a.isShell(pid, front):
		return errShellInFront
	case pid != a.leader.PID:
		return errOtherInFront
	}
	return nil
}

// awaitAdoptedProgram blocks until the adopted program has ended, and returns the cause. No event
// says that a wrapper script has turned into a shell, so it also checks at each heartbeat.
func (p *pane) awaitAdoptedProgram(ctx context.Context) error {
	for p.endCause() == nil {
		waiting, cancel := context.WithTimeout(ctx, p.b.opts.heartbeat())
		unhook := context.AfterFunc(p.f.life, cancel)
		err := p.adopted.leader.Wait(waiting)
		failed := err != nil && waiting.Err() == nil
		unhook()
		cancel()
		if failed || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	// tmux answers this query after it has sent the last output. A failure tells us that the server
	// has died, and not only the program.
	if p.f.life.Err() == nil {
		if err := p.refresh(ctx); err != nil {
			return err
		}
	}
	return p.endCause()
}
