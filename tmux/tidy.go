package tmux

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/tmux/internal/control"
)

// forget removes the files of a server that has ended or is about to. It needs the lock.
func (s *server) forget() {
	_ = os.RemoveAll(s.files)
	if s.private {
		_ = os.Remove(s.socket)
	}
}

// sweep removes each file and paste buffer whose pane or hub is gone; their names
// start with its. It needs the lock, and returns how many sessions there are, or 0 if it failed.
func (h *hub) sweep(ctx context.Context) (sessions int) {
	entries, _ := os.ReadDir(h.files)
	blocks, err := h.conn.Query(ctx, new(control.Script).
		Add("list-sessions", "-F", ":#{session_name}").
		Add("list-buffers", "-F", "#{buffer_name}"))
	if err != nil {
		return 0
	}
	tags, err := h.tags(ctx, "")
	if err != nil {
		return 0
	}
	live := map[string]bool{}
	for _, session := range blocks[0] {
		live[session[1:]] = true
	}
	for _, t := range tags {
		live[t.Instance] = true
	}
	stale := func(name string) bool {
		holder, _, _ := strings.Cut(name, ".")
		return !live[holder]
	}
	for _, entry := range entries {
		if stale(entry.Name()) {
			_ = os.RemoveAll(filepath.Join(h.files, entry.Name()))
		}
	}
	for _, buffer := range blocks[1] {
		if strings.HasPrefix(buffer, hubPrefix) && stale(buffer) {
			h.tell("delete-buffer", "-b", buffer)
		}
	}
	return len(blocks[0])
}

// leave ends the hub, and with it a server that has nothing else. It needs the lock.
func (h *hub) leave(ctx context.Context) {
	sessions := h.sweep(ctx)
	_, _ = h.conn.Do(ctx, new(control.Script).Add("kill-session", "-t", h.conn.Session()))
	h.conn.Close()
	if sessions == 1 {
		// With no socket, nobody finds the server half gone.
		h.forget()
	}
	// This succeeds only if no other hub or pane has a file there.
	_ = os.Remove(h.files)
}
