package worker

import (
	"sync"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
)

// A runStore holds the record of one run for the supervisor that has the run's lock.
// A record never changes once it is current, so whoever has been given one needs no lock to read it.
type runStore struct {
	runs store
	id   string
	lock *statefile.Lock
	// onLostProgress is told when an update could not be written.
	onLostProgress func(error)

	mu sync.Mutex
	// rec is nil until the run has a record.
	rec *record
	// revision is the highest that may be on disk, even from a write that failed.
	revision int
	changed  await.Change
}

func (s *runStore) dir() string { return s.runs.dir(s.id) }

func (s *runStore) unlock() { _ = s.lock.Unlock() }

// load reads the stored record and makes it current.
func (s *runStore) load() (*record, error) {
	rec, err := s.runs.load(s.id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rec, s.revision = rec, rec.Revision
	return rec, nil
}

func (s *runStore) current() *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rec
}

// watch returns the current record, and a channel that closes when another replaces it.
func (s *runStore) watch() (*record, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rec, s.changed.Next()
}

// commit stores a change. If it cannot, the change is not made.
func (s *runStore) commit(safety statefile.Safety, change func(*record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.rec.clone()
	change(next)
	return s.replaceLocked(next, safety)
}

// update makes a change that a later supervisor can do without, and reports whether it was stored too.
func (s *runStore) update(change func(*record)) (stored bool) {
	s.mu.Lock()
	next := s.rec.clone()
	change(next)
	err := s.writeLocked(next, statefile.Atomic)
	s.setLocked(next)
	s.mu.Unlock()
	if err != nil {
		s.onLostProgress(err)
	}
	return err == nil
}

// replace stores the record of another attempt durably, and makes it current.
func (s *runStore) replace(rec *record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replaceLocked(rec.clone(), statefile.Durable)
}

// forget makes the run one with no record, whose directory is then removed.
func (s *runStore) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setLocked(nil)
}

func (s *runStore) replaceLocked(next *record, safety statefile.Safety) error {
	if err := s.writeLocked(next, safety); err != nil {
		return err
	}
	s.setLocked(next)
	return nil
}

func (s *runStore) writeLocked(next *record, safety statefile.Safety) error {
	s.revision++
	next.Revision = s.revision
	return s.runs.save(next, safety)
}

func (s *runStore) setLocked(next *record) {
	s.rec = next
	s.changed.Announce()
}
