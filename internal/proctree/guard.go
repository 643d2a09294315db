package proctree

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/panekit/panekit/internal/execspec"
)

// A Guard ends trees when this process dies, even by SIGKILL. While it has any
// wards it keeps one sleeping process, the watcher, which reads their names from
// a pipe and acts at end of file. The zero value is ready to use.
type Guard struct {
	mu      sync.Mutex
	wards   map[*Ward]bool
	lastID  int
	watcher *watcher
}

// A Ward is one tree in a [Guard]'s care.
type Ward struct {
	guard  *Guard
	id     int
	tree   Tree
	holder *Child
}

// Watch takes in the tree that will carry marker, before its program starts.
//
// If we die, the files in hold stay open until the watcher has finished. Were a
// terminal or pipe to close first, its program would exit and orphan the rest.
func (g *Guard) Watch(marker string, hold ...*os.File) (*Ward, error) {
	g.mu.Lock()
	g.lastID++
	w := &Ward{guard: g, id: g.lastID, tree: Tree{Marker: marker}}
	if g.wards == nil {
		g.wards = map[*Ward]bool{}
	}
	g.wards[w] = true
	err := g.tell(w.line())
	if err == nil {
		w.holder, err = g.watcher.hold(hold)
	}
	g.mu.Unlock()
	if err != nil {
		w.Release()
		return nil, fmt.Errorf("guard against our own death: %w", err)
	}
	return w, nil
}

// Started adds the program itself, so that its descendants are found with or without the marker.
func (w *Ward) Started(root Process) error {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.tree.PID, w.tree.Start = root.PID, root.Start
	return w.guard.tell(w.line())
}

// Release ends the watch, and returns when the processes that it needed have gone. Call it once.
func (w *Ward) Release() {
	if w.holder != nil {
		w.holder.SignalGroup(syscall.SIGKILL)
		defer w.holder.Reap() // It dies while the watcher does.
	}
	g := w.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.wards, w)
	if len(g.wards) == 0 {
		g.dismiss()
	} else {
		_ = g.tell(strconv.Itoa(w.id) + "\n")
	}
}

// line is the ward as guard.awk reads it.
func (w *Ward) line() string {
	return fmt.Sprintln(w.id, w.tree.Marker, execspec.BrandOf(w.tree.Marker), w.tree.PID, stamp(w.tree.Start))
}

// tell passes line on. If there is no watcher, or it has been killed, a new one is told everything.
func (g *Guard) tell(line string) (err error) {
	if g.watcher != nil && g.watcher.tell(line) == nil {
		return nil
	}
	g.dismiss()
	if g.watcher, err = startWatcher(); err != nil {
		return err
	}
	for w := range g.wards {
		if err := g.watcher.tell(w.line()); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) dismiss() {
	if g.watcher != nil {
		g.watcher.stop()
		g.watcher = nil
	}
}
