package faketmux

import (
	"maps"
	"slices"
)

func (c *call) list(scopes []scope) (lines []string, _ error) {
	for _, vars := range scopes {
		if !c.has('f') || isTrue(c.expandIn(vars, c.flags['f'])) {
			lines = append(lines, c.expandIn(vars, c.flags['F']))
		}
	}
	return lines, nil
}

func listPanes(c *call) ([]string, error) {
	var scopes []scope
	for _, t := range c.all() {
		if c.has('a') || t.session == c.session && t.pane.window == c.pane.window {
			scopes = append(scopes, c.scope(t))
		}
	}
	return c.list(scopes)
}

func listSessions(c *call) ([]string, error) {
	var scopes []scope
	for _, session := range c.sessions {
		scopes = append(scopes, c.scope(target{session, session.windows[0].panes[0]}))
	}
	return c.list(scopes)
}

func listBuffers(c *call) ([]string, error) {
	var scopes []scope
	for _, name := range slices.Sorted(maps.Keys(c.buffers)) {
		scopes = append(scopes, func(string) string { return name })
	}
	return c.list(scopes)
}
