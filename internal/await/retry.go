package await

import (
	"context"
	"time"
)

// Poll calls done at once and then after each interval, until it returns true. It returns
// false if ctx ends first. It is for a state of which no event tells.
func Poll(ctx context.Context, interval time.Duration, done func() bool) bool {
	for !done() {
		if !Pause(ctx, interval) {
			return false
		}
	}
	return true
}

// A Backoff gives the pauses between tries, which double from First up to Max.
type Backoff struct {
	First, Max time.Duration
	last       time.Duration
}

// Next returns the pause before the next try.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Max)
	return b.last
}

// Reset makes First the next pause again.
func (b *Backoff) Reset() { b.last = 0 }
