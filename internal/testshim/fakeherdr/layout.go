package fakeherdr

import "slices"

// addTab starts a pane in a new tab. It uses up ids even if the program cannot start.
func (s *server) addTab(w *workspace, spec params) (*pane, error) {
	w.TabsMade++
	w.PanesMade++
	p := &pane{ID: w.ID + ":p" + idDigits(w.PanesMade), Label: spec.Label, Cwd: spec.Cwd, workspace: w, command: spec.Command}
	p.tab = &tab{ID: w.ID + ":t" + idDigits(w.TabsMade), Focus: p.ID, Root: &node{Pane: p}}
	if err := s.spawn(p, spec.Env); err != nil {
		return nil, err
	}
	w.Tabs = append(w.Tabs, p.tab)
	return p, nil
}

func (s *server) applyLayout(p params) (object, error) {
	if p.Root == nil || (p.Tab != "" && p.Workspace != "") {
		return nil, &Error{"invalid_target", "use either tab_id or workspace_id, not both"}
	}
	var replaced []*node
	if p.Tab != "" {
		old, err := s.tab(p.Tab)
		if err != nil {
			return nil, err
		}
		replaced = old.Root.leaves()
		p.Workspace = replaced[0].Pane.workspace.ID
	}
	w, err := s.workspace(p.Workspace)
	if err != nil {
		return nil, err
	}
	made, err := s.addTab(w, *p.Root)
	if err != nil {
		return nil, &Error{"layout_apply_failed", err.Error()}
	}
	for _, leaf := range replaced {
		s.remove(leaf.Pane)
	}
	if p.Focus {
		s.Active, w.ActiveTab = w.ID, made.tab.ID
	}
	return object{"type": "layout_apply", "layout": describeTree(made.tab)}, nil
}

func layoutOf(t *tab) object {
	return object{"workspace_id": t.Root.leaves()[0].Pane.workspace.ID, "tab_id": t.ID, "zoomed": false, "focused_pane_id": t.Focus}
}

func describeTree(t *tab) object {
	tree := layoutOf(t)
	tree["root"] = t.Root.describe()
	return tree
}

func (n *node) describe() object {
	if n.Pane == nil {
		return object{"type": "split", "direction": n.Direction, "ratio": n.Ratio, "first": n.First.describe(), "second": n.Second.describe()}
	}
	leaf := object{"type": "pane", "pane_id": n.Pane.ID, "cwd": n.Pane.Cwd}
	if n.Pane.command != nil {
		leaf["command"] = n.Pane.command
	}
	return leaf
}

func (s *server) exportLayout(p params) (object, error) {
	t, err := s.tab(p.Tab)
	if err != nil {
		return nil, &Error{"layout_not_found", "layout target not found"}
	}
	return object{"type": "layout_export", "layout": describeTree(t)}, nil
}

func (s *server) setRatio(p params) (object, error) {
	t, err := s.tab(p.Tab)
	if err != nil {
		return nil, &Error{"layout_not_found", "layout target not found"}
	}
	split := t.Root
	for _, second := range p.Path {
		if split != nil && second {
			split = split.Second
		} else if split != nil {
			split = split.First
		}
	}
	if split == nil || split.Pane != nil {
		return nil, &Error{"split_not_found", "split path not found"}
	}
	split.Ratio = min(max(p.Ratio, 0.1), 0.9)
	return object{"type": "layout_split_ratio_set", "layout": describeTree(t)}, nil
}

func (s *server) describeRects(t *tab) object {
	var panes []object
	rects := t.Root.rects(s.area(), nil)
	for i, leaf := range t.Root.leaves() {
		panes = append(panes, object{"pane_id": leaf.Pane.ID, "focused": t.Focus == leaf.Pane.ID, "rect": rects[i]})
	}
	layout := layoutOf(t)
	layout["area"], layout["panes"], layout["splits"] = s.area(), panes, []object{}
	return layout
}

func (s *server) paneLayout(p *pane, _ params) (object, error) {
	return object{"type": "pane_layout", "layout": s.describeRects(p.tab)}, nil
}

// movePane changes rectangles and no pty. A pane gets a new id in another workspace, and the old one still works.
func (s *server) movePane(moved *pane, p params) (object, error) {
	if p.Destination == nil {
		return nil, &Error{"invalid_request", "missing field destination"}
	}
	t, err := s.tab(p.Destination.Tab)
	if err != nil {
		return nil, err
	}
	leaves := t.Root.leaves()
	i := slices.IndexFunc(leaves, func(n *node) bool { return n.Pane.ID == p.Destination.Target })
	if i < 0 {
		return nil, &Error{"target_pane_not_found", "target pane not found"}
	}
	result := object{"changed": moved.tab != t, "previous_pane_id": moved.ID, "previous_workspace_id": moved.workspace.ID, "previous_tab_id": moved.tab.ID}
	if target := leaves[i].Pane; moved.tab != t {
		s.unlink(moved)
		if w := target.workspace; w != moved.workspace {
			w.PanesMade++
			s.aliases[moved.ID] = moved
			moved.ID, moved.workspace = w.ID+":p"+idDigits(w.PanesMade), w
		}
		moved.tab = t
		*leaves[i] = node{Direction: p.Destination.Split, Ratio: 0.5, First: &node{Pane: target}, Second: &node{Pane: moved}}
		if p.Focus {
			t.Focus = moved.ID
		}
	}
	result["pane"], result["target_layout"], result["focused_pane_id"] = s.describePane(moved), s.describeRects(t), t.Focus
	return object{"type": "pane_move", "move_result": result}, nil
}
