package fakeherdr

import (
	"cmp"
	"maps"
	"strings"
)

// params holds the parameters of every method. Like herdr's, unknown ones are ignored.
type params struct {
	Pane      string `json:"pane_id"`
	Tab       string `json:"tab_id"`
	Workspace string `json:"workspace_id"`

	Label, Cwd, Text, Source, Format, Agent, State string

	Command, Keys []string
	Env, Tokens   map[string]string
	Path          []bool
	Ratio         float64
	Focus         bool
	Fault         Fault

	Root, Destination *params
	Split             string
	Target            string `json:"target_pane_id"`
}

// A method fails only with an [*Error].
type method func(params) (object, error)

func ok() (object, error) { return object{"type": "ok"}, nil }

func (s *server) methods() map[string]method {
	return map[string]method{
		"ping":                   s.ping,
		"server.stop":            func(params) (object, error) { return ok() },
		"server.live_handoff":    s.handoff,
		"workspace.create":       s.createWorkspace,
		"workspace.list":         s.listWorkspaces,
		"workspace.rename":       s.renameWorkspace,
		"worktree.create":        s.createWorktree,
		"layout.apply":           s.applyLayout,
		"layout.export":          s.exportLayout,
		"layout.set_split_ratio": s.setRatio,
		"pane.list":              s.listPanes,
		"pane.get":               s.onPane(s.getPane),
		"pane.layout":            s.onPane(s.paneLayout),
		"pane.move":              s.onPane(s.movePane),
		"pane.close":             s.onPane(s.closePane),
		"pane.read":              s.onPane(readPane),
		"pane.process_info":      s.onPane(processInfo),
		"pane.send_text":         s.onPane(sendText),
		"pane.send_keys":         s.onPane(sendInput),
		"pane.send_input":        s.onPane(sendInput),
		"pane.report_agent":      s.onPane(reportAgent),
		"pane.report_metadata":   s.onPane(reportMetadata),
		faultMethod:              s.inject,
	}
}

func (s *server) onPane(do func(*pane, params) (object, error)) method {
	return func(p params) (object, error) {
		pane, err := s.pane(p.Pane)
		if err != nil {
			return nil, err
		}
		return do(pane, p)
	}
}

func (s *server) describePane(p *pane) Pane {
	view := p.terminal.view()
	info := Pane{
		ID: p.ID, Terminal: p.terminal.id, Workspace: p.workspace.ID, Tab: p.tab.ID,
		Focused: s.Active == p.workspace.ID && p.workspace.ActiveTab == p.tab.ID && p.tab.Focus == p.ID,
		Cwd:     cmp.Or(view.cwd, p.Cwd), Label: p.Label, Title: view.live.Title, Tokens: maps.Clone(p.tokens),
		Agent: cmp.Or(p.agent, p.terminal.detectAgent()), AgentStatus: cmp.Or(p.state, "unknown"),
	}
	if info.Agent != "" && p.state == "" {
		info.AgentStatus = "idle" // whatever the screen shows
	}
	info.Scroll.Back, info.Scroll.Most, info.Scroll.Rows = view.back, view.back, view.live.Size.Rows
	if s.newer() {
		info.RestoreError = []byte("null")
	}
	return info
}

func (s *server) listPanes(params) (object, error) {
	all := []Pane{}
	for _, p := range s.panes() {
		all = append(all, s.describePane(p))
	}
	return object{"type": "pane_list", "panes": all}, nil
}

func (s *server) getPane(p *pane, _ params) (object, error) {
	return object{"type": "pane_info", "pane": s.describePane(p)}, nil
}

func (s *server) closePane(p *pane, _ params) (object, error) {
	if p.workspace.worktree != nil && s.describeWorkspace(p.workspace).Panes == 1 {
		return nil, &Error{"confirmation_required", "the pane heads a worktree group"}
	}
	s.remove(p)
	return ok()
}

func (s *server) remove(p *pane) {
	s.unlink(p)
	s.closeStreams(p.terminal, "terminal "+p.terminal.id+" exited")
	p.terminal.end()
}

func readPane(pane *pane, p params) (object, error) {
	view := pane.terminal.view()
	shown := view.live
	if p.Source == "visible" {
		shown = view.visible
	}
	text := shown.Text()
	if p.Format == "ansi" && p.Source != "detection" {
		text = strings.TrimRight(strings.Join(styledRows(shown, sgr), "\r\n"), "\r\n")
	} else if text != "" {
		text += "\n"
	}
	return object{"type": "pane_read", "read": object{
		"pane_id": pane.ID, "workspace_id": pane.workspace.ID, "tab_id": pane.tab.ID,
		"source": p.Source, "format": cmp.Or(p.Format, "text"), "text": text, "revision": 0, "truncated": false,
	}}, nil
}

// processInfo lists an idle shell as its own foreground.
func processInfo(p *pane, _ params) (object, error) {
	info := object{"pane_id": p.ID, "shell_pid": p.terminal.proc.PID}
	if leader, err := p.terminal.foreground(); err == nil {
		info["foreground_process_group_id"], info["foreground_processes"] = leader.PID, []process{leader}
	}
	return object{"type": "pane_process_info", "process_info": info}, nil
}

func reportAgent(pane *pane, p params) (object, error) {
	pane.agent, pane.state = p.Agent, p.State
	return ok()
}

func reportMetadata(pane *pane, p params) (object, error) {
	pane.tokens = p.Tokens
	return ok()
}
