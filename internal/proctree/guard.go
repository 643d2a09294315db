package proctree

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/panekit/panekit/internal/execspec"
)

// A Guard ends trees when this process dies, even by SIGKILL. While it guards any tree it keeps
// one sleeping process, the watcher. The watcher reads a line for each tree from a pipe, and ends
// them all at end of file. The zero value is ready to use.
type Guard struct {
	mu      sync.Mutex
	trees   map[*GuardedTree]bool
	lastID  int
	watcher *watcher
}

// A GuardedTree is one tree in a [Guard]'s care.
type GuardedTree struct {
	guard      *Guard
	id         int
	tree       Tree
	fileKeeper *Child
}

// Watch starts to guard the tree that will carry marker. Call it before the program starts.
//
// If we die, files stay open until the watcher has finished. If a terminal or a pipe closed first,
// its program would exit, and its children could no longer be traced.
func (g *Guard) Watch(marker string, files ...*os.File) (*GuardedTree, error) {
	g.mu.Lock()
	g.lastID++
	t := &GuardedTree{guard: g, id: g.lastID, tree: Tree{Marker: marker}}
	if g.trees == nil {
		g.trees = map[*GuardedTree]bool{}
	}
	g.trees[t] = true
	err := g.send(t.line())
	if err == nil {
		t.fileKeeper, err = g.watcher.keepOpen(files)
	}
	g.mu.Unlock()
	if err != nil {
		t.Release()
		return nil, fmt.Errorf("guard against our own death: %w", err)
	}
	return t, nil
}

// Started adds the program itself, so that its descendants are found with or without the marker.
func (t *GuardedTree) Started(root Process) error {
	t.guard.mu.Lock()
	defer t.guard.mu.Unlock()
	t.tree.PID, t.tree.Start = root.PID, root.Start
	return t.guard.send(t.line())
}

// Release ends the watch, and returns when the processes that it needed have gone. Call it once.
func (t *GuardedTree) Release() {
	if t.fileKeeper != nil {
		t.fileKeeper.SignalGroup(syscall.SIGKILL)
		defer t.fileKeeper.Reap() // It dies while the watcher does.
	}
	g := t.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.trees, t)
	if len(g.trees) == 0 {
		g.stopWatcher()
	} else {
		_ = g.send(strconv.Itoa(t.id) + "\n")
	}
}

// line describes the tree in the form that guard.awk reads.
func (t *GuardedTree) line() string {
	return fmt.Sprintln(t.id, t.tree.Marker, execspec.LimitTagOf(t.tree.Marker), t.tree.PID, stamp(t.tree.Start))
}

// send passes line to the watcher. If there is none, or it has been killed, it starts one and
// sends it every tree.
func (g *Guard) send(line string) (err error) {
	if g.watcher != nil && g.watcher.send(line) == nil {
		return nil
	}
	g.stopWatcher()
	if g.watcher, err = startWatcher(); err != nil {
		return err
	}
	for t := range g.trees {
		if err := g.watcher.send(t.line()); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) stopWatcher() {
	if g.watcher != nil {
		g.watcher.stop()
		g.watcher = nil
	}
}
