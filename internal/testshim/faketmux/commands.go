package faketmux

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"syscall"

	"github.com/panekit/panekit/screen"
)

// A call is one command being run.
type call struct {
	*server
	target
	// client is nil for a plain client.
	client *client
	flags  map[byte]string
	args   []string
	guard  string
}

func (c *call) has(flag byte) bool {
	_, ok := c.flags[flag]
	return ok
}

func (c *call) expand(format string) string { return c.expandIn(c.scope(c.target), format) }

func (c *call) expandIn(vars scope, format string) string {
	if strings.Contains(format, "#") && c.faults.overdue() {
		return ""
	}
	return vars.expand(format)
}

func (c *call) size(otherwise screen.Size) screen.Size {
	return screen.Size{Cols: number(c.flags['x'], otherwise.Cols), Rows: number(c.flags['y'], otherwise.Rows)}
}

type command struct {
	flags string
	// operands is the least number of arguments.
	operands int
	run      func(*call) ([]string, error)
}

// silent makes a command of one that prints nothing and cannot fail.
func silent(run func(*call)) func(*call) ([]string, error) {
	return func(c *call) ([]string, error) {
		run(c)
		return nil, nil
	}
}

func commands() map[string]command {
	all := map[string]command{
		"capture-pane":    {"peNaqPCt:", 0, capturePane},
		"copy-mode":       {"qt:", 0, silent(func(c *call) { c.pane.inMode = !c.has('q') })},
		"delete-buffer":   {"b:", 0, silent(func(c *call) { delete(c.buffers, c.flags['b']) })},
		"display-message": {"pt:", 1, func(c *call) ([]string, error) { return []string{c.expand(c.args[0])}, nil }},
		"has-session":     {"t:", 0, silent(func(*call) {})},
		"if-shell":        {"Ft:", 2, ifShell},
		"join-pane":       {"dhvs:t:", 0, joinPane},
		"kill-pane":       {"t:", 0, silent(func(c *call) { c.killPane(c.pane) })},
		"kill-server":     {"", 0, silent(func(c *call) { c.sessions = nil })},
		"kill-session":    {"t:", 0, silent(func(c *call) { c.killSession(c.session) })},
		"link-window":     {"ds:t:", 0, func(c *call) ([]string, error) { return nil, linkWindow(c, false) }},
		"list-buffers":    {"F:f:", 0, listBuffers},
		"list-panes":      {"aF:f:t:", 0, listPanes},
		"list-sessions":   {"F:f:", 0, listSessions},
		"load-buffer":     {"b:", 1, loadBuffer},
		"move-window":     {"ds:t:", 0, func(c *call) ([]string, error) { return nil, linkWindow(c, true) }},
		"new-session":     {"dEPs:n:c:x:y:f:F:", 0, newSession},
		"paste-buffer":    {"dprb:t:", 0, pasteBuffer},
		"refresh-client":  {"A:", 0, refreshClient},
		"resize-pane":     {"x:y:t:", 0, silent(resizePane)},
		"resize-window":   {"x:y:t:", 0, silent(resizePane)},
		"select-pane":     {"deT:t:", 0, silent(selectPane)},
		"send-keys":       {"t:", 0, silent(sendKeys)},
		"set-option":      {"gpqswt:", 2, silent(setOption)},
		"show-options":    {"gswv", 1, func(c *call) ([]string, error) { return []string{c.options[c.args[0]]}, nil }},
		"unlink-window":   {"kt:", 0, silent(func(c *call) { c.unlink(c.session, c.pane.window) })},
	}
	maps.Copy(all, faultCommands())
	return all
}

func (s *server) run(from *client, words []string, guard string) (lines []string, err error) {
	name := words[0]
	cmd, ok := commands()[name]
	if !ok {
		return nil, fmt.Errorf("unknown command: %s", name)
	}
	c := &call{server: s, client: from, guard: guard}
	if c.flags, c.args, err = parseFlags(cmd.flags, words[1:]); err != nil {
		return nil, err
	}
	if len(c.args) < cmd.operands {
		return nil, fmt.Errorf("command %s: too few arguments", name)
	}
	mayMiss := name == "display-message" || name == "if-shell" || !c.has('t') && name == "set-option"
	if c.target, err = s.find(c.flags['t']); err != nil && strings.Contains(cmd.flags, "t") && !mayMiss {
		return nil, err
	}
	lines, err = cmd.run(c)
	if name == s.faults.fatal {
		s.die()
	}
	return lines, err
}

func (*server) die() { syscall.Exit(1) }

func newSession(c *call) ([]string, error) {
	id := c.id('$')
	session := &session{id: id, name: cmp.Or(c.expand(c.flags['s']), id[1:]), options: options{}}
	if _, err := c.find("=" + session.name); err == nil {
		return nil, fmt.Errorf("duplicate session: %s", session.name)
	}
	p, err := c.spawn(session, c.args, c.size(screen.Size{Cols: 80, Rows: 24}))
	if err != nil {
		return nil, err
	}
	p.window = &window{id: c.id('@'), name: c.expand(c.flags['n']), panes: []*pane{p}}
	session.windows = []*window{p.window}
	c.sessions = append(c.sessions, session)
	if c.client != nil && !c.has('d') {
		c.client.session = session
	}
	if c.target = (target{session, p}); c.has('P') {
		return []string{c.expand(c.flags['F'])}, nil
	}
	return nil, nil
}

func linkWindow(c *call, move bool) error {
	source, err := c.find(c.flags['s'])
	if err != nil {
		return err
	}
	c.session.windows = append(c.session.windows, source.pane.window)
	if move {
		c.unlink(source.session, source.pane.window)
	}
	return nil
}

func selectPane(c *call) {
	if c.has('T') {
		c.pane.screen.SetTitle(c.expand(c.flags['T']))
	}
	c.pane.inputOff = c.has('d') || c.pane.inputOff && !c.has('e')
}

func setOption(c *call) {
	name, value := c.args[0], c.args[1]
	switch {
	case c.has('g'), c.has('s'), c.pane == nil:
		c.options[name] = value
	case c.has('p'):
		c.pane.options[name] = value
	case c.has('w'):
		for _, p := range c.pane.window.panes {
			p.options[name] = value
		}
	default:
		c.session.options[name] = value
	}
}

// ifShell knows no command that it could run.
func ifShell(c *call) ([]string, error) {
	branch := c.args[1]
	if !isTrue(c.expand(c.args[0])) {
		branch = strings.Join(c.args[2:], "")
	}
	if branch != "" {
		return nil, fmt.Errorf("unknown command: %s", branch)
	}
	return nil, nil
}
