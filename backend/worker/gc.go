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
// finished longer ago than that, with their sealed reports and kept panes.
func (o *Operator) GC(ctx context.Context, olderThan time.Duration) (Collected, error) {
	var done Collected
	err := o.w.store.each(func(rec *record) error {
		old := olderThan > 0 && rec.Phase == Finished && time.Since(rec.Result.Finished) > olderThan
		if rec.Cleanup != CleanupDone && ctx.Err() == nil {
			cleaned, err := o.sweep(ctx, rec.ID, job{sweep: !old, stop: old})
			if err != nil {
				return fmt.Errorf("run %q: %w", rec.ID, err)
			}
			if cleaned {
				done.Cleaned = append(done.Cleaned, rec.ID)
			}
		}
		if !old || ctx.Err() != nil {
			return nil
		}
		removed, err := o.remove(rec)
		if removed {
			done.Removed = append(done.Removed, rec.ID)
		}
		return err
	})
	return done, errors.Join(err, o.w.store.removeHusks(), context.Cause(ctx))
}

func (o *Operator) sweep(ctx context.Context, id string, j job) (cleaned bool, err error) {
	lock, err := o.w.store.tryLock(id)
	if lock == nil {
		return false, err
	}
	run := o.w.begin(ctx, id, j, lock)
	<-run.done
	if err := run.result.err(); errors.Is(err, errNoTask) {
		return true, nil
	} else if run.result.Finished.IsZero() && !errors.Is(err, ErrDetach) {
		return false, err
	}
	rec, err := o.w.store.load(id)
	if err == nil && rec.Cleanup == CleanupPending {
		err = errors.New(rec.CleanupError)
	}
	return err == nil && rec.Cleanup == CleanupDone, err
}

// remove forgets a finished run, unless it has been started again since rec was read.
func (o *Operator) remove(rec *record) (bool, error) {
	lock, err := o.w.store.tryLock(rec.ID)
	if lock == nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	if now, err := o.w.store.load(rec.ID); err != nil || now.Marker != rec.Marker || now.Cleanup != CleanupDone {
		return false, err
	}
	if err := o.w.sealer.Remove(rec.slotID()); err != nil {
		return false, err
	}
	err = removeRun(o.w.store.dir(rec.ID))
	return err == nil, stateError(err)
}

// removeRun removes a run's directory, whose lock the caller holds. The lock goes
// last, since from then on another owner may make the run anew.
func removeRun(dir string) error {
	for _, name := range []string{progressFile, privateDir, logsDir, requestsDir, bellFile, receiptFile, lockFile} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_ = os.Remove(dir)
	return nil
}

// removeHusks removes the directories of owners that died before they wrote a receipt.
func (s store) removeHusks() error {
	dirs, err := s.dirs()
	isHusk := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, receiptFile))
		return errors.Is(err, fs.ErrNotExist)
	}
	for _, dir := range dirs {
		if !isHusk(dir) {
			continue
		}
		if lock, lockErr := statefile.TryLock(filepath.Join(dir, lockFile)); lockErr == nil {
			if isHusk(dir) {
				err = errors.Join(err, removeRun(dir))
			}
			_ = lock.Unlock()
		}
	}
	return err
}
