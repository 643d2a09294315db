package await

import (
	"context"
	"errors"
	"time"
)

const (
	// steps is the number of parts in which a timeout is counted.
	steps = 8
	// lateness is how overdue a step must be to show that this process was not running.
	lateness = 250 * time.Millisecond
)

// WithTimeout is [context.WithTimeout] for a wait on another process. Time for which this
// process was suspended does not count, since the answer may have come meanwhile.
func WithTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeoutCause(parent, limit, context.DeadlineExceeded)
}

// WithTimeoutCause is [WithTimeout] with a cause, as in [context.WithTimeoutCause].
func WithTimeoutCause(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if limit <= 0 {
		cancel(cause)
	} else {
		countDown(ctx, limit/steps, steps, func() { cancel(cause) })
	}
	return timeout{ctx, cause}, func() { cancel(nil) }
}

// countDown calls expire after so many steps have passed on time, unless ctx ends first.
func countDown(ctx context.Context, step time.Duration, left int, expire func()) {
	if left == 0 {
		expire()
		return
	}
	begun := time.Now()
	time.AfterFunc(step, func() {
		if time.Since(begun) < step+lateness {
			left--
		}
		if ctx.Err() == nil {
			countDown(ctx, step, left, expire)
		}
	})
}

// A timeout tells its own expiry from a cancel. A context derived from it does so only by its cause.
type timeout struct {
	context.Context
	cause error
}

func (t timeout) Err() error {
	err := t.Context.Err()
	if err != nil && errors.Is(context.Cause(t.Context), t.cause) {
		return context.DeadlineExceeded
	}
	return err
}
