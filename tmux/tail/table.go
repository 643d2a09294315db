package tail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

var (
	// ErrFull means that a table has no room for another pane, as all that it holds are being read.
	ErrFull = errors.New("table of tails is full")

	// ErrDropped means that a read was cut short or refused because its tail was
	// dropped, or its table closed.
	ErrDropped = errors.New("tail dropped")
)

// TableOptions configures a [Table]. A field that is not positive has its default.
type TableOptions struct {
	// MaxTails is how many panes stay attached. The default is 256.
	MaxTails int
	// EvictAfter is how long a tail must have gone unread before a new pane may take
	// its place in a full table. The default is a minute.
	EvictAfter time.Duration
	// MaxAttaching is how many attaches run at once; more wait their turn. So a
	// full table may have that many more feeds open for a moment. The default is 4.
	MaxAttaching int
	// AttachTimeout bounds one attach. The default is 10 seconds.
	AttachTimeout time.Duration
}

// A Table attaches to a pane when it is first read, and stays attached between reads.
//
// A full table evicts its least recently read tail only if that has gone unread for
// EvictAfter, and only once the newcomer has attached. Otherwise it refuses with
// [ErrFull], so panes that are read in turn never push each other out. A cursor
// from an earlier attachment gets Missed.
//
// A table runs no goroutine. Its methods may be called concurrently.
type Table struct {
	source    Source
	opts      TableOptions
	attaching chan struct{}
	open      sync.WaitGroup // counts entries until their feeds are closed

	mu      sync.Mutex
	entries map[string]*entry
	closed  bool
}

// NewTable returns an empty table. Close it when done.
func NewTable(source Source, opts TableOptions) *Table {
	opts = TableOptions{
		MaxTails:      positiveOr(opts.MaxTails, 256),
		EvictAfter:    positiveOr(opts.EvictAfter, time.Minute),
		MaxAttaching:  positiveOr(opts.MaxAttaching, 4),
		AttachTimeout: positiveOr(opts.AttachTimeout, 10*time.Second),
	}
	return &Table{
		source:    source,
		opts:      opts,
		attaching: make(chan struct{}, opts.MaxAttaching),
		entries:   map[string]*entry{},
	}
}

// Screen is a reader's first read. It returns the pane's visible text and the
// cursor from which [Table.Since] and [Table.Wait] give exactly what came after.
// If the feed has broken it attaches again, as a new reader has lost nothing.
func (t *Table) Screen(ctx context.Context, pane string) (text string, next Cursor, err error) {
	broke := false
	capture := func(ctx context.Context, e *entry) (err error) {
		if err := acquire(ctx, e.capturing); err != nil {
			return err
		}
		defer func() { <-e.capturing }()
		if text, next, err = e.feed.Screen(ctx); err != nil && ctx.Err() == nil && broken(e.feed) {
			t.remove(e)
			broke = true
		}
		return err
	}
	err = t.use(ctx, pane, capture)
	if broke {
		err = t.use(ctx, pane, capture)
	}
	return text, next, err
}

// Since returns the pane's output after c, as [Ring.Since] does. It blocks only to attach.
// If the feed has broken it fails once, and the next read attaches again.
func (t *Table) Since(ctx context.Context, pane string, c Cursor) (Chunk, error) {
	return t.read(ctx, pane, c, func(_ context.Context, f Feed) (Chunk, error) { return f.Since(c) })
}

// Wait is like [Table.Since], but blocks as [Ring.Wait] does. A tail is never
// evicted while someone waits on it.
func (t *Table) Wait(ctx context.Context, pane string, c Cursor) (Chunk, error) {
	return t.read(ctx, pane, c, func(ctx context.Context, f Feed) (Chunk, error) { return f.Wait(ctx, c) })
}

// Drop frees the pane's place, if it has one. Reads in progress fail with [ErrDropped].
func (t *Table) Drop(pane string) {
	t.mu.Lock()
	e := t.entries[pane]
	if e != nil {
		e.users++ // so that whoever releases it last closes it
	}
	t.mu.Unlock()
	if e != nil {
		t.remove(e)
		t.release(e)
	}
}

// Close drops every tail, and returns when their feeds are closed. Later reads
// fail with [ErrDropped]. It always returns nil.
func (t *Table) Close() error {
	t.mu.Lock()
	t.closed = true
	panes := slices.Collect(maps.Keys(t.entries))
	t.mu.Unlock()
	for _, pane := range panes {
		t.Drop(pane)
	}
	t.open.Wait()
	return nil
}

func (t *Table) read(ctx context.Context, pane string, c Cursor, from func(context.Context, Feed) (Chunk, error)) (Chunk, error) {
	var chunk Chunk
	err := t.use(ctx, pane, func(ctx context.Context, e *entry) (err error) {
		if chunk, err = from(ctx, e.feed); err != nil && ctx.Err() == nil {
			t.remove(e)
		}
		return err
	})
	if err != nil {
		return Chunk{Next: c}, err
	}
	return chunk, nil
}

// use runs read on the pane's entry, attached and safe from eviction.
func (t *Table) use(ctx context.Context, pane string, read func(context.Context, *entry) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("tail pane %q: %w", pane, err)
		}
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	e, err := t.hold(pane)
	if err != nil {
		return err
	}
	defer t.release(e)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.life, func() { cancel(ErrDropped) })()
	if err = t.attach(ctx, e); err == nil {
		err = read(ctx, e)
	}
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrDropped) {
		return ErrDropped
	}
	return err
}

// broken tells a dead connection from a capture that merely failed.
func broken(f Feed) bool {
	chunk, err := f.Since("")
	if err == nil {
		_, err = f.Since(chunk.Next)
	}
	return err != nil
}

func positiveOr[T int | time.Duration](value, fallback T) T {
	if value > 0 {
		return value
	}
	return fallback
}
