package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/panekit/panekit/internal/statefile"
)

const formatVersion = 1

// The files in a run's directory.
const (
	// receiptFile is written durably, at the steps that a power cut must not undo.
	receiptFile = "receipt.json"
	// progressFile has the same form and is written cheaply in between. It counts only if it is whole and newer.
	progressFile = "progress.json"
	lockFile     = "lock"
	// privateDir holds what the agent's launch and a later holder need. It goes with the pane.
	privateDir = "private"
)

// A store is the directory that has a directory for each run.
type store string

func (s store) dir(id string) string { return filepath.Join(string(s), statefile.Key(id)) }

func stateError(err error) error {
	if err == nil || errors.Is(err, ErrState) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrState, err)
}

// tryLock returns nil, and no error, if another owner holds the run.
func (s store) tryLock(id string) (*statefile.Lock, error) {
	if err := statefile.MkdirAll(s.dir(id)); err != nil {
		return nil, stateError(err)
	}
	lock, err := statefile.TryLock(filepath.Join(s.dir(id), lockFile))
	if errors.Is(err, statefile.ErrLocked) {
		return nil, nil
	}
	return lock, stateError(err)
}

func (s store) waitLock(ctx context.Context, id string) (*statefile.Lock, error) {
	for {
		lock, err := statefile.WaitLock(ctx, filepath.Join(s.dir(id), lockFile))
		switch {
		case err == nil:
			return lock, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, stateError(err)
		}
		// The last holder removed the run.
		if lock, err = s.tryLock(id); lock != nil || err != nil {
			return lock, err
		}
	}
}

// load returns the record of a run, or an error matching ErrNoRun.
func (s store) load(id string) (*record, error) {
	rec, err := loadRecord(s.dir(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %q", ErrNoRun, id)
	}
	return rec, stateError(err)
}

func loadRecord(dir string) (*record, error) {
	var rec, progress record
	path := filepath.Join(dir, receiptFile)
	if err := statefile.ReadJSON(path, formatVersion, &rec); err != nil {
		return nil, err
	}
	if !rec.whole(dir) {
		return nil, fmt.Errorf("%s: %w: it is not this run's whole receipt", path, statefile.ErrCorrupt)
	}
	err := statefile.ReadJSON(filepath.Join(dir, progressFile), formatVersion, &progress)
	switch {
	case errors.Is(err, statefile.ErrNewer):
		return nil, err
	case err == nil && progress.Revision > rec.Revision && progress.whole(dir):
		return &progress, nil
	}
	return &rec, nil
}

func (r *record) whole(dir string) bool {
	phased := r.Phase == Opening || r.Phase == Running || r.Phase == Finished && r.Result != nil
	return phased && r.Marker != "" && r.Delivery != "" && statefile.Key(r.ID) == filepath.Base(dir)
}

func (s store) save(rec *record, safety statefile.Safety) error {
	name := progressFile
	if safety == statefile.Durable {
		name = receiptFile
	}
	rec.Revision++
	err := statefile.WriteJSON(filepath.Join(s.dir(rec.ID), name), formatVersion, rec, safety)
	if err == nil && rec.Revision == 1 {
		err = statefile.SyncDir(string(s))
	}
	return stateError(err)
}

// dirs returns the runs' directories.
func (s store) dirs() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, stateError(err)
	}
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(string(s), entry.Name()))
		}
	}
	return dirs, nil
}
