package fakeherdr

import (
	"slices"
	"strconv"
)

func (s *server) describeWorkspace(w *workspace) Workspace {
	info := Workspace{
		ID: w.ID, Number: 1 + slices.Index(s.Workspaces, w), Label: w.Label, Focused: s.Active == w.ID,
		Tabs: len(w.Tabs), ActiveTab: w.ActiveTab, AgentStatus: "unknown", Worktree: w.worktree,
	}
	for _, t := range w.Tabs {
		info.Panes += len(t.Root.leaves())
	}
	return info
}

func (s *server) createWorkspace(p params) (object, error) {
	s.counter++
	w := &workspace{ID: "w" + idDigits(s.counter), Number: s.counter, Label: p.Label}
	shell, err := s.addTab(w, params{Cwd: p.Cwd, Env: p.Env})
	if err != nil {
		return nil, &Error{"workspace_create_failed", err.Error()}
	}
	w.ActiveTab, s.Workspaces = shell.tab.ID, append(s.Workspaces, w)
	if p.Focus || s.Active == "" {
		s.Active = w.ID
	}
	return object{"type": "workspace_created", "workspace": s.describeWorkspace(w), "root_pane": s.describePane(shell), "tab": s.describeTab(w, shell.tab)}, nil
}

// createWorktree runs no git. It only makes a workspace the head of a group.
func (s *server) createWorktree(p params) (object, error) {
	head, err := s.workspace(p.Workspace)
	if err != nil {
		return nil, err
	}
	result, err := s.createWorkspace(params{})
	if err != nil {
		return nil, err
	}
	head.worktree = object{"repo_key": "", "repo_name": "", "repo_root": "", "checkout_path": "", "is_linked_worktree": false}
	result["type"], result["worktree"] = "worktree_created", object{
		"path": "", "label": "", "is_bare": false, "is_detached": false, "is_prunable": false, "is_linked_worktree": true,
	}
	return result, nil
}

func (s *server) listWorkspaces(params) (object, error) {
	all := []Workspace{}
	for _, w := range s.Workspaces {
		all = append(all, s.describeWorkspace(w))
	}
	return object{"type": "workspace_list", "workspaces": all}, nil
}

func (s *server) renameWorkspace(p params) (object, error) {
	w, err := s.workspace(p.Workspace)
	if err != nil {
		return nil, err
	}
	w.Label = p.Label
	return object{"type": "workspace_info", "workspace": s.describeWorkspace(w)}, nil
}

func (s *server) describeTab(w *workspace, t *tab) object {
	number := 1 + slices.Index(w.Tabs, t)
	return object{
		"tab_id": t.ID, "workspace_id": w.ID, "number": number, "label": strconv.Itoa(number),
		"focused": s.Active == w.ID && w.ActiveTab == t.ID, "pane_count": len(t.Root.leaves()), "agent_status": "unknown",
	}
}
