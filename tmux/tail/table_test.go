package tail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// attachTime is how long a fakeSource takes to attach, on synctest's clock.
const attachTime = time.Second

// A fakeSource has a pane of every name but "missing" and "hung".
type fakeSource struct {
	t *testing.T

	mu                      sync.Mutex
	open                    map[*fakeFeed]bool
	attaches, running, peak int
}

type fakeFeed struct {
	*Ring
	source     *fakeSource
	pane       string
	captureErr error
}

func (s *fakeSource) Attach(ctx context.Context, pane string) (Feed, error) {
	s.mu.Lock()
	s.attaches++
	s.running++
	s.peak = max(s.peak, s.running)
	s.mu.Unlock()
	takes := attachTime
	if pane == "hung" {
		takes = time.Hour
	}
	select {
	case <-time.After(takes):
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if pane == "missing" {
		return nil, errBroken
	}
	f := &fakeFeed{Ring: NewRing(0), source: s, pane: pane}
	s.open[f] = true
	return f, nil
}

func (f *fakeFeed) Screen(context.Context) (string, Cursor, error) {
	chunk, _ := f.Since("")
	return chunk.Text(), chunk.Next, f.captureErr
}

func (f *fakeFeed) Close() error {
	f.source.mu.Lock()
	defer f.source.mu.Unlock()
	if !f.source.open[f] {
		f.source.t.Errorf("%s was closed twice", f.pane)
	}
	delete(f.source.open, f)
	return nil
}

type fixture struct {
	*Table
	*fakeSource
}

func withTable(t *testing.T, opts TableOptions, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		source := &fakeSource{t: t, open: map[*fakeFeed]bool{}}
		f := fixture{NewTable(source, opts), source}
		test(t, f)
		f.Close()
		f.expectOpen("")
	})
}

func (f fixture) feeds() []*fakeFeed {
	f.fakeSource.mu.Lock()
	defer f.fakeSource.mu.Unlock()
	return slices.SortedFunc(maps.Keys(f.fakeSource.open), func(a, b *fakeFeed) int { return strings.Compare(a.pane, b.pane) })
}

func (f fixture) expectOpen(want string) {
	f.t.Helper()
	var panes []string
	for _, feed := range f.feeds() {
		panes = append(panes, feed.pane)
	}
	if got := strings.Join(panes, " "); got != want {
		f.t.Errorf("attached to %q, want %q", got, want)
	}
}

// first makes a first read, which must end with the error want.
func (f fixture) first(pane string, want error) Cursor {
	f.t.Helper()
	_, cursor, err := f.Screen(f.t.Context(), pane)
	if !errors.Is(err, want) {
		f.t.Errorf("first read of %s: error %v, want %v", pane, err, want)
	}
	return cursor
}

func (f fixture) later(pane string, c Cursor, want error) Chunk {
	f.t.Helper()
	chunk, err := f.Since(f.t.Context(), pane, c)
	if !errors.Is(err, want) {
		f.t.Errorf("read of %s: error %v, want %v", pane, err, want)
	}
	return chunk
}

func TestFirstReadGivesTheScreenAndLaterReadsTheRest(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		f.first("a", nil)
		feed := f.feeds()[0]
		write(feed, "shown")
		text, cursor, err := f.Screen(t.Context(), "a")
		if text != "shown" || err != nil {
			t.Errorf("screen %q, error %v", text, err)
		}
		expect(t, f.later("a", cursor, nil), "", false, false)
		write(feed, "new")
		feed.Ring.Close()
		expect(t, f.later("a", cursor, nil), "new", false, true)
		expect(t, f.later("a", cursor, nil), "new", false, true)
		expect(t, f.later("b", cursor, nil), "", true, false)
	})
}

func TestPanesReadInTurnNeverEvictEachOther(t *testing.T) {
	withTable(t, TableOptions{MaxTails: 2}, func(t *testing.T, f fixture) {
		for range 10 {
			f.first("a", nil)
			f.first("b", nil)
			f.first("c", ErrFull)
			time.Sleep(50 * time.Second)
		}
		if f.attaches != 2 {
			t.Errorf("%d attaches, want 2", f.attaches)
		}
	})
}

func TestTheLeastRecentlyReadIsEvictedOnceItsReplacementHasAttached(t *testing.T) {
	withTable(t, TableOptions{MaxTails: 2}, func(t *testing.T, f fixture) {
		f.first("a", nil)
		old := f.first("b", nil)
		time.Sleep(time.Second)
		f.first("a", nil)
		time.Sleep(time.Hour)

		f.first("missing", errBroken)
		f.first("hung", context.DeadlineExceeded)
		f.expectOpen("a b")
		f.first("c", nil)
		f.expectOpen("a c")
		expect(t, f.later("b", old, nil), "", true, false)
		f.expectOpen("b c")
	})
}

