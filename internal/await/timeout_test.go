package await_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/internal/await"
)

func TestTimeoutExpiresOnTimeAndIsToldFromACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause, begun := errors.New("no answer"), time.Now()
		ctx, cancel := await.WithTimeoutCause(t.Context(), time.Minute, cause)
		defer cancel()
		cancelled, cancelNow := await.WithTimeout(t.Context(), time.Minute)
		cancelNow()
		<-ctx.Done()
		if took := time.Since(begun); took != time.Minute || !errors.Is(ctx.Err(), context.DeadlineExceeded) || !errors.Is(context.Cause(ctx), cause) {
			t.Errorf("it ended after %v with %v, because %v", took, ctx.Err(), context.Cause(ctx))
		}
		if !errors.Is(cancelled.Err(), context.Canceled) {
			t.Errorf("the cancelled one ended with %v", cancelled.Err())
		}
	})
}
