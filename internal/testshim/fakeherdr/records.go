package fakeherdr

import "encoding/json"

// An object is a JSON object.
type object = map[string]any

// An Error is a refusal from the server.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// A Pane is herdr's record of a pane.
type Pane struct {
	ID          string `json:"pane_id"`
	Terminal    string `json:"terminal_id"`
	Workspace   string `json:"workspace_id"`
	Tab         string `json:"tab_id"`
	Focused     bool   `json:"focused"`
	Cwd         string `json:"cwd"`
	Label       string `json:"label,omitempty"`
	Agent       string `json:"agent,omitempty"`
	AgentStatus string `json:"agent_status"`
	Title       string `json:"terminal_title,omitempty"`
	Revision    int    `json:"revision"`
	Scroll      struct {
		Back int `json:"offset_from_bottom"`
		Most int `json:"max_offset_from_bottom"`
		Rows int `json:"viewport_rows"`
	} `json:"scroll"`
	Tokens map[string]string `json:"tokens,omitempty"`
	// RestoreError is new in 0.9.
	RestoreError json.RawMessage `json:"restore_error,omitempty"`
}

// A Workspace is herdr's record of a workspace.
type Workspace struct {
	ID          string         `json:"workspace_id"`
	Number      int            `json:"number"`
	Label       string         `json:"label"`
	Focused     bool           `json:"focused"`
	Panes       int            `json:"pane_count"`
	Tabs        int            `json:"tab_count"`
	ActiveTab   string         `json:"active_tab_id"`
	AgentStatus string         `json:"agent_status"`
	Worktree    map[string]any `json:"worktree,omitempty"`
}

// A Rect is a pane's place on herdr's screen.
type Rect struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}
