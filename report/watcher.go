package report

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/panekit/panekit/internal/await"
)

// unwatchedRecheck is how often a waiter checks the file when the system cannot watch it for us.
const unwatchedRecheck = 100 * time.Millisecond

// A watcher wakes those who wait on folders. All share one inotify instance, as a
// user gets few. It is made on the first wait and kept until close, because closing
// one that had watches a moment ago takes milliseconds.
type watcher struct {
	recheck time.Duration
	closed  chan struct{}
	routing sync.WaitGroup

	// mu is held across calls of notify, which may wait for route: so route never takes it.
	mu      sync.Mutex
	notify  *fsnotify.Watcher
	watches map[string]int

	waitersMu sync.Mutex
	waiters   map[string]map[*waiter]bool
}

type waiter struct {
	folder  folder
	wake    chan struct{}
	watches map[string]bool
}

func newWatcher(recheck time.Duration) *watcher {
	return &watcher{
		recheck: recheck,
		closed:  make(chan struct{}),
		watches: map[string]int{},
		waiters: map[string]map[*waiter]bool{},
	}
}

// await blocks until done, which it asks at once and whenever the report in f may have changed.
func (w *watcher) await(ctx context.Context, f folder, done func() bool) error {
	if done() {
		return nil
	}
	wt := &waiter{folder: f, wake: make(chan struct{}, 1), watches: map[string]bool{}}
	w.subscribe(wt, true)
	defer w.subscribe(wt, false)
	defer w.unwatch(wt)
	for {
		interval := w.recheck
		if !w.watch(wt) {
			interval = min(interval, unwatchedRecheck)
		}
		if done() {
			return nil
		}
		select {
		case <-wt.wake:
		// All waiters wake at the same multiple of the interval, so hundreds of idle ones cost one
		// wake-up.
		case <-time.After(time.Until(time.Now().Truncate(interval).Add(interval))):
		case <-w.closed:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch watches as far down to the folder as there are directories, and reports
// whether it could. It runs after every event, as the agent may remake any of them.
func (w *watcher) watch(wt *waiter) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.notify == nil && !w.start() {
		return false
	}
	add := func(path string) error {
		if !wt.watches[path] {
			wt.watches[path] = true
			w.watches[path]++
		}
		return w.notify.Add(path)
	}
	err := add(wt.folder.shared())
	if errors.Is(err, fs.ErrNotExist) {
		// The agent's own directory is large and busy, so it is watched only while .panekit is missing.
		if add(wt.folder.dir) != nil {
			return false
		}
		err = add(wt.folder.shared())
	}
	if err == nil {
		err = add(wt.folder.path())
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

func (w *watcher) unwatch(wt *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range wt.watches {
		w.watches[path]--
		if w.watches[path] == 0 {
			delete(w.watches, path)
			_ = w.notify.Remove(path) // It may have gone with its directory.
		}
	}
}

func (w *watcher) start() bool {
	if await.Closed(w.closed) {
		return false
	}
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return false
	}
	w.notify = notify
	w.routing.Go(func() { w.route(notify) })
	return true
}

func (w *watcher) subscribe(wt *waiter, on bool) {
	w.waitersMu.Lock()
	defer w.waitersMu.Unlock()
	// The empty path stands for events that were lost, and a final slash for anything
	// in the folder: removing a second name mends a hard link, with no event for the report.
	for _, path := range []string{"", wt.folder.dir, wt.folder.shared(), wt.folder.path(), wt.folder.path() + "/"} {
		if w.waiters[path] == nil {
			w.waiters[path] = map[*waiter]bool{}
		}
		if on {
			w.waiters[path][wt] = true
			continue
		}
		delete(w.waiters[path], wt)
		if len(w.waiters[path]) == 0 {
			delete(w.waiters, path)
		}
	}
}

func (w *watcher) route(notify *fsnotify.Watcher) {
	for open := true; open; {
		var event fsnotify.Event
		select {
		case event, open = <-notify.Events:
		case _, open = <-notify.Errors:
		}
		w.waitersMu.Lock()
		for _, path := range []string{event.Name, filepath.Dir(event.Name) + "/"} {
			for waiter := range w.waiters[path] {
				await.Nudge(waiter.wake)
			}
		}
		w.waitersMu.Unlock()
	}
}

func (w *watcher) close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if await.Closed(w.closed) {
		return nil
	}
	close(w.closed)
	if w.notify != nil {
		err = w.notify.Close()
	}
	w.routing.Wait()
	return err
}
