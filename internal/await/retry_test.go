package await_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/internal/await"
)

func TestPollAsksAtOnceAndThenUntilDoneOrCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, calls := time.Now(), 0
		third := func() bool {
			calls++
			return calls == 3
		}
		if done := await.Poll(t.Context(), time.Second, third); !done || time.Since(began) != 2*time.Second {
			t.Errorf("Poll = %v after %v, want true after 2s", done, time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if await.Poll(ctx, time.Second, func() bool { return false }) {
			t.Error("Poll = true, although it was never done")
		}
	})
}

func TestBackoffDoublesUpToItsLimitAndStartsAgainAfterReset(t *testing.T) {
	b := await.Backoff{First: 2, Max: 7}
	got := []time.Duration{b.Next(), b.Next(), b.Next(), b.Next()}
	b.Reset()
	got = append(got, b.Next())
	if want := []time.Duration{2, 4, 7, 7, 2}; !slices.Equal(got, want) {
		t.Errorf("the pauses are %v, want %v", got, want)
	}
}
