package tail

import (
	"context"
	"fmt"
	"time"
)

// An entry is a pane's place in a table. It is reserved before the pane is
// attached, which bounds the attaches that wait by the places there are.
type entry struct {
	pane      string
	life      context.Context
	end       context.CancelFunc
	opening   chan struct{} // held while attaching, so that first reads share one attach
	capturing chan struct{}

	// Guarded by the table's mutex. feed is set once, with opening held too.
	feed     Feed
	users    int
	lastRead time.Time
}

// hold returns the pane's entry, reserving one if there is room. Release it after use.
func (t *Table) hold(pane string) (*entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, ErrDropped
	}
	e := t.entries[pane]
	if e == nil {
		if _, idle, _ := t.census(); len(t.entries)-idle >= t.opts.MaxTails {
			return nil, t.full()
		}
		e = &entry{pane: pane, opening: make(chan struct{}, 1), capturing: make(chan struct{}, 1)}
		e.life, e.end = context.WithCancel(context.Background())
		t.entries[pane] = e
		t.open.Add(1)
	}
	e.users++
	return e, nil
}

// release ends one use. The last user of an entry that has left the table closes it.
func (t *Table) release(e *entry) {
	t.mu.Lock()
	e.users--
	e.lastRead = time.Now()
	if e.users == 0 && e.feed == nil {
		t.unlist(e)
	}
	last := e.users == 0 && t.entries[e.pane] != e
	t.mu.Unlock()
	if last {
		t.dispose(e)
	}
}

// attach gives e a feed, unless it has one.
func (t *Table) attach(ctx context.Context, e *entry) error {
	if err := acquire(ctx, e.opening); err != nil {
		return err
	}
	defer func() { <-e.opening }()
	if e.feed != nil {
		return nil
	}
	if err := acquire(ctx, t.attaching); err != nil {
		return err
	}
	defer func() { <-t.attaching }()

	ctx, cancel := context.WithTimeout(ctx, t.opts.AttachTimeout)
	defer cancel()
	feed, err := t.source.Attach(ctx, e.pane)
	if err != nil {
		return fmt.Errorf("attach: %w", err)
	}
	evicted, err := t.admit(e, feed)
	if err != nil {
		_ = feed.Close()
	}
	if evicted != nil {
		t.dispose(evicted)
	}
	return err
}

// admit looks for room again, as the tail that was to go may have been read meanwhile.
func (t *Table) admit(e *entry, feed Feed) (evicted *entry, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries[e.pane] != e {
		return nil, ErrDropped
	}
	if attached, _, oldest := t.census(); attached >= t.opts.MaxTails {
		if oldest == nil {
			return nil, t.full()
		}
		evicted = oldest
		t.unlist(evicted)
	}
	e.feed = feed
	return evicted, nil
}

// census counts the attached tails and those that may be evicted, and finds the first to go.
func (t *Table) census() (attached, idle int, oldest *entry) {
	now := time.Now()
	for _, e := range t.entries {
		if e.feed != nil {
			attached++
		}
		if e.users == 0 && now.Sub(e.lastRead) >= t.opts.EvictAfter {
			idle++
			if oldest == nil || e.lastRead.Before(oldest.lastRead) {
				oldest = e
			}
		}
	}
	return attached, idle, oldest
}

// remove takes a held entry out of the table, and cuts short the reads that block on it.
func (t *Table) remove(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unlist(e)
	e.end()
}

// unlist leaves alone an entry that has since taken e's place.
func (t *Table) unlist(e *entry) {
	if t.entries[e.pane] == e {
		delete(t.entries, e.pane)
	}
}

func (t *Table) dispose(e *entry) {
	e.end()
	if e.feed != nil {
		_ = e.feed.Close() // nobody is left who could act on a failure
	}
	t.open.Done()
}

func (t *Table) full() error {
	return fmt.Errorf("%w: all %d were read within %v; drop one, wait, or raise MaxTails",
		ErrFull, t.opts.MaxTails, t.opts.EvictAfter)
}

func acquire(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
