package herdr

import (
	"context"
	"slices"

	"github.com/panekit/panekit/backend"
)

// These types hold the members of herdr's records that we use. Newer versions add more.

type paneInfo struct {
	ID        string            `json:"pane_id"`
	Terminal  string            `json:"terminal_id"`
	Workspace string            `json:"workspace_id"`
	Tab       string            `json:"tab_id"`
	Cwd       string            `json:"cwd"`
	Title     string            `json:"terminal_title"`
	Status    string            `json:"agent_status"`
	Tokens    map[string]string `json:"tokens"`
	Scroll    struct {
		Back int `json:"offset_from_bottom"`
	} `json:"scroll"`
}

func (p paneInfo) agentStatus() backend.AgentStatus {
	switch p.Status {
	case "idle", "done": // done is idle that nobody has looked at
		return backend.AgentIdle
	case "working":
		return backend.AgentWorking
	case "blocked":
		return backend.AgentBlocked
	}
	return backend.AgentUnknown
}

type workspaceInfo struct {
	ID    string `json:"workspace_id"`
	Label string `json:"label"`
	Panes int    `json:"pane_count"`
	// Worktree is set once a git worktree has been opened from the workspace, or in it.
	Worktree *struct {
		Linked bool `json:"is_linked_worktree"`
	} `json:"worktree"`
}

type processInfo struct {
	// Leader is the process that herdr started, whether or not it is a shell.
	Leader     int `json:"shell_pid"`
	Group      int `json:"foreground_process_group_id"`
	Foreground []struct {
		PID  int      `json:"pid"`
		Name string   `json:"name"`
		Argv []string `json:"argv"`
	} `json:"foreground_processes"`
}

type tabLayout struct {
	Zoomed bool `json:"zoomed"`
	Panes  []struct {
		ID   string `json:"pane_id"`
		Rect struct {
			X, Y, Width, Height int
		} `json:"rect"`
	} `json:"panes"`
}

type tabTree struct {
	Root node `json:"root"`
}

// A node is a pane, or a split with First and Second.
type node struct {
	Pane      string   `json:"pane_id"`
	Command   []string `json:"command"`
	Direction string   `json:"direction"`
	First     *node    `json:"first"`
	Second    *node    `json:"second"`
}

func (n *node) panes() []*node {
	switch {
	case n == nil:
		return nil
	case n.Pane != "":
		return []*node{n}
	}
	return append(n.First.panes(), n.Second.panes()...)
}

func (c client) pane(ctx context.Context, id string) (paneInfo, error) {
	pane, err := call[paneInfo](ctx, c, "pane.get", params{"pane_id": id}, "pane_info", "pane")
	if err != nil {
		return pane, err
	}
	return pane, c.checkIDs("pane.get", pane)
}

func (c client) panes(ctx context.Context) ([]paneInfo, error) {
	panes, err := call[[]paneInfo](ctx, c, "pane.list", params{}, "pane_list", "panes")
	if err != nil {
		return nil, err
	}
	return panes, c.checkIDs("pane.list", panes...)
}

// checkIDs refuses an empty id, which in a request would mean whatever has the focus.
func (c client) checkIDs(method string, panes ...paneInfo) error {
	for _, p := range panes {
		if slices.Contains([]string{p.ID, p.Terminal, p.Workspace, p.Tab}, "") {
			return c.failed(method, badReply("a pane lacks one of its ids"))
		}
	}
	return nil
}

func (c client) workspaces(ctx context.Context) ([]workspaceInfo, error) {
	return call[[]workspaceInfo](ctx, c, "workspace.list", params{}, "workspace_list", "workspaces")
}

func (c client) processes(ctx context.Context, pane string) (processInfo, error) {
	return call[processInfo](ctx, c, "pane.process_info", params{"pane_id": pane}, "pane_process_info", "process_info")
}

func (c client) tree(ctx context.Context, tab string) (tabTree, error) {
	return call[tabTree](ctx, c, "layout.export", params{"tab_id": tab}, "layout_export", "layout")
}

// read returns the bottom screenful with its styles. Reading it as plain text
// could make herdr send the program wheel events.
func (c client) read(ctx context.Context, pane paneInfo, rows int) (string, error) {
	p := params{"pane_id": pane.ID, "source": "visible", "format": "ansi"}
	if pane.Scroll.Back > 0 {
		p["source"], p["lines"] = "recent", rows
	}
	read, err := call[struct{ Text *string }](ctx, c, "pane.read", p, "pane_read", "read")
	if err != nil {
		return "", err
	}
	if read.Text == nil {
		return "", c.failed("pane.read", badReply("it has no text"))
	}
	return *read.Text, nil
}
