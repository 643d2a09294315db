package herdr

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/proctree"
)

// besideToken marks a worker with its caller's terminal id, for other owners to see.
// herdr drops tokens when it restarts, so a restored shell is never taken for a worker.
const besideToken = "panekit_beside"

// Inside reports whether this process runs in a pane of the herdr server that its
// environment names. The variables alone prove nothing: daemons and other
// multiplexers carry stale ones.
func Inside(ctx context.Context) bool {
	if os.Getenv(socketVar) == "" {
		return false
	}
	b, err := New(Options{})
	if err != nil {
		return false
	}
	defer b.Close()
	_, err = b.connect().caller(ctx, "")
	return err == nil
}

// caller returns the pane with the given id, or if that is empty the pane whose
// process is this one or an ancestor. HERDR_PANE_ID only says where to look first.
func (c client) caller(ctx context.Context, id string) (paneInfo, error) {
	if id != "" {
		return c.named(ctx, id)
	}
	lineage, err := proctree.Lineage()
	if err != nil {
		return paneInfo{}, err
	}
	panes, err := c.panes(ctx)
	if err != nil && !errors.Is(err, errNoServer) {
		return paneInfo{}, err
	}
	if i := slices.IndexFunc(panes, func(p paneInfo) bool { return p.ID == os.Getenv(paneVar) }); i > 0 {
		panes[0], panes[i] = panes[i], panes[0]
	}
	for _, pane := range panes {
		running, err := c.processes(ctx, pane.ID)
		if unlessGone(err) != nil {
			return paneInfo{}, err
		}
		if running.Leader > 0 && slices.Contains(lineage, running.Leader) {
			return pane, nil
		}
	}
	return paneInfo{}, fmt.Errorf("%w: this process runs in no pane of the herdr server on %s, so there is none to split; run it in one, or open the pane apart",
		errors.ErrUnsupported, c.socket)
}

// A column is a caller and the workers in its tab.
type column struct {
	tab     string
	zoomed  bool
	caller  layout.Pane
	workers []layout.Pane
}

func (c client) column(ctx context.Context, callerTerminal string) (column, error) {
	var col column
	panes, err := c.panes(ctx)
	if err != nil {
		return col, err
	}
	worker := map[string]bool{}
	for _, pane := range panes {
		worker[pane.ID] = pane.Tokens[besideToken] == callerTerminal
		if pane.Terminal == callerTerminal {
			col.tab, col.caller.ID = pane.Tab, pane.ID
		}
	}
	if col.tab == "" {
		return col, errors.New("the caller's pane has been closed")
	}
	tab, err := call[tabLayout](ctx, c, "pane.layout", params{"pane_id": col.caller.ID}, "pane_layout", "layout")
	col.zoomed = tab.Zoomed
	for _, p := range tab.Panes {
		pane := layout.Pane{ID: p.ID, Left: p.Rect.X, Top: p.Rect.Y, Cols: p.Rect.Width, Rows: p.Rect.Height}
		if p.ID == col.caller.ID {
			col.caller = pane
		} else if worker[p.ID] {
			col.workers = append(col.workers, pane)
		}
	}
	return col, err
}

// startBeside starts the pane in a new tab of the caller's workspace, as only a tab can be given
// an argv, and then moves it. If it cannot be moved, it stays in that tab.
func (b *Backend) startBeside(ctx context.Context, c client, s store, caller paneInfo, label string, root params) (pane string, err error) {
	unlock, err := s.lockServer(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	if pane, err = c.apply(ctx, params{"workspace_id": caller.Workspace, "tab_label": label, "root": root, "focus": false}); err != nil {
		return "", err
	}
	if err := c.split(ctx, pane, caller.Terminal); err != nil {
		b.log.Warn("a herdr pane could not be arranged beside its caller", "pane", pane, "error", err)
	}
	return pane, nil
}

func (c client) split(ctx context.Context, pane, callerTerminal string) error {
	col, err := c.column(ctx, callerTerminal)
	if err != nil {
		return err
	}
	plan := layout.Place(col.caller, col.workers)
	if plan.Split == layout.Tab || col.zoomed {
		return nil
	}
	mark := params{"pane_id": pane, "source": "custom:panekit", "tokens": params{besideToken: callerTerminal}}
	if err := c.command(ctx, "pane.report_metadata", mark, "ok"); err != nil {
		return err
	}
	to := params{"type": "tab", "tab_id": col.tab, "target_pane_id": plan.Target, "split": "down"}
	if plan.Split == layout.Right {
		to["split"] = "right"
	}
	if err := c.command(ctx, "pane.move", params{"pane_id": pane, "destination": to, "focus": false}, "pane_move"); err != nil {
		return err
	}
	return c.balance(ctx, callerTerminal)
}

func (c client) balance(ctx context.Context, callerTerminal string) error {
	col, err := c.column(ctx, callerTerminal)
	shares := layout.Balance(col.workers)
	if err != nil || len(shares) == 0 {
		return err
	}
	tab, err := c.tree(ctx, col.tab)
	if err != nil {
		return err
	}
	isNotWorker := func(n *node) bool {
		return !slices.ContainsFunc(col.workers, func(worker layout.Pane) bool { return worker.ID == n.Pane })
	}
	for _, share := range shares {
		split, path := tab.Root.splitBelow(share.ID, []bool{})
		if split == nil || slices.ContainsFunc(split.panes(), isNotWorker) {
			continue
		}
		resize := params{"tab_id": col.tab, "path": path, "ratio": share.Ratio}
		if err := c.command(ctx, "layout.set_split_ratio", resize, "layout_split_ratio_set"); err != nil {
			return err
		}
	}
	return nil
}

// splitBelow finds the split whose upper part is the pane. In its path, true is a step to Second.
func (n *node) splitBelow(pane string, path []bool) (*node, []bool) {
	if n == nil || n.First == nil {
		return nil, nil
	}
	if n.Direction == "down" && n.First.Pane == pane {
		return n, path
	}
	if split, path := n.First.splitBelow(pane, append(path, false)); split != nil {
		return split, path
	}
	return n.Second.splitBelow(pane, append(path, true))
}
