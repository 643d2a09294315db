package herdr

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/statefile"
)

const (
	socketVar  = "HERDR_SOCKET_PATH"
	sessionVar = "HERDR_SESSION"
	binaryVar  = "HERDR_BIN_PATH"
	paneVar    = "HERDR_PANE_ID"

	defaultSession = "default"

	// maxStem leaves room for herdr's second socket, whose name replaces the first's extension.
	maxStem = len(unix.RawSockaddrUnix{}.Path) - len("-client.sock\x00")
)

var sessionName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

func findSocket(opts Options) (string, error) {
	if opts.Socket != "" && opts.Session != "" {
		return "", fmt.Errorf("%w: give herdr's Socket or its Session, not both", backend.ErrInvalid)
	}
	socket := opts.Socket
	if opts.Session == "" {
		socket = cmp.Or(socket, os.Getenv(socketVar))
	}
	if socket == "" {
		session := cmp.Or(opts.Session, os.Getenv(sessionVar), defaultSession)
		if !sessionName.MatchString(session) || session == "." || session == ".." {
			return "", fmt.Errorf("%w: the herdr session name %q is not 1 to 64 letters, digits, dots, dashes and underscores", backend.ErrInvalid, session)
		}
		socket = sessionSocket(session)
	}
	socket, err := filepath.Abs(socket)
	if err == nil && len(socket)-len(filepath.Ext(socket)) > maxStem {
		err = fmt.Errorf("%w: the herdr socket path %q is longer than %d bytes before its extension; choose a shorter one", backend.ErrInvalid, socket, maxStem)
	}
	return socket, err
}

// sessionSocket does not use os.UserConfigDir: herdr keeps to ~/.config on macOS too.
func sessionSocket(session string) string {
	base := os.TempDir()
	if home := os.Getenv("HOME"); home != "" {
		base = filepath.Join(home, ".config")
	}
	dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), base), "herdr")
	if session != defaultSession {
		dir = filepath.Join(dir, "sessions", session)
	}
	return filepath.Join(dir, "herdr.sock")
}

// sessionOf returns the session whose saved layout a server on socket should use.
// A socket that is no session's gets its own, or the server would restore and then
// overwrite the user's layout.
func sessionOf(socket string) string {
	for _, session := range []string{defaultSession, filepath.Base(filepath.Dir(socket))} {
		if path, err := filepath.Abs(sessionSocket(session)); err == nil && path == socket {
			return session
		}
	}
	return "panekit-" + statefile.Key(socket)
}

func binaryFromEnv() string {
	if path := os.Getenv(binaryVar); filepath.IsAbs(path) {
		return path
	}
	return "herdr"
}

func (b *Backend) binary() (string, error) {
	path, err := execspec.LookPath(b.opts.Binary, cmp.Or(os.Getenv("PATH"), execspec.SystemPath))
	if err != nil {
		// err is not wrapped: it would blame the caller's input.
		return "", fmt.Errorf("%w: there is no program %q to run; install herdr %s or later, or set %s", backend.ErrUnavailable, b.opts.Binary, minVersion, binaryVar)
	}
	return path, nil
}
