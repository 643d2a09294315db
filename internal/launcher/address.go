package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/statefile"
)

// FromEnvironment fills in the parts of an address that our environment chooses. It makes nothing.
//
// The runtime directory is $PANEKIT_RUNTIME_DIR, else /tmp/panekit-UID, which is short enough for
// sockets. TMPDIR and XDG_RUNTIME_DIR differ between a user's logins, services and cron jobs.
func FromEnvironment(at backend.Address, binary string) (backend.Address, error) {
	dir, err := filepath.Abs(cmp.Or(os.Getenv("PANEKIT_RUNTIME_DIR"), "/tmp/panekit-"+strconv.Itoa(os.Geteuid())))
	if err != nil {
		return at, fmt.Errorf("find the runtime directory: %w", err)
	}
	at.RuntimeDir = dir
	// A program that is missing is reported by the first call that needs it.
	if path, err := exec.LookPath(binary); err == nil {
		at.Binary, _ = filepath.Abs(path)
	}
	return at, nil
}

// MakeRuntimeDir creates a runtime directory, or checks that it is private.
func MakeRuntimeDir(dir string) error {
	if err := statefile.MkdirAll(dir); err != nil {
		return fmt.Errorf("make the runtime directory (PANEKIT_RUNTIME_DIR chooses another): %w", err)
	}
	return nil
}

// Delegates attaches to a backend's panes that were opened under another environment.
// It keeps a further backend for each address that it meets.
type Delegates struct {
	// Own is the backend that delegates.
	Own backend.Backend
	// New returns a backend like Own that has the given address and runs the given
	// program. An empty one means Own's.
	New func(at backend.Address, binary string) backend.Backend
	// RuntimeDirOf returns the runtime directory of the launch in dir, if that can be ref's.
	RuntimeDirOf func(dir string, ref backend.Ref) (string, bool)

	mu     sync.Mutex
	made   map[backend.Address]backend.Backend
	closed bool
}

// Takes reports whether ref is for [Delegates.Attach].
func (d *Delegates) Takes(ref backend.Ref) bool {
	return ref.Address != d.Own.Address() && ref.Matches(d.Own.Address())
}

// Attach returns the pane that ref names. A ref with no pane id is looked up by its name.
func (d *Delegates) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	addresses, err := d.candidates(ref)
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("attach to the pane %q: %w: its runtime directory and its process have both gone", ref.Name, backend.ErrGone)
	for _, ref.Address = range addresses {
		b, closedErr := d.backendAt(ref.Address)
		if closedErr != nil {
			return nil, closedErr
		}
		var pane backend.Pane
		if pane, err = backend.Find(ctx, b, ref); !errors.Is(err, backend.ErrGone) {
			return pane, err
		}
	}
	return nil, err
}

// candidates returns the addresses at which ref's pane can be.
func (d *Delegates) candidates(ref backend.Ref) ([]backend.Address, error) {
	if ref.RuntimeDir == "" {
		return d.discover(ref)
	}
	if _, err := os.Stat(ref.RuntimeDir); errors.Is(err, fs.ErrNotExist) && !ref.Adopted {
		// After a reboot or a logout, we may not be allowed to make the directory again.
		live, err := Running(func(dir string) bool { return strings.HasPrefix(dir, ref.RuntimeDir+"/") })
		if len(live) == 0 {
			return nil, err
		}
	}
	return []backend.Address{ref.Address}, nil
}

// discover finds the addresses for a ref that was stored with no runtime directory. The command
// line of a live launcher shows its directory.
func (d *Delegates) discover(ref backend.Ref) ([]backend.Address, error) {
	var addresses []backend.Address
	_, err := Running(func(dir string) bool {
		at, ok := d.Own.Address(), false
		at.RuntimeDir, ok = d.RuntimeDirOf(dir, ref)
		if ok {
			addresses = append(addresses, at)
		}
		return ok
	})
	return slices.Compact(append(addresses, d.Own.Address())), err
}

func (d *Delegates) backendAt(at backend.Address) (backend.Backend, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed:
		return nil, fmt.Errorf("%w: the backend is closed", backend.ErrDetached)
	case at == d.Own.Address():
		return d.Own, nil
	case d.made == nil:
		d.made = map[backend.Address]backend.Backend{}
	}
	if d.made[at] == nil {
		// An upgrade may have removed the program that opened the pane.
		binary, _ := exec.LookPath(at.Binary)
		d.made[at] = d.New(at, binary)
	}
	return d.made[at], nil
}

// Close closes the further backends.
func (d *Delegates) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, b := range d.made {
		_ = b.Close() // A multiplexer's backend only detaches, which cannot fail.
	}
}
