package await_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/internal/await"
)

func TestPauseEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if !await.Pause(ctx, 0) || !await.Pause(ctx, time.Second) || time.Since(began) != time.Second {
			t.Errorf("a pause of a second was cut short, or took %v", time.Since(began))
		}
		if await.Pause(ctx, time.Hour) || await.Pause(ctx, 0) || time.Since(began) != time.Minute {
			t.Errorf("a pause outlasted its context, or ended after %v", time.Since(began))
		}
	})
}

func TestAWaiterThatGivesUpLeavesTheMutexWithItsHolder(t *testing.T) {
	turn, why := await.NewMutex(), errors.New("why")
	ended, cancel := context.WithCancelCause(t.Context())
	cancel(why)
	for range 2 {
		if err := turn.Lock(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := turn.Lock(ended); !errors.Is(err, why) {
			t.Fatalf("a second Lock = %v, want the context's cause", err)
		}
		turn.Unlock()
	}
}

func TestAChangeWakesOnlyEarlierWaiters(t *testing.T) {
	var change await.Change
	change.Announce()
	first, second := change.Next(), change.Next()
	if await.Closed(first) || !change.Awaited() {
		t.Fatal("a waiter was woken by an earlier change")
	}
	change.Announce()
	if !await.Closed(first) || !await.Closed(second) || change.Awaited() || await.Closed(change.Next()) {
		t.Error("want both waiters woken, and a later one not")
	}
}

func TestNudgesCountAsOne(t *testing.T) {
	c := make(chan struct{}, 1)
	await.Nudge(c)
	await.Nudge(c)
	if len(c) != 1 {
		t.Errorf("%d wake-ups are waiting", len(c))
	}
}

func TestTryLockTakesOnlyAFreeMutex(t *testing.T) {
	mu := await.NewMutex()
	if !mu.TryLock() || mu.TryLock() {
		t.Error("only the first TryLock must succeed")
	}
}
