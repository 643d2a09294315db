package proctree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
)

// Grace is the usual time that processes get to end by themselves.
const Grace = 2 * time.Second

const (
	// killTimeout limits the wait for killed processes, which a hung disk can hold for ever.
	killTimeout = 10 * time.Second
	// maxStopRounds limits how often we look again for processes that forked while they were being
	// stopped.
	maxStopRounds = 16
	// leaderIDLifetime is how long the id of a leader that has exited is trusted to name its group and
	// session. The system takes far longer to reuse an id.
	leaderIDLifetime = 3 * time.Second
)

// A Tree is a program, every process no older than it that carries its marker or
// that marker's [execspec.LimitTag], their descendants, and the members of the groups
// and sessions that any of those leads.
type Tree struct {
	// PID is the program, or 0 if it is not known.
	PID int
	// Start is from [Identify], and proves that PID is still the program's.
	// If it is 0, PID counts only while it carries Marker.
	Start uint64
	// Marker is the value of execspec.MarkerVar to look for, or empty.
	Marker string
	// Launcher, if set, leads the session that the program runs in. The rest of that
	// session is in the tree too, but for the launcher's own group.
	Launcher Process
}

// Under returns t with its Launcher set.
func (t Tree) Under(launcher Process) Tree {
	t.Launcher = launcher
	return t
}

// Tree returns the tree whose program is p.
func (p Process) Tree(marker string) Tree { return Tree{PID: p.PID, Start: p.Start, Marker: marker} }

// End is [Scanner.End] with a scanner of its own.
func End(ctx context.Context, tree Tree, grace time.Duration) error {
	return new(Scanner).End(ctx, tree, grace)
}

// End sends TERM to the tree, kills what is left after grace, and returns as
// soon as nothing is. The calling process is spared. If ctx ends, only the grace
// is cut short: a cancelled caller must not leak processes. It fails if some
// process could not be ended, such as one that runs as another user.
func (s *Scanner) End(ctx context.Context, tree Tree, grace time.Duration) error {
	members := s.newSearch(tree)
	terminating, cancel := await.WithTimeout(ctx, grace)
	defer cancel()
	if members.terminate(terminating) {
		return nil
	}
	killing, cancel := await.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	return members.kill(killing)
}

// Reap is a backend's Reap: it checks marker, and ends every process that carries it.
func (s *Scanner) Reap(ctx context.Context, marker string, grace time.Duration) error {
	if err := execspec.CheckMarker(marker); err != nil {
		return err
	}
	return s.End(ctx, Tree{Marker: marker}, grace)
}

func (t Tree) root() (Process, bool) {
	if t.Start != 0 {
		return Process{PID: t.PID, Start: t.Start}, t.PID > 1
	}
	root, err := Identify(t.PID)
	marker, _ := markerOf(t.PID)
	return root, err == nil && marker != "" && marker == t.Marker
}

// A search finds the processes of one tree, again and again. It remembers those that it has found,
// since a process whose parent has exited can no longer be traced to the tree.
type search struct {
	scanner *Scanner
	tree    Tree
	ours    map[int]uint64 // pid to start
	// leaders are the tree's processes that had children, a group or a session at the last scan. If
	// one has exited since, its id is not reused while its group or session has members.
	leaders []int
	scanned time.Time
}

func (s *Scanner) newSearch(tree Tree) *search {
	members := &search{scanner: s, tree: tree, ours: map[int]uint64{}}
	if root, ok := tree.root(); ok {
		members.ours[root.PID] = root.Start
	}
	return members
}

// find returns the tree's running processes.
func (s *search) find() ([]entry, error) {
	t, err := s.scanner.scan(s.tree.Start)
	if err != nil {
		return nil, fmt.Errorf("read the process table: %w", err)
	}
	var queue []int
	for _, pid := range t.marked[execspec.LimitTagOf(s.tree.Marker)] {
		if t.byPID[pid].Start >= s.tree.Start {
			queue = append(queue, pid)
		}
	}
	for pid, start := range s.ours {
		if e, ok := t.byPID[pid]; ok && e.Start == start {
			queue = append(queue, pid)
		}
	}
	queue = append(queue, t.jobsOf(s.tree.Launcher)...)
	for _, pid := range s.leaders {
		if _, taken := t.byPID[pid]; !taken && time.Since(s.scanned) < leaderIDLifetime {
			queue = append(queue, pid)
		}
	}
	s.leaders, s.scanned = nil, time.Now()
	var running []entry
	for seen := map[int]bool{os.Getpid(): true}; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		if seen[pid] {
			continue
		}
		seen[pid] = true
		if len(t.under[pid]) > 0 {
			s.leaders = append(s.leaders, pid)
			queue = append(queue, t.under[pid]...)
		}
		if e, ok := t.byPID[pid]; ok {
			s.ours[pid] = e.Start
			if !e.exited {
				running = append(running, e)
			}
		}
	}
	return running, nil
}

// terminate sends TERM, and reports whether the tree ended before ctx did. A process that is
// started during the clean-up gets TERM only once all the earlier ones have gone.
func (s *search) terminate(ctx context.Context) bool {
	for {
		running, err := s.find()
		if err != nil || len(running) == 0 {
			return err == nil
		}
		for _, p := range running {
			// A stopped process acts on TERM only once it is continued. A failure shows again in kill.
			_ = p.signal(syscall.SIGTERM, syscall.SIGCONT)
		}
		if waitAll(ctx, running) != nil || ctx.Err() != nil {
			return false
		}
	}
}

func (s *search) kill(ctx context.Context) error {
	for {
		found, err := s.stopAll()
		var killed []entry
		for _, p := range found {
			if failure := p.signal(syscall.SIGKILL); failure != nil {
				err = errors.Join(err, fmt.Errorf("kill process %d: %w; end it by hand", p.PID, failure))
			} else {
				killed = append(killed, p)
			}
		}
		if err = errors.Join(err, waitAll(ctx, killed)); err != nil || len(found) == 0 {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("processes were still being started after %v of killing them; end them by hand", killTimeout)
		}
	}
}

// stopAll sends STOP to the tree and returns its processes. That keeps a process from forking
// between the last scan and its death.
func (s *search) stopAll() ([]entry, error) {
	var found []entry
	stopped := map[Process]bool{}
	for range maxStopRounds {
		running, err := s.find()
		before := len(found)
		for _, p := range running {
			if !stopped[p.Process] {
				stopped[p.Process] = true
				found = append(found, p)
				_ = p.signal(syscall.SIGSTOP)
			}
		}
		if len(found) == before {
			return found, err
		}
	}
	return found, nil
}

func waitAll(ctx context.Context, processes []entry) error {
	for _, p := range processes {
		if err := p.Wait(ctx); err != nil {
			// The error is not wrapped, so that our own deadline is not mistaken for the caller's.
			return fmt.Errorf("process %d has not ended (%s); see what holds it", p.PID, err.Error())
		}
	}
	return nil
}