func TestATailReadWhileItsReplacementAttachesStays(t *testing.T) {
	withTable(t, TableOptions{MaxTails: 1}, func(t *testing.T, f fixture) {
		f.first("a", nil)
		time.Sleep(time.Hour)
		time.AfterFunc(attachTime/2, func() { f.first("a", nil) })
		f.first("b", ErrFull)
		f.expectOpen("a")
	})
}

func TestAWaitingReaderKeepsItsTailUntilItIsDropped(t *testing.T) {
	for _, drop := range []func(*Table){func(t *Table) { t.Drop("a") }, func(t *Table) { t.Close() }} {
		withTable(t, TableOptions{MaxTails: 1}, func(t *testing.T, f fixture) {
			cursor := f.first("a", nil)
			time.AfterFunc(time.Hour, func() {
				f.first("b", ErrFull)
				drop(f.Table)
			})
			if chunk, err := f.Wait(t.Context(), "a", cursor); !errors.Is(err, ErrDropped) || chunk.Next != cursor {
				t.Errorf("next %q, error %v", chunk.Next, err)
			}
			synctest.Wait()
			f.expectOpen("")
		})
	}
}

func TestAWaitThatTimesOutLosesNothing(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		chunk, err := f.Wait(ctx, "a", f.first("a", nil))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error %v", err)
		}
		write(f.feeds()[0], "new")
		expect(t, f.later("a", chunk.Next, nil), "new", false, false)
	})
}

func TestSimultaneousFirstReadsAllSucceedWithBoundedAttaches(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		var readers sync.WaitGroup
		for i := range 3 * 256 {
			readers.Go(func() { f.first(fmt.Sprint(i%256), nil) })
		}
		synctest.Wait()
		f.first("one too many", ErrFull)
		readers.Wait()
		if f.attaches != 256 || f.peak != 4 {
			t.Errorf("%d attaches, %d at once; want 256, 4", f.attaches, f.peak)
		}
	})
}

func TestOneReaderGivingUpDoesNotFailAnother(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), attachTime/2)
		defer cancel()
		go func() { _, _, _ = f.Screen(ctx, "a") }()
		synctest.Wait()
		f.first("a", nil)
	})
}

func TestABrokenFeedServesItsBytesAndIsThenReplaced(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		cursor := f.first("a", nil)
		write(f.feeds()[0], "last")
		f.feeds()[0].CloseWithError(errBroken)
		chunk := f.later("a", cursor, nil)
		expect(t, chunk, "last", false, false)
		chunk = f.later("a", chunk.Next, errBroken)
		expect(t, f.later("a", chunk.Next, nil), "", true, false)
	})
}

func TestAFailedCaptureReplacesOnlyABrokenFeed(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		f.first("a", nil)
		feed := f.feeds()[0]
		feed.captureErr = errBroken
		f.first("a", errBroken)
		f.expectOpen("a")
		feed.CloseWithError(errBroken)
		f.first("a", nil)
		if f.attaches != 2 {
			t.Errorf("%d attaches, want 2", f.attaches)
		}
	})
}

func TestCloseEndsAttachesAndRefusesLaterReads(t *testing.T) {
	withTable(t, TableOptions{}, func(t *testing.T, f fixture) {
		time.AfterFunc(time.Second, func() { f.Close() })
		f.first("hung", ErrDropped)
		f.first("a", ErrDropped)
	})
}

func TestAnyMixOfCallsStaysInBoundsAndClosesEachFeedOnce(t *testing.T) {
	opts := TableOptions{MaxTails: 4, MaxAttaching: 2, EvictAfter: 2 * time.Second}
	withTable(t, opts, func(t *testing.T, f fixture) {
		var readers sync.WaitGroup
		for seed := range uint64(8) {
			readers.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 0))
				for range 300 {
					pane := fmt.Sprint(rng.IntN(9))
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(4))*time.Second)
					switch rng.IntN(8) {
					case 0:
						f.Drop(pane)
					case 1:
						_, _ = f.Wait(ctx, pane, "")
					default:
						_, _, _ = f.Screen(ctx, pane)
					}
					cancel()
					time.Sleep(time.Duration(rng.IntN(6)) * time.Second)
					if n := len(f.feeds()); n > opts.MaxTails+opts.MaxAttaching {
						t.Errorf("%d feeds are open", n)
					}
				}
			})
		}
		readers.Wait()
	})
}
