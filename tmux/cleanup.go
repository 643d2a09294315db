package tmux

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/tmux/internal/control"
)

// removeFiles removes the files of a server that has ended or is about to. It needs the lock.
func (s *server) removeFiles() {
	_ = os.RemoveAll(s.files)
	if s.private {
		_ = os.Remove(s.socket)
	}
}

// sweep removes the files and paste buffers of panes and control sessions that have gone. Each has
// a name that starts with its pane's instance or its session's name. It needs the server's lock,
// and returns how many sessions there are, or 0 if it failed.
func (cs *controlSession) sweep(ctx context.Context) (sessions int) {
	entries, _ := os.ReadDir(cs.files)
	blocks, err := cs.conn.Query(ctx, new(control.Script).
		Add("list-sessions", "-F", ":#{session_name}").
		Add("list-buffers", "-F", "#{buffer_name}"))
	if err != nil {
		return 0
	}
	tags, err := cs.tags(ctx, "")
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
		owner, _, _ := strings.Cut(name, ".")
		return !live[owner]
	}
	for _, entry := range entries {
		if stale(entry.Name()) {
			_ = os.RemoveAll(filepath.Join(cs.files, entry.Name()))
		}
	}
	for _, buffer := range blocks[1] {
		if strings.HasPrefix(buffer, controlSessionPrefix) && stale(buffer) {
			cs.sendBestEffort("delete-buffer", "-b", buffer)
		}
	}
	return len(blocks[0])
}

// leave ends the control session, and with it a server that has nothing else. It needs the lock.
func (cs *controlSession) leave(ctx context.Context) {
	sessions := cs.sweep(ctx)
	_, _ = cs.conn.Do(ctx, new(control.Script).Add("kill-session", "-t", cs.conn.Session()))
	cs.conn.Close()
	if sessions == 1 {
		// Removing the socket keeps other processes from connecting to the server while it exits.
		cs.removeFiles()
	}
	// This succeeds only if no other control session or pane has a file there.
	_ = os.Remove(cs.files)
}
