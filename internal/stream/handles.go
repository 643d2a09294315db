package stream

import (
	"maps"
	"slices"
	"sync"
)

// Handles is a table of the handles that a backend has given out, so that closing the
// backend can detach them all. The zero value is ready, and is safe for concurrent use.
type Handles[H comparable] struct {
	mu     sync.Mutex
	views  map[H]*View
	closed bool
}

// Add records a handle and its view. After Close it also detaches the view at once.
func (t *Handles[H]) Add(handle H, view *View) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.views == nil {
		t.views = map[H]*View{}
	}
	t.views[handle] = view
	if t.closed {
		_ = view.Detach()
	}
}

// Remove forgets a handle, and reports whether it was in the table.
func (t *Handles[H]) Remove(handle H) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, found := t.views[handle]
	delete(t.views, handle)
	return found
}

// All returns the handles, in no order.
func (t *Handles[H]) All() []H {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.views))
}

// Close detaches the view of every handle. Each stays in the table until it is removed.
func (t *Handles[H]) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, view := range t.views {
		_ = view.Detach()
	}
}
