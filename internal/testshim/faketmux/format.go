package faketmux

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A scope gives the value of a format's variable.
type scope func(name string) string

func (vars scope) expand(format string) string {
	var out strings.Builder
	for format != "" {
		switch {
		case strings.HasPrefix(format, "##["):
			out.WriteString("##[")
			format = format[3:]
		case strings.HasPrefix(format, "##"):
			out.WriteByte('#')
			format = format[2:]
		case strings.HasPrefix(format, "#{"):
			var inner string
			inner, format = cutOutside(format[2:], '}')
			out.WriteString(vars.evaluate(inner))
		default:
			out.WriteByte(format[0])
			format = format[1:]
		}
	}
	return out.String()
}

// cutOutside cuts at the first sep that no braces enclose.
func cutOutside(text string, sep byte) (before, after string) {
	depth := 0
	for i, c := range []byte(text) {
		switch {
		case c == sep && depth == 0:
			return text[:i], text[i+1:]
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return text, ""
}

func (vars scope) evaluate(inner string) string {
	if choice, ok := strings.CutPrefix(inner, "?"); ok {
		condition, branches := cutOutside(choice, ',')
		yes, no := cutOutside(branches, ',')
		if !strings.Contains(condition, "#") {
			condition = "#{" + condition + "}"
		}
		if isTrue(vars.expand(condition)) {
			return vars.expand(yes)
		}
		return vars.expand(no)
	}
	operator, operands, ok := strings.Cut(inner, ":")
	if !ok {
		return vars(inner)
	}
	left, right := cutOutside(operands, ',')
	left, right = vars.expand(left), vars.expand(right)
	switch operator {
	case "==":
		return text(left == right)
	case "!=":
		return text(left != right)
	case "||":
		return text(isTrue(left) || isTrue(right))
	case "&&":
		return text(isTrue(left) && isTrue(right))
	case "m":
		matched, _ := path.Match(left, right)
		return text(matched)
	}
	return operands
}

func isTrue(value string) bool { return value != "" && value != "0" }

func text(value any) string {
	switch value {
	case nil:
		return ""
	case true:
		return "1"
	case false:
		return "0"
	}
	return fmt.Sprint(value)
}

func (s *server) scope(t target) scope {
	return func(name string) string {
		value := map[string]any{"pid": os.Getpid(), "start_time": s.started, "version": Version, "host": "host"}[name]
		if value == nil && t.pane != nil {
			value = s.paneVariable(t, name)
		}
		return text(value)
	}
}

func (s *server) paneVariable(t target, name string) any {
	p := t.pane
	switch name {
	case "pane_id":
		return p.id
	case "pane_dead_status":
		if exit, ok := p.proc.Exit(); ok && p.dead && exit <= 128 {
			return int(exit)
		}
		return nil
	case "pane_dead_signal":
		// As on macOS. Linux gives the number.
		if exit, ok := p.proc.Exit(); ok && p.dead && exit > 128 {
			return strings.ToLower(strings.TrimPrefix(unix.SignalName(unix.Signal(exit-128)), "SIG"))
		}
		return nil
	case "session_attached":
		return slices.ContainsFunc(s.clients, func(c *client) bool { return c.session == t.session })
	case "window_linked_sessions":
		return len(s.sessionsOf(p.window))
	case "window_linked_sessions_list":
		var names []string
		for _, session := range s.sessionsOf(p.window) {
			names = append(names, session.name)
		}
		return strings.Join(names, ",")
	}
	if strings.HasPrefix(name, "@") {
		return p.options[name]
	}
	value := map[string]any{
		"session_id": t.session.id, "session_name": t.session.name,
		"window_id": p.window.id, "window_name": p.window.name, "window_panes": len(p.window.panes),
		"pane_pid": p.proc.PID, "pane_tty": p.term.Name(), "pane_path": p.path,
		"pane_left": p.left, "pane_top": p.top, "pane_width": p.size.Cols, "pane_height": p.size.Rows,
		"pane_dead": p.dead, "pane_in_mode": p.inMode, "pane_input_off": p.inputOff,
		"pane_synchronized": s.option("synchronize-panes", p.options) == "on",
		// The emulator does not show these, so they are a new terminal's.
		"alternate_saved_x": 0, "alternate_saved_y": 0, "scroll_region_upper": 0, "scroll_region_lower": p.size.Rows - 1,
		"wrap_flag": 1, "origin_flag": 0, "insert_flag": 0, "pane_tabs": "8,16,24,32,40,48,56,64,72",
	}[name]
	if value != nil {
		return value
	}
	snap := p.screen.Snapshot()
	return map[string]any{
		"cursor_x": snap.Cursor.Col, "cursor_y": snap.Cursor.Row, "cursor_flag": snap.Cursor.Visible,
		"alternate_on": snap.AltScreen, "keypad_cursor_flag": snap.AppCursor, "pane_title": cmp.Or(snap.Title, "host"),
	}[name]
}
