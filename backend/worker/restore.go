package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// Someone may remove the state directory while a run goes on. No command could then reach
// its agent, and its report could not be sealed. So the holder stores the run again.

var errRemoved = fmt.Errorf("%w: the run's files were removed", ErrState)

// A backup holds the plain files of a run's private directory, which are few and small.
type backup []savedFile

type savedFile struct {
	path string
	mode fs.FileMode
	data []byte
}

// backUp leaves out a file that it cannot read, and the texts of letters, which can be large.
func backUp(dir string) (files backup) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || isLetterFile(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if data, err := os.ReadFile(path); err == nil {
			files = append(files, savedFile{path, info.Mode().Perm(), data})
		}
	}
	return files
}

func (b backup) restore() error {
	for _, file := range b {
		if err := os.WriteFile(file.path, file.data, file.mode); err != nil {
			return err
		}
	}
	return nil
}

// wasRemoved says that the run's lock or its report's slot is no longer in the state directory.
func (h *holder) wasRemoved() bool {
	if h.lock.Removed() {
		return true
	}
	_, err := h.w.sealer.Lookup(h.rec.slotID())
	return h.slot != nil && errors.Is(err, report.ErrNoSlot)
}

// awaitRemoval waits until the run has been removed, which it reports, or until ended closes.
func (h *holder) awaitRemoval(ended <-chan struct{}) bool {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		select {
		case <-ended:
			return h.wasRemoved()
		case <-beat.C:
			if h.wasRemoved() {
				return true
			}
		}
	}
}

// restore stores again a run that was removed. Its desk must be closed.
func (h *holder) restore() error {
	if h.lock.Removed() {
		lock, err := h.w.store.tryLock(h.rec.ID)
		if err != nil {
			return err
		}
		taken := fmt.Errorf("%w, and another run has taken its id", errRemoved)
		if lock == nil {
			return taken
		}
		if other, err := h.w.store.load(h.rec.ID); err == nil && other.Marker != h.rec.Marker {
			return errors.Join(taken, lock.Unlock())
		}
		_ = h.lock.Unlock() // its file has gone
		h.lock = lock
	}
	if err := h.w.store.save(h.rec, statefile.Durable); err != nil {
		return err
	}
	if err := statefile.MkdirAll(h.private()); err != nil {
		return stateError(err)
	}
	if err := errors.Join(h.backup.restore(), h.slot.Restore()); err != nil {
		return stateError(err)
	}
	h.warn("the run is stored again", errRemoved)
	return nil
}
