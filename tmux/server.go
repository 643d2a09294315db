package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
)

const maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

var errNoServer = errors.New("no tmux server is running")

// A server is the place of one tmux server, running or not.
type server struct {
	binary  string
	version version
	socket  string
	private bool
	// files is our directory for this server's launches and pastes.
	files string
}

// serverAt finds the paths, and neither makes nor runs anything.
func serverAt(at backend.Address) *server {
	s := &server{socket: at.Socket, private: at.Socket == ""}
	if s.private {
		s.socket = filepath.Join(at.RuntimeDir, "tmux-"+digest(at.Owner)+".sock")
	}
	// Every spelling of one socket has to share its lock.
	s.files = filepath.Join(at.RuntimeDir, "tmux-"+digest(resolveParents(s.socket)))
	return s
}

// resolveParents follows the symbolic links in as many of path's directories as exist.
func resolveParents(path string) string {
	dir := filepath.Dir(path)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil && dir != path {
		resolved = resolveParents(dir)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

// locate is serverAt for a server that is about to be used. It makes the runtime directory, and
// checks the length of the socket's path.
func locate(at backend.Address) (*server, error) {
	if err := launcher.MakeRuntimeDir(at.RuntimeDir); err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrUnavailable, err)
	}
	s := serverAt(at)
	advice := "choose a shorter one"
	if s.private {
		advice = "set PANEKIT_RUNTIME_DIR to a shorter directory"
	}
	if len(s.socket) > maxSocketPath {
		return nil, fmt.Errorf("%w: the tmux socket path %q is too long: %d bytes, and the limit is %d; %s",
			backend.ErrUnavailable, s.socket, len(s.socket), maxSocketPath, advice)
	}
	return s, nil
}

// findBinary fills in the binary and its version.
func (s *server) findBinary(ctx context.Context, name string) error {
	path, err := exec.LookPath(name)
	if err == nil {
		s.binary, err = filepath.Abs(path)
	}
	if err != nil {
		return fmt.Errorf("%w: %w; install tmux 3.2a or later", backend.ErrUnavailable, err)
	}
	output, err := s.run(ctx, "-V")
	number, isTmux := strings.CutPrefix(output, "tmux ")
	s.version = parseVersion(number)
	switch {
	case err != nil:
		return fmt.Errorf("%w: ask %s for its version: %w", backend.ErrUnavailable, s.binary, err)
	case !isTmux:
		return fmt.Errorf("%w: %s is not tmux: -V printed %.80q", backend.ErrUnavailable, s.binary, output)
	case !s.version.atLeast(3, 2, 'a'):
		return fmt.Errorf("%w: %s is tmux %s, which is too old; install 3.2a or later", backend.ErrUnavailable, s.binary, number)
	}
	return nil
}

// command returns a tmux command with few variables. A server keeps the environment that it was
// started with, and shows it to any client.
func (s *server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, append([]string{"-u", "-S", s.socket, "-f", os.DevNull}, args...)...)
	cmd.Dir = "/"
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "LOGNAME", "PATH", "SHELL", "USER"}, name)
	})
	execspec.Disown(cmd)
	return cmd
}

func (s *server) run(ctx context.Context, args ...string) (string, error) {
	cmd := s.command(ctx, args...)
	// A stopped server keeps open the pipe that the client passed to it.
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	output := strings.TrimSpace(string(out))
	switch {
	case err != nil && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("%w: %.200q", err, output)
	}
	return output, nil
}
