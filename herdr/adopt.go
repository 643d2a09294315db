package herdr

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
)

// paneID leaves out the forms that herdr takes for a position in a list.
var paneID = regexp.MustCompile(`^w\w+:p\w+$`)

var errBackground = errors.New("the adopted program is not in the foreground; bring it back with fg")

// adopted is the job that was in the foreground of a person's pane when it was
// adopted. Whatever has the terminal later is another program, and gets no input.
type adopted struct {
	b        *Backend
	terminal string
	leader   int
	group    int // zero if the pane was at its shell
}

const adoptedInstance = "%s %d %d"

// Adopt returns a person's pane by its id, such as "w1:p2". Its program is the job
// in the foreground now. That has exited, with an unknown status, once the pane is
// back at a shell, and from the start if the pane is at one now.
func (b *Backend) Adopt(ctx context.Context, target string) (backend.Pane, error) {
	return b.makeHandle(ctx, func(ctx context.Context) (*pane, error) {
		at := location{client: b.connect()}
		var running processInfo
		var err error
		if at.pane, err = at.named(ctx, target); err == nil {
			running, err = at.foreground(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("adopt the herdr pane %q: %w", target, err)
		}
		a := &adopted{b, at.pane.Terminal, running.Leader, running.Group}
		if running.atShell() {
			a.group = 0
		}
		instance := fmt.Sprintf(adoptedInstance, a.terminal, a.leader, a.group)
		return b.watch(ctx, backend.Ref{Address: b.Address(), Instance: instance, Pane: at.pane.ID, Adopted: true}, a, at, true)
	})
}

// named returns the pane whose id a caller gave.
func (c client) named(ctx context.Context, id string) (paneInfo, error) {
	if !paneID.MatchString(id) {
		return paneInfo{}, fmt.Errorf("%w: a pane id looks like w1:p2; see herdr pane list", backend.ErrInvalid)
	}
	return c.pane(ctx, id)
}

func (b *Backend) parseAdopted(instance string) (*adopted, error) {
	a := &adopted{b: b}
	if _, err := fmt.Sscanf(instance, adoptedInstance, &a.terminal, &a.leader, &a.group); err != nil || a.leader <= 0 || a.group < 0 {
		return nil, fmt.Errorf("%w: %q is not the instance of an adopted pane", backend.ErrInvalid, instance)
	}
	return a, nil
}

func (at location) foreground(ctx context.Context) (processInfo, error) {
	running, err := at.processes(ctx, at.pane.ID)
	if err == nil && (running.Leader <= 0 || running.Group <= 0 || len(running.Foreground) == 0) {
		err = errors.New("herdr cannot see what runs in the pane; try again")
	}
	return running, err
}

// atShell reports whether a shell that reads commands leads the foreground.
// One that runs a script is a program like any other.
func (p processInfo) atShell() bool {
	for _, process := range p.Foreground {
		if process.PID == p.Group {
			return proctree.ReadsCommands(process.Name, process.Argv)
		}
	}
	return false
}

func (a *adopted) locate(ctx context.Context) (location, error) {
	return a.b.connect().find(ctx, a.terminal)
}

func (a *adopted) pids() (leader, program int) { return a.leader, a.group }

func (a *adopted) tree() proctree.Tree {
	job, _ := proctree.Identify(a.group) // A job that has gone gives an empty tree.
	return job.Tree("")
}

func (a *adopted) exit(ctx context.Context, at location) (backend.Exit, bool, error) {
	if a.group == 0 {
		return backend.ExitUnknown, true, nil
	}
	running, err := at.foreground(ctx)
	switch {
	case err != nil:
		return 0, false, err
	case running.Group == a.group:
		return backend.ExitUnknown, running.atShell(), nil
	case errors.Is(unix.Kill(-a.group, 0), unix.ESRCH), proctree.EndedInShell(a.group):
		return backend.ExitUnknown, true, nil
	}
	return 0, false, errBackground
}

// awaitExit returns at once. When the program exits, the shell draws a prompt, and that wakes the
// watcher.
func (a *adopted) awaitExit(context.Context) {}

// drawn cannot check, since that would mean writing to a person's terminal.
func (a *adopted) drawn(paneInfo) bool { return true }

func (a *adopted) destroy(context.Context) error {
	return fmt.Errorf("%w: an adopted pane is a person's and is never closed; use Detach", errors.ErrUnsupported)
}
