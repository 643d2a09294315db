package herdr

import (
	"context"
	"fmt"
	"slices"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
)

// discard ends the processes of a locked slot, closes its pane and empties the slot. If it fails
// or is killed, the next repair of the slot finishes the work.
func (b *Backend) discard(ctx context.Context, s slot, r record) error {
	r.Closing = true
	if err := s.save(r); err != nil {
		b.log.Warn("an interrupted close of a herdr pane would not be resumed", "error", err)
	}
	if r.halfMade() {
		// A launcher that has yet to start then finds nothing to run.
		if err := launcher.Remove(s.path(r.Launch)); err != nil {
			return err
		}
	}
	if err := b.processes.End(ctx, r.tree(), b.opts.Grace); err != nil {
		return err
	}
	at, err := b.locate(ctx, r)
	if err == nil {
		b.awaitStatus(ctx, s, r)
		err = b.remove(ctx, s.store, at, r.Caller)
	}
	err = unlessGone(err)
	if err == nil && r.halfMade() {
		err = b.closePlaceholders(ctx, s)
	}
	if err != nil {
		return err
	}
	return s.clear()
}

// awaitStatus gives the launcher time to collect the status of a program that has been ended. If
// the pane is closed sooner, the program stays a zombie, and herdr waits for it to go.
func (b *Backend) awaitStatus(ctx context.Context, s slot, r record) {
	if m, err := b.manage(s, r); err == nil {
		ctx, cancel := await.WithTimeout(ctx, launcher.HangUpTimeout)
		defer cancel()
		m.awaitExit(ctx)
	}
}

// remove closes a pane, and gives its rows to the other workers if it was beside a caller. Panes
// are closed one at a time. A close can block the whole server for 750 ms, so many at once would
// make other requests time out.
func (b *Backend) remove(ctx context.Context, s store, at location, callerTerminal string) error {
	unlock, err := s.lockServer(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := b.closePane(ctx, at); err != nil || callerTerminal == "" {
		return err
	}
	if err := at.balance(ctx, callerTerminal); err != nil {
		b.log.Debug("herdr panes were not balanced", "error", err)
	}
	return nil
}

// closePane closes a pane, and herdr closes the tab and the workspace if that empties them. Any
// pane that a person has added to them stays.
//
// The last pane at the head of a worktree group is a special case. Asked to close it, herdr shows
// its user a dialog or, if so configured, closes the whole group. So we end that pane's process
// instead, and the pane closes alone.
func (b *Backend) closePane(ctx context.Context, at location) error {
	workspaces, err := at.workspaces(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(workspaces, func(w workspaceInfo) bool {
		return w.ID == at.pane.Workspace && w.Panes == 1 && w.Worktree != nil && !w.Worktree.Linked
	}) {
		return unlessGone(at.command(ctx, "pane.close", params{"pane_id": at.pane.ID}, "ok"))
	}
	leader, err := at.leader(ctx)
	if err != nil {
		return unlessGone(err)
	}
	return b.processes.End(ctx, leader.Tree(""), b.opts.Grace)
}

// leader identifies the process that herdr started in the pane.
func (at location) leader(ctx context.Context) (proctree.Process, error) {
	running, err := at.processes(ctx, at.pane.ID)
	if err != nil {
		return proctree.Process{}, err
	}
	leader, err := proctree.Identify(running.Leader)
	if err != nil {
		return leader, fmt.Errorf("find the pane's process, which must run on this machine: %w", err)
	}
	return leader, nil
}
