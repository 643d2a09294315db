package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	// receiptVersion is the format of a record. Version 2 added fields, and lets a failed run have a report.
	receiptVersion = 2
	// formatVersion is the format of a run's other files.
	formatVersion = 1
)

// The files in a run's directory.
const (
	// receiptFile is written durably, at the steps that a power cut must not undo.
	receiptFile = "receipt.json"
	// progressFile has the same form and is written cheaply in between. It counts only if it is
	// whole, newer, and of the same attempt.
	progressFile = "progress.json"
	lockFile     = "lock"
	// privateDir holds what the agent's launch and a later supervisor need. It goes with the pane.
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
	// A sweep, or an owner whose task was refused, may remove the directory at any moment.
	const tries = 100
	var lock *statefile.Lock
	err := fs.ErrNotExist
	for try := 0; try < tries && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		if err = statefile.MkdirAll(s.dir(id)); err == nil {
			lock, err = statefile.TryLock(filepath.Join(s.dir(id), lockFile))
		}
	}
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
			return nil, whyEnded(ctx)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, stateError(err)
		}
		// The last supervisor removed the run.
		if lock, err = s.tryLock(id); lock != nil || err != nil {
			return lock, err
		}
	}
}

// waitLockFor is waitLock with a bound. It returns nil, and no error, once that has passed.
func (s store) waitLockFor(ctx context.Context, id string, bound time.Duration) (*statefile.Lock, error) {
	brief, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	lock, err := s.waitLock(brief, id)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, nil
	}
	return lock, err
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
	if err := statefile.ReadJSON(path, receiptVersion, &rec); errors.Is(err, fs.ErrNotExist) {
		return salvage(dir, err)
	} else if err != nil {
		return nil, err
	}
	if !rec.whole(dir) {
		return nil, fmt.Errorf("%s: %w: it is not this run's whole receipt", path, statefile.ErrCorrupt)
	}
	err := statefile.ReadJSON(filepath.Join(dir, progressFile), receiptVersion, &progress)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, statefile.ErrCorrupt):
		// A power cut can leave it so.
	case err != nil:
		return nil, err
	case progress.Marker == rec.Marker && progress.Revision > rec.Revision && progress.whole(dir):
		return &progress, nil
	}
	return &rec, nil
}

// salvage returns the progress of a run whose receipt has been removed, as a corrupt one
// may be. While the run may have an agent, forgetting it would leak that one and start another.
func salvage(dir string, missing error) (*record, error) {
	rec := record{salvaged: true}
	if statefile.ReadJSON(filepath.Join(dir, progressFile), receiptVersion, &rec) != nil || !rec.whole(dir) || rec.Cleanup == CleanupDone {
		return nil, missing
	}
	if rec.Delivery == Pasted {
		rec.Delivery = Entered // only the receipt would have said so
	}
	return &rec, nil
}

// whole says that r belongs in dir, and has all that its phase calls for.
func (r *record) whole(dir string) bool {
	if statefile.Key(r.ID) != filepath.Base(dir) || r.Marker == "" || min(r.BlockedTimeout, r.ReportGrace) <= 0 ||
		!slices.Contains([]Delivery{Queued, Pasted, Entered, Accepted, Uncertain, Refused}, r.Delivery) {
		return false
	}
	if r.Phase != Finished || r.Result == nil {
		return (r.Phase == Opening || r.Phase == Running) && r.Result == nil && r.Digest == ""
	}
	sealed := r.Result.Outcome == Sealed
	return (r.Digest != "" || !sealed) && sealed == (r.Result.Error == nil) && !r.Result.Finished.IsZero()
}

func (s store) save(rec *record, safety statefile.Safety) error {
	name := progressFile
	if safety == statefile.Durable {
		name = receiptFile
	}
	err := statefile.WriteJSON(filepath.Join(s.dir(rec.ID), name), receiptVersion, rec, safety)
	if err == nil && rec.Revision == 1 {
		err = statefile.SyncDir(string(s))
	}
	return stateError(err)
}

// syncedAt returns when a run's receipt was last written durably, or the zero time.
func (s store) syncedAt(id string) time.Time {
	info, err := os.Stat(filepath.Join(s.dir(id), receiptFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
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

// each calls f for every run. One that fails does not stop the rest.
func (s store) each(f func(*record) error) error {
	dirs, err := s.dirs()
	errs := []error{err}
	for _, dir := range dirs {
		rec, err := loadRecord(dir)
		if err == nil {
			errs = append(errs, f(rec))
		} else if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, stateError(err))
		}
	}
	return errors.Join(errs...)
}
