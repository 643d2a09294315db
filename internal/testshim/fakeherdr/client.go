package fakeherdr

import (
	"bufio"
	"cmp"
	"encoding/json"
	"net"
	"os/exec"
	"strconv"
	"time"

	"github.com/panekit/panekit/screen"
)

// Try makes a request and decodes its result into result, unless that is nil.
// The server's refusal is an [*Error].
func (h *Herdr) Try(method string, params map[string]any, result any) error {
	if params == nil {
		params = object{}
	}
	line, err := json.Marshal(object{"id": "test", "method": method, "params": params})
	if err != nil {
		return err
	}
	conn, err := net.Dial("unix", h.Socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write(append(line, '\n'))
	if err := cmp.Or(err, conn.SetDeadline(time.Now().Add(patience))); err != nil {
		return err
	}
	if line, err = bufio.NewReader(conn).ReadBytes('\n'); err != nil {
		return err
	}
	reply := struct {
		Result any
		Error  *Error
	}{Result: result}
	if err := json.Unmarshal(line, &reply); err != nil || reply.Error == nil {
		return err
	}
	return reply.Error
}

// Call is [Herdr.Try] for a request that must succeed.
func (h *Herdr) Call(method string, params map[string]any, result any) {
	h.t.Helper()
	h.must(h.Try(method, params, result))
}

// Panes lists every pane.
func (h *Herdr) Panes() []Pane {
	h.t.Helper()
	var result struct{ Panes []Pane }
	h.Call("pane.list", nil, &result)
	return result.Panes
}

// Workspaces lists every workspace.
func (h *Herdr) Workspaces() []Workspace {
	h.t.Helper()
	var result struct{ Workspaces []Workspace }
	h.Call("workspace.list", nil, &result)
	return result.Workspaces
}

// Pane returns one pane.
func (h *Herdr) Pane(id string) Pane {
	h.t.Helper()
	var result struct{ Pane Pane }
	h.Call("pane.get", object{"pane_id": id}, &result)
	return result.Pane
}

// Run opens a person's workspace, and returns the id of its pane. That runs argv,
// or a shell if argv is empty, with the server's environment.
func (h *Herdr) Run(argv ...string) string {
	h.t.Helper()
	var created struct {
		Shell Pane `json:"root_pane"`
	}
	h.Call("workspace.create", object{"cwd": h.dir}, &created)
	if len(argv) == 0 {
		return created.Shell.ID
	}
	var applied struct {
		Layout struct{ Root Pane }
	}
	h.Call("layout.apply", object{"tab_id": created.Shell.Tab, "root": object{"type": "pane", "cwd": h.dir, "command": argv}}, &applied)
	return applied.Layout.Root.ID
}

// Type sends text to a pane as a person's keystrokes.
func (h *Herdr) Type(pane, text string) {
	h.t.Helper()
	h.Call("pane.send_text", object{"pane_id": pane, "text": text}, nil)
}

// Screen returns the text of a pane's bottom screenful.
func (h *Herdr) Screen(pane string) string {
	h.t.Helper()
	var result struct{ Read struct{ Text string } }
	h.Call("pane.read", object{"pane_id": pane, "source": "detection"}, &result)
	return result.Read.Text
}

// Rects returns the places of the panes in a pane's tab, by id.
func (h *Herdr) Rects(pane string) map[string]Rect {
	h.t.Helper()
	var result struct {
		Layout struct {
			Panes []struct {
				ID   string `json:"pane_id"`
				Rect Rect
			}
		}
	}
	h.Call("pane.layout", object{"pane_id": pane}, &result)
	rects := map[string]Rect{}
	for _, p := range result.Layout.Panes {
		rects[p.ID] = p.Rect
	}
	return rects
}

// Control takes a terminal at a size, as a person's client would, and holds it
// until the test ends. It returns a function that scrolls back by so many lines,
// or forward if they are negative.
func (h *Herdr) Control(terminal string, size screen.Size) (scroll func(lines int)) {
	h.t.Helper()
	cmd := exec.Command(h.Binary, "terminal", "session", "control", terminal, "--cols", strconv.Itoa(size.Cols), "--rows", strconv.Itoa(size.Rows))
	stdin, err := cmd.StdinPipe()
	h.must(err)
	h.must(cmd.Start())
	h.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return func(lines int) {
		direction := "up"
		if lines < 0 {
			direction, lines = "down", -lines
		}
		h.must(json.NewEncoder(stdin).Encode(object{"type": "terminal.scroll", "direction": direction, "lines": lines}))
	}
}
