package tmux

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/tmux/internal/control"
)

// defaultPatience outlasts the stalls of a busy machine.
const defaultPatience = 15 * time.Second

const maxOwner = 1024

// Options configures a [Backend]. The zero value works.
type Options struct {
	// Owner says whose panes these are: any text of up to 1024 bytes. Backends with
	// the same Owner and Socket see the same panes, in any process. Empty means a name
	// made from this executable's path, or under "go run" its package and directory.
	Owner string

	// Socket is the path of the server to use, whose settings are left as they are.
	// If none listens there, Open starts one with no configuration.
	// Empty means the owner's private server.
	Socket string

	// Binary is the tmux to run, and must be the server's version. Empty means "tmux" in PATH.
	Binary string

	// Patience is how long the server may be out of reach before its panes are
	// given up with [backend.ErrLost]. Liveness is unknown after a fifth of it.
	// Zero means 15 s.
	Patience time.Duration

	// Linger is how long a pane whose program has exited keeps its last screen and
	// status, if nobody destroys it. Zero means a day.
	Linger time.Duration

	// RingSize is how many bytes of each pane's output are kept. Zero means 256 KiB.
	RingSize int

	// Logger gets connections, losses and gaps, and never a pane's text. Nil means silence.
	Logger *slog.Logger
}

func (o Options) withDefaults() (_ Options, err error) {
	switch {
	case len(o.Owner) > maxOwner:
		return o, fmt.Errorf("%w: the owner's name has %d bytes; the limit is %d", backend.ErrInvalid, len(o.Owner), maxOwner)
	case !utf8.ValidString(o.Owner):
		return o, fmt.Errorf("%w: the owner's name %q is not UTF-8, so a stored Ref would not keep it", backend.ErrInvalid, o.Owner)
	case o.Linger < 0 || o.RingSize < 0 || o.Patience != 0 && o.Patience < time.Millisecond:
		return o, fmt.Errorf("%w: Linger and RingSize cannot be negative, nor Patience under 1ms", backend.ErrInvalid)
	}
	if o.Owner == "" {
		if o.Owner, err = programName(); err != nil {
			return o, fmt.Errorf("name this program's tmux server: %w; set Options.Owner", err)
		}
	}
	if o.Socket != "" {
		if o.Socket, err = filepath.Abs(o.Socket); err != nil {
			return o, fmt.Errorf("find the tmux socket: %w", err)
		}
	}
	o.Binary = cmp.Or(o.Binary, "tmux")
	o.Patience = cmp.Or(o.Patience, defaultPatience)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o, nil
}

// heartbeat is the interval at which the connection is checked. It also limits waits that we can
// do without.
func (o Options) heartbeat() time.Duration { return o.Patience / control.Beats }

func programName() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	identity := path
	// "go run" builds to a new place each time.
	if info, ok := debug.ReadBuildInfo(); ok && strings.Contains(path, "/go-build") {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		identity = info.Path + "\x00" + dir
	}
	return strings.ToValidUTF8(filepath.Base(path), "") + "-" + digest(identity), nil
}

// digest is short because a socket's whole path has to fit in about 100 bytes.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:10])
}
