package faketmux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A target is a pane, and the session that it was found through.
type target struct {
	session *session
	pane    *pane
}

func (s *server) all() (all []target) {
	for _, session := range s.sessions {
		for _, w := range session.windows {
			for _, p := range w.panes {
				all = append(all, target{session, p})
			}
		}
	}
	return all
}

// find understands "%1", "@1", "$1", "$1:@2", "name" and "=name:". A bare name matches by prefix.
func (s *server) find(spec string) (target, error) {
	first, second, _ := strings.Cut(spec, ":")
	for _, t := range s.all() {
		names := []string{t.pane.id, t.pane.window.id, t.session.id, "=" + t.session.name}
		if (slices.Contains(names, first) || strings.HasPrefix(t.session.name, first)) && (second == "" || second == t.pane.window.id) {
			return t, nil
		}
	}
	kind := map[string]string{"%": "pane", "@": "window"}[spec[:min(1, len(spec))]]
	return target{}, fmt.Errorf("can't find %s: %s", cmp.Or(kind, "session"), spec)
}
