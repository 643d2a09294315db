package herdr

import (
	"context"
	"fmt"
	"slices"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
)

// discard ends a locked slot's processes, closes its pane and empties it. If it
// fails or is killed, the next to repair the slot carries on.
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
	if err = unlessGone(err); err == nil && r.halfMade() {
		err = b.closePlaceholders(ctx, s)
	}
	if err != nil {
		return err
	}
	return s.clear()
}

// awaitStatus lets the launcher collect a program that has been ended. Hung up on
// sooner it leaves a zombie, and herdr waits for that to go.
func (b *Backend) awaitStatus(ctx context.Context, s slot, r record) {
	if m, err := b.manage(s, r); err == nil {
		ctx, cancel := await.WithTimeout(ctx, launcher.HangUpTimeout)
		defer cancel()
		m.awaitExit(ctx)
	}
}

// remove closes a pane, and shares out its rows if it was beside a caller. A close
// can hold up the whole server for 750 ms, so a crowd of them would make every
// other request time out: they go one at a time.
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

// closePane takes an emptied tab and workspace along, and spares any pane that a
// person has added to them.
//
// Asked to close the last pane at the head of a worktree group, herdr puts a dialog
// before its user or, if so configured, closes the whole group. A pane whose
// process ends goes alone.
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
