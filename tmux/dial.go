package tmux

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/tmux/internal/control"
)

const hubPrefix = "panekit_hub_"

// dial attaches a control client to a new hub, and clears away what dead processes left.
func (b *Backend) dial(ctx context.Context, s *server, r reach) (*hub, error) {
	unlock, err := b.lock(ctx, s)
	if err != nil {
		return nil, err
	}
	defer unlock()
	err = s.vet(ctx)
	fresh := errors.Is(err, errNoServer)
	if fresh {
		s.forget()
		if r == mayStart {
			err = s.startable()
		}
	}
	if err != nil {
		return nil, err
	}

	h := newHub(b, s, hubPrefix+strings.ToLower(rand.Text()[:10]))
	conn, err := control.Dial(ctx, s.command(context.WithoutCancel(ctx), s.hubArgs(h.name, fresh)...), b.opts.beat(), h)
	if errors.Is(err, control.ErrBroken) {
		err = fmt.Errorf("%w: attach to tmux at %s: %w: %w", backend.ErrUnavailable, s.socket, errRebuffed, err)
	}
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	h.conn = conn
	b.mu.Unlock()
	blocks, err := conn.Do(ctx, new(control.Script).Add("display-message", "-p", "#{pid}.#{start_time}"))
	if err != nil {
		conn.Close()
		return nil, err
	}
	h.instance = strings.Join(blocks[0], "")
	if !fresh {
		h.sweep(ctx)
	}
	b.opts.Logger.Debug("attached to tmux", "socket", s.socket, "version", s.version, "started", fresh)
	return h, nil
}

// hubArgs makes the hub's one window of its own, which stays current so that no
// pane is told that it has the focus. With pause-after, a server whose client lags
// drops the backlog and says so, where it would grow without limit.
func (s *server) hubArgs(name string, fresh bool) []string {
	args := []string{"-C"}
	if fresh {
		// The message log would replay our commands. Under the default window-size,
		// a pane would start at the size of someone who is watching another.
		args = append(args, "set-option", "-s", "message-limit", "0", ";", "set-option", "-gw", "window-size", "largest", ";")
	} else {
		args = append(args, "-N")
	}
	return append(args,
		"new-session", "-E", "-s", name, "-n", "panekit", "-f", "pause-after=5", "--",
		"/bin/sh", "-c", "trap '' INT QUIT TSTP; while read -r _; do :; done",
		";", "set-option", "-t", "="+name+":", "destroy-unattached", "on",
		";", "set-option", "-t", "="+name+":", "detach-on-destroy", "on")
}

// forget removes the files of a server that has ended or is about to. It needs the lock.
func (s *server) forget() {
	_ = os.RemoveAll(s.files)
	if s.private {
		_ = os.Remove(s.socket)
	}
}

// sweep removes each file and paste buffer whose pane or hub is gone; their names
// start with its. It needs the lock, and returns the sessions, or nil if it failed.
func (h *hub) sweep(ctx context.Context) (sessions []string) {
	entries, _ := os.ReadDir(h.files)
	blocks, err := h.conn.Do(ctx, new(control.Script).
		Add("list-sessions", "-F", "#{session_name}").
		Add("list-buffers", "-F", "#{buffer_name}", "-f", "#{m:"+hubPrefix+"*,#{buffer_name}}"))
	if err != nil {
		return nil
	}
	tags, err := h.tags(ctx, "")
	if err != nil {
		return nil
	}
	live := map[string]bool{}
	for _, session := range blocks[0] {
		live[session] = true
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
		if stale(buffer) {
			h.tell("delete-buffer", "-b", buffer)
		}
	}
	return blocks[0]
}

// leave tidies up before the client detaches. It needs the lock.
func (h *hub) leave(ctx context.Context) {
	sessions := h.sweep(ctx)
	otherHub := func(name string) bool { return name != h.name && strings.HasPrefix(name, hubPrefix) }
	switch {
	case len(sessions) == 1:
		// The server ends with our hub. With no socket, nobody finds it half gone.
		h.forget()
	case len(sessions) > 1 && !slices.ContainsFunc(sessions, otherHub):
		_ = os.Remove(h.files)
	}
}
