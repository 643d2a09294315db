// Package await holds the small waits that a context can end, and the wake-ups that go with them.
//
//	if err := turn.Take(ctx); err != nil {
//		return err
//	}
//	defer turn.Give()
package await

import (
	"context"
	"time"
)

// Pause returns true after d, or false if ctx ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Nudge leaves one wake-up in a channel with room for one, and never blocks.
func Nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Closed reports whether c, on which nothing is ever sent, has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A Turn is a lock that serves in order of arrival, and that a waiter can give up on.
type Turn chan struct{}

// NewTurn returns a turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn, or fails with ctx's cause. It may succeed although ctx has ended.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Give passes the turn on.
func (t Turn) Give() { <-t }

// A Change wakes all who wait for some state to change. Call its methods under the
// lock that guards that state. The zero value is ready, and allocates only for a waiter.
type Change struct{ next chan struct{} }

// Next returns a channel that the next Announce closes.
func (c *Change) Next() <-chan struct{} {
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Awaited reports whether Next has been called since the last Announce.
func (c *Change) Awaited() bool { return c.next != nil }

// Announce wakes the waiters.
func (c *Change) Announce() {
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}
