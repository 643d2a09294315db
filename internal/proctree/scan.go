package proctree

import (
	"bytes"
	"errors"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/panekit/panekit/internal/execspec"
)

// noMarkers is a start time later than any process's. A listing from that time on reads no
// environment.
const noMarkers = math.MaxUint64

// A Scanner reads the process table once for all who need it at the same time,
// so a backend keeps one for all its panes. The zero value is ready to use.
type Scanner struct {
	reading sync.Mutex // held during a scan

	mu    sync.Mutex
	next  func() (*table, error) // the scan that has not begun yet, if anyone waits for one
	since uint64                 // the earliest that any of them asked for
}

// scan returns a table that was read wholly after the call began, with the markers
// of the processes that started at or after since. Reading an environment costs
// as much as all the rest, and hangs if its process is stuck on a dead disk.
func (s *Scanner) scan(since uint64) (*table, error) {
	s.mu.Lock()
	s.since = min(s.since, since)
	if s.next == nil {
		s.since = since
		s.next = sync.OnceValues(func() (*table, error) {
			s.reading.Lock()
			defer s.reading.Unlock()
			s.mu.Lock()
			s.next = nil
			earliest := s.since
			s.mu.Unlock()
			return readTable(earliest)
		})
	}
	next := s.next
	s.mu.Unlock()
	return next()
}

// A table is the process table at one time. It is shared, and never changed.
type table struct {
	byPID map[int]entry
	// under maps a pid to its children, and to the members of the group and the session of that id.
	under map[int][]int
	// marked maps a marker's limit tag to the processes that carry either.
	marked map[execspec.LimitTag][]int
}

func readTable(since uint64) (*table, error) {
	entries, err := list(since)
	if err != nil {
		return nil, err
	}
	t := &table{byPID: make(map[int]entry, len(entries)), under: map[int][]int{}, marked: map[execspec.LimitTag][]int{}}
	for _, e := range entries {
		t.byPID[e.PID] = e
		for _, above := range []int{e.parent, e.group, e.session} {
			t.under[above] = append(t.under[above], e.PID)
		}
		if e.marker != "" {
			limitTag := execspec.LimitTagOf(e.marker)
			t.marked[limitTag] = append(t.marked[limitTag], e.PID)
		}
		if e.limitTag.Valid() {
			t.marked[e.limitTag] = append(t.marked[e.limitTag], e.PID)
		}
	}
	return t, nil
}

// jobsOf returns the members of leader's session that are outside its group.
func (t *table) jobsOf(leader Process) []int {
	if leader.PID == 0 || t.byPID[leader.PID].Process != leader {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.under[leader.PID]), func(pid int) bool { return t.byPID[pid].group == leader.PID })
}

// markerOf returns the marker that pid carries, or "" if it has none that we may see.
func markerOf(pid int) (string, error) { return variableOf(pid, execspec.MarkerVar) }

func variableOf(pid int, name string) (string, error) {
	env, err := environ(pid)
	if errors.Is(err, os.ErrPermission) {
		return "", nil
	}
	for variable := range bytes.SplitSeq(env, []byte{0}) {
		if value, ok := bytes.CutPrefix(variable, []byte(name+"=")); ok {
			return string(value), nil
		}
	}
	return "", err
}
