package herdr

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
)

// rebuild makes the record of an empty slot again from the process table and the server, since a
// cleaner of /tmp may have removed it while the pane lives. Its error matches [backend.ErrGone] if
// the slot has no pane.
func (b *Backend) rebuild(ctx context.Context, s slot, name string) (*managed, location, error) {
	live, err := launcher.Running(func(dir string) bool { return filepath.Dir(dir) == s.path() })
	if len(live) == 0 {
		return nil, location{}, goneUnless(err)
	}
	l := live[0]
	r := record{Name: name, Launch: filepath.Base(l.Dir), Argv: l.Argv, Launcher: l.Process}
	if r.Program, err = l.Program(); err != nil {
		return nil, location{}, err
	}
	at, err := b.locate(ctx, r)
	if err != nil {
		return nil, location{}, err
	}
	r.Marker, r.Pane, r.Terminal = r.Program.Marker(), at.pane.ID, at.pane.Terminal
	m, err := b.manage(s, r)
	return m, at, err
}

// rebuildForRef is rebuild for the pane that ref names.
func (b *Backend) rebuildForRef(ctx context.Context, s slot, ref backend.Ref) (*managed, error) {
	m, _, err := b.rebuild(ctx, s, ref.Name)
	if err == nil && m.Terminal != ref.Instance {
		// A live handoff gives the same pane a new terminal.
		err = lost(errors.New("its record has been removed, and a pane of its name runs that may or may not be the same"))
	}
	return m, err
}

// confirmUnlisted returns nil once each of the launchers is either listed or gone.
func (b *Backend) confirmUnlisted(ctx context.Context, live []launcher.Live, listed map[string]bool) error {
	var unlisted []launcher.Live
	for _, l := range live {
		if !listed[filepath.Base(filepath.Dir(l.Dir))] {
			unlisted = append(unlisted, l)
		}
	}
	if err := launcher.ConfirmGone(ctx, unlisted, b.opts.Socket); err != nil {
		return fmt.Errorf("list panes: a record has been removed: %w", err)
	}
	return nil
}

// runtimeDirOf implements RuntimeDirOf of [launcher.Delegates].
func runtimeDirOf(dir string, ref backend.Ref) (string, bool) {
	at := ref.Address
	at.RuntimeDir = filepath.Dir(filepath.Dir(filepath.Dir(dir)))
	return at.RuntimeDir, storeAt(at).slot(ref.Name).path() == filepath.Dir(dir)
}
