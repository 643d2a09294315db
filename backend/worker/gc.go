package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

// Collected says what [Operator.GC] did, by run id.
type Collected struct {
	// Cleaned runs had a pane, processes or files to clear away.
	Cleaned []string `json:"cleaned"`
	// Removed runs are forgotten, with their reports.
	Removed []string `json:"removed"`
}

// GC clears up after runs that nobody holds. It finishes those whose agent has
// gone or whose deadline has passed, ends their strays, and retries pending
// clean-ups. A live agent within its deadline is left alone.
//
// Only if olderThan is above zero does it remove anything stored: the runs that
// finished longer ago than that, with their reports, unsealed files and kept panes, and
// those begun longer ago whose agent went without its prompt.
func (o *Operator) GC(ctx context.Context, olderThan time.Duration) (Collected, error) {
	var cutoff time.Time
	if olderThan > 0 {
		cutoff = time.Now().Add(-olderThan)
	}
	var done Collected
	err := o.w.store.each(func(rec *record) error {
		if rec.Cleanup != CleanupDone && ctx.Err() == nil {
			cleaned, err := o.sweep(ctx, rec.ID, cutoff)
			if err != nil {
				return fmt.Errorf("run %q: %w", rec.ID, err)
			}
			if cleaned {
				done.Cleaned = append(done.Cleaned, rec.ID)
			}
		}
		if !rec.olderThan(cutoff) || ctx.Err() != nil {
			return nil
		}
		removed, err := o.remove(rec.ID, cutoff)
		if removed {
			done.Removed = append(done.Removed, rec.ID)
		}
		return err
	})
	return done, errors.Join(err, o.w.store.removeOrphans(), context.Cause(ctx))
}

func (r *record) olderThan(cutoff time.Time) bool {
	if r.Result != nil {
		return r.Result.Finished.Before(cutoff)
	}
	return r.Started.Before(cutoff)
}

func (o *Operator) sweep(ctx context.Context, id string, cutoff time.Time) (cleaned bool, err error) {
	lock, err := o.w.store.tryLock(id)
	if lock == nil {
		return false, err
	}
	_, cleanup, err := o.runJob(ctx, id, job{goal: goalSweep, keptUntil: cutoff}, lock)
	switch {
	case errors.Is(err, errNoTask):
		return true, nil
	case errors.Is(err, ErrDetach), errors.Is(err, ErrNoRun):
		return false, nil
	}
	return cleanup == CleanupDone, err
}

// remove forgets a run if, under its lock, it is still old and cleaned up.
func (o *Operator) remove(id string, cutoff time.Time) (bool, error) {
	lock, err := o.w.store.tryLock(id)
	if lock == nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	rec, err := o.w.store.load(id)
	if errors.Is(err, ErrNoRun) {
		return false, nil
	} else if err != nil || rec.Cleanup != CleanupDone || !rec.olderThan(cutoff) {
		return false, err
	}
	for _, attempt := range append(rec.Earlier, keptAttempt{Slot: rec.slotID()}) {
		if err := o.w.forgetSlot(attempt.Slot); err != nil {
			return false, stateError(err)
		}
	}
	err = removeRun(o.w.store.dir(id))
	return err == nil, stateError(err)
}

// forgetSlot removes an attempt's sealed report, and the folder that it left in the task's directory.
func (w *Worker) forgetSlot(id string) error {
	// A slot that is damaged no longer says which folder is ours, but can still be removed.
	if slot, err := w.sealer.Lookup(id); err == nil {
		if err := slot.Discard(); err != nil {
			return err
		}
	}
	return w.sealer.Remove(id)
}

// removeRun removes a run's directory, whose lock the caller holds. The receipt goes
// first, so that a crash leaves an orphan directory. The lock goes last, since from then on
// another owner may make the run anew.
func removeRun(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	names := []string{receiptFile}
	for _, entry := range entries {
		if entry.Name() != lockFile {
			names = append(names, entry.Name())
		}
	}
	for _, name := range append(names, lockFile) {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_ = os.Remove(dir)
	return nil
}

// removeOrphans removes the directories of owners that died before they wrote a receipt.
func (s store) removeOrphans() error {
	dirs, err := s.dirs()
	isOrphan := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, receiptFile))
		if errors.Is(err, fs.ErrNotExist) {
			_, err = salvage(dir, err)
		}
		return errors.Is(err, fs.ErrNotExist)
	}
	for _, dir := range dirs {
		if !isOrphan(dir) {
			continue
		}
		if lock, lockErr := statefile.TryLock(filepath.Join(dir, lockFile)); lockErr == nil {
			if isOrphan(dir) {
				err = errors.Join(err, removeRun(dir))
			}
			_ = lock.Unlock()
		}
	}
	return err
}
