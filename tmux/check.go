package tmux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/panekit/panekit/backend"
)

// listening returns errNoServer only when there is certainly none.
func (s *server) listening() error {
	if info, err := os.Stat(s.socket); err == nil && info.Mode().Type() != fs.ModeSocket {
		// tmux would delete it to make room.
		return fmt.Errorf("%w: %s is not a socket; name a tmux server's socket", backend.ErrUnavailable, s.socket)
	}
	conn, err := net.Dial("unix", s.socket)
	switch {
	case err == nil:
		return conn.Close()
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return errNoServer
	case errors.Is(err, syscall.EAGAIN):
		return fmt.Errorf("%w: %w", backend.ErrLost, err)
	}
	return fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
}

// startable checks that the socket's directory exists, because tmux reports success even when it
// is missing.
func (s *server) startable() error {
	if _, err := os.Stat(filepath.Dir(s.socket)); err != nil {
		return fmt.Errorf("%w: no tmux server can start at %s: %w; create the directory", backend.ErrUnavailable, s.socket, err)
	}
	return nil
}

// errClientRefused comes from a server of another version, and also from one that is exiting or
// short of CPU.
var errClientRefused = errors.New("the server turned the client away")

// checkUsable asks a running server, through a plain client, whether a control client can safely
// attach. A control client of another version would hang with no message. It returns the control
// sessions that have no client.
func (s *server) checkUsable(ctx context.Context) (idleSessions []string, err error) {
	if err := s.listening(); err != nil {
		return nil, err
	}
	output, err := s.run(ctx, "-N", "display-message", "-p", "tmux #{version}",
		";", "show-options", "-gwv", "window-size", ";", "show-options", "-sv", "command-alias",
		";", "list-sessions", "-F", "#{session_name}", "-f", "#{&&:#{m:"+controlSessionPrefix+"*,#{session_name}},#{==:#{session_attached},0}}")
	lines := append(strings.Split(output, "\n"), "")
	theirs, answered := strings.CutPrefix(lines[0], "tmux ")
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: %w (%w); if the one at %s is not version %s like %s, use the tmux that started it",
			backend.ErrUnavailable, errClientRefused, err, s.socket, s.version, s.binary)
	case !answered:
		return nil, fmt.Errorf("%w: %w: the one at %s did not give its version", backend.ErrUnavailable, errClientRefused, s.socket)
	case theirs != s.version.name:
		return nil, fmt.Errorf("%w: the tmux server at %s is version %.20q, but %s is %s; use the tmux that started it",
			backend.ErrUnavailable, s.socket, theirs, s.binary, s.version)
	case lines[1] == "manual" && s.version.crashesOnManualSize():
		return nil, fmt.Errorf("%w: a new session would crash tmux %s at %s, whose global window-size is manual; set it for each window instead",
			backend.ErrUnavailable, s.version, s.socket)
	}
	for _, line := range lines[2:] {
		switch name, _, isAlias := strings.Cut(line, "="); {
		case isAlias && slices.Contains(commandsUsed(), name):
			return nil, fmt.Errorf("%w: the tmux server at %s has a command-alias that replaces %s; give the alias another name",
				backend.ErrUnavailable, s.socket, name)
		case !isAlias && strings.HasPrefix(name, controlSessionPrefix):
			idleSessions = append(idleSessions, name)
		}
	}
	return idleSessions, nil
}

func commandsUsed() []string {
	return strings.Fields(`capture-pane copy-mode delete-buffer display-message has-session if-shell join-pane
		kill-pane kill-session link-window list-buffers list-panes list-sessions load-buffer move-window new-session
		paste-buffer refresh-client rename-session resize-pane resize-window select-pane send-keys set-option show-options unlink-window`)
}
