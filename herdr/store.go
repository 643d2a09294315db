package herdr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

const (
	recordVersion = 1
	lockSuffix    = ".lock"
	// lockTimeout limits the wait for a lock whose holder has been stopped.
	lockTimeout = time.Minute
)

// A record is written before its pane is made and removed after the pane has gone,
// so that whoever comes after a crash knows what to look for. herdr cannot hold
// this for us: it restores labels and ids onto fresh shells.
type record struct {
	Name   string `json:"name"`
	Label  string `json:"label"`
	Marker string `json:"marker"`
	// Launch names the launcher's directory, and Argv is what the pane runs.
	// No other launch has the same.
	Launch string   `json:"launch"`
	Argv   []string `json:"argv"`
	// Caller is the terminal that the pane was put beside.
	Caller string `json:"caller,omitempty"`

	// These are unset while the pane is half made.
	Pane     string           `json:"pane,omitempty"`
	Terminal string           `json:"terminal,omitempty"`
	Launcher proctree.Process `json:"launcher,omitzero"`
	Program  proctree.Process `json:"program,omitzero"`

	// Closing says that the pane is half destroyed.
	Closing bool `json:"closing,omitempty"`
}

func (r record) halfMade() bool { return r.Terminal == "" }

func (r record) tree() proctree.Tree { return r.Program.Tree(r.Marker).Under(r.Launcher) }

func (b *Backend) ref(r record) backend.Ref {
	return backend.Ref{Address: b.Address(), Instance: r.Terminal, Pane: r.Pane, Name: r.Name}
}

// A store holds the slots of one address. All addresses share one flat directory,
// so that none leaves an empty one behind.
type store struct {
	dir    string
	prefix string // of this address's keys
	server string // the key of its socket
}

func storeAt(at backend.Address) store {
	return store{
		dir:    filepath.Join(at.RuntimeDir, backendName),
		prefix: statefile.Key(at.Owner+"\x00"+at.Socket) + ".",
		server: statefile.Key(at.Socket),
	}
}

// store returns the backend's store, whose directory it makes.
func (b *Backend) store() (store, error) {
	s := storeAt(b.address)
	if err := launcher.MakeRuntimeDir(b.address.RuntimeDir); err != nil {
		return s, err
	}
	return s, statefile.MkdirAll(s.dir)
}

// hasLaunch reports whether a launch's directory is in one of the store's slots.
func (s store) hasLaunch(dir string) bool {
	return strings.HasPrefix(dir, filepath.Join(s.dir, s.prefix))
}

// keys returns the key of each slot that has left anything on disk.
func (s store) keys() ([]string, error) {
	entries, err := os.ReadDir(s.dir)
	var keys []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.prefix) {
			keys = append(keys, strings.TrimSuffix(entry.Name(), lockSuffix))
		}
	}
	return keys, err
}

func (s store) serverLockPath() string { return filepath.Join(s.dir, s.server+lockSuffix) }

// lockServer is held, by any owner, to start the server, or to arrange or close its panes.
func (s store) lockServer(ctx context.Context) (unlock func(), err error) {
	return lock(ctx, s.serverLockPath())
}

// removeStaleLock removes the server's lock file if a killed holder left it.
func (s store) removeStaleLock() {
	if held, err := statefile.TryLock(s.serverLockPath()); err == nil {
		held.Discard()
	}
}

// A slot is the place of one pane name on disk.
type slot struct {
	store
	key string
}

func (s store) slot(name string) slot { return slot{s, s.prefix + statefile.Key(name)} }

func (s slot) path(names ...string) string {
	return filepath.Join(s.dir, s.key, filepath.Join(names...))
}

// lock is held to make, repair or remove the slot's pane.
func (s slot) lock(ctx context.Context) (unlock func(), err error) {
	return lock(ctx, s.path()+lockSuffix)
}

// load's error matches [backend.ErrGone] if the slot is empty.
func (s slot) load() (r record, err error) {
	err = statefile.ReadJSON(s.path("pane.json"), recordVersion, &r)
	if errors.Is(err, fs.ErrNotExist) {
		err = backend.ErrGone
	}
	return r, err
}

func (s slot) save(r record) error {
	return statefile.WriteJSON(s.path("pane.json"), recordVersion, r, statefile.Atomic)
}

func (s slot) clear() error {
	s.removeStaleLock()
	return os.RemoveAll(s.path())
}

func lock(ctx context.Context, path string) (unlock func(), err error) {
	ctx, cancel := await.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if unlock, err = launcher.Lock(ctx, path); err != nil {
		return nil, fmt.Errorf("wait for another user of herdr's panes: %w", err)
	}
	return unlock, nil
}
