// Package await holds the small waits that a context can end, and the wake-ups that go with them.
//
//	if err := mu.Lock(ctx); err != nil {
//		return err
//	}
//	defer mu.Unlock()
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

// A Mutex is a lock that serves in order of arrival, and that a waiter can give up on.
type Mutex chan struct{}

// NewMutex returns an unlocked mutex.
func NewMutex() Mutex { return make(Mutex, 1) }

// Lock waits for the lock, or fails with ctx's cause. It may succeed although ctx has ended.
func (m Mutex) Lock(ctx context.Context) error {
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryLock takes the lock if it is free, and reports whether it did.
func (m Mutex) TryLock() bool {
	select {
	case m <- struct{}{}:
		return true
	default:
		return false
	}
}

// Unlock passes the lock to the next waiter.
func (m Mutex) Unlock() { <-m }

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
