package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

// Someone may remove the state directory while a run goes on. No command could then reach
// its agent, and its report could not be sealed. So the supervisor stores the run again.

var errRemoved = fmt.Errorf("%w: the run's files were removed", ErrState)

// removalCheck is the least time between two looks at whether the run is still stored.
// It is below the heartbeat, so that an idle loop looks at each one.
const removalCheck = 2 * time.Second

type savedFile struct {
	mode fs.FileMode
	data []byte
}

// backUp keeps in memory the plain files of the private directory, which are few and small.
// It leaves out a file that it cannot read.
func (f *attemptFiles) backUp() {
	f.backup = map[string]savedFile{}
	entries, _ := os.ReadDir(f.private())
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		path := f.private(entry.Name())
		if data, err := os.ReadFile(path); err == nil {
			f.backup[path] = savedFile{info.Mode().Perm(), data}
		}
	}
}

// wereRemoved says that the run's lock or its report's slot is no longer in the state directory.
func (f *attemptFiles) wereRemoved() bool {
	if f.store.lock.Removed() {
		return true
	}
	slot, err := f.storedSlot()
	return slot == nil && err == nil
}

// restore writes the backup and the slot again.
func (f *attemptFiles) restore() error {
	if err := statefile.MkdirAll(f.private()); err != nil {
		return err
	}
	for path, file := range f.backup {
		if err := os.WriteFile(path, file.data, file.mode); err != nil {
			return err
		}
	}
	return f.slot.Restore()
}

// restore takes a new lock if the old one was removed, and writes the record again.
func (s *runStore) restore() error {
	if s.lock.Removed() {
		lock, err := s.runs.tryLock(s.id)
		if err != nil {
			return err
		}
		taken := fmt.Errorf("%w, and another run has taken its id", errRemoved)
		if lock == nil {
			return taken
		}
		if other, err := s.runs.load(s.id); err == nil && other.Marker != s.current().Marker {
			return errors.Join(taken, lock.Unlock())
		}
		s.unlock()
		s.lock = lock
	}
	return s.replace(s.current())
}

// restore stores again a run that was removed. Nothing else may be using the parts.
func (p parts) restore() error {
	if err := p.store.restore(); err != nil {
		return err
	}
	if err := p.files.restore(); err != nil {
		return stateError(err)
	}
	p.events.warn("the run is stored again", errRemoved)
	return nil
}
