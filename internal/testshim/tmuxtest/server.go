package tmuxtest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// A Server is a tmux server that a test drives as a person would, with a process for each command.
type Server struct {
	Tmux
	Socket string
}

// Server returns a place for a server, where none runs until the first session is
// made. Whatever runs there ends with the test.
func (tm Tmux) Server(t testing.TB) Server {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "pk") //nolint:usetesting // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	s := Server{tm, filepath.Join(dir, "s")}
	t.Cleanup(func() {
		_, _ = s.Try("kill-server")
		_ = os.RemoveAll(dir)
	})
	return s
}

// Try runs a tmux command, and returns what it printed less the last newline.
func (s Server) Try(args ...string) (string, error) {
	return run(s.Binary, append([]string{"-u", "-f", os.DevNull, "-S", s.Socket}, args...)...)
}

// Run is Try for a command that must succeed.
func (s Server) Run(t testing.TB, args ...string) string {
	t.Helper()
	said, err := s.Try(args...)
	if err != nil {
		t.Fatalf("tmux %q: %v", args, err)
	}
	return said
}

// Pane runs argv in a new session of 120x40, and returns its pane's id.
func (s Server) Pane(t testing.TB, argv ...string) string {
	t.Helper()
	return s.Run(t, slices.Concat([]string{"new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pane_id}", "--"}, argv)...)
}

// Show expands a format for a pane.
func (s Server) Show(t testing.TB, pane, format string) string {
	t.Helper()
	return s.Run(t, "display-message", "-p", "-t", pane, format)
}

// PID returns the server's process id.
func (s Server) PID(t testing.TB) int {
	t.Helper()
	pid, err := strconv.Atoi(s.Run(t, "display-message", "-p", "#{pid}"))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}
