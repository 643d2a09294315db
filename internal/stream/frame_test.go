package stream_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/stream"
)

const (
	beginFrame = "\x1b[?2026h"
	endFrame   = "\x1b[?2026l"
)

func TestReadersSeeTheLastWholeFrameHoweverOutputIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(180) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var all string
			var ends []int
			for i := range 20 {
				begin := []string{beginFrame, "\x1b[?25;2026h", beginFrame + beginFrame, "\x1bP=1s\x1b\\"}[rng.IntN(4)]
				end := []string{endFrame, "\x1bP=2s\x1b\\"}[rng.IntN(2)]
				all += fmt.Sprintf("%s\x1b[H\x1b[2Jtop %d\r\n\x1b[?25lbottom %d%s", begin, i, i, end)
				ends = append(ends, len(all))
			}
			s := open(t, stream.Options{Reply: []func([]byte){nil, func([]byte) {}}[seed%2]})
			for written, whole := 0, 0; written < len(all); {
				n := min(1+rng.IntN(1<<(seed%9)), len(all)-written)
				write(s, all[written:written+n])
				for written += n; whole < len(ends) && ends[whole] <= written; {
					whole++
				}
				// A string's terminator may take effect at either of its two bytes.
				if rng.IntN(3) > 0 || strings.HasSuffix(all[:written], "2s\x1b") {
					continue
				}
				want := ""
				if whole > 0 {
					want = fmt.Sprintf("top %d\nbottom %[1]d", whole-1)
				}
				expectScreen(t, s, want)
			}
		}
	})
}

func TestAFrameThatNeverEndsIsShownAfterTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := open(t, stream.Options{}, "old", beginFrame, " half"), time.Now()
		before := expectScreen(t, s, "old")
		time.AfterFunc(stream.DefaultFrameTimeout/2, func() { write(s, beginFrame+" more") })
		after, err := s.Changed(t.Context(), before.Seq)
		if err != nil || after.Text() != "old half more" || time.Since(start) != stream.DefaultFrameTimeout {
			t.Fatalf("got %+v, %v after %v", after, err, time.Since(start))
		}
		write(s, endFrame+beginFrame+" next")
		expectScreen(t, s, "old half more")
	})
}

func TestAFrameLeftOpenLongAgoIsNotHiddenFromTheFirstReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, stream.Options{}, beginFrame, "half")
		time.Sleep(stream.DefaultFrameTimeout)
		expectScreen(t, s, "half")
	})
}

func TestAnExitInsideAFrameShowsWhatWasDrawn(t *testing.T) {
	s := open(t, stream.Options{FrameTimeout: time.Hour}, beginFrame, "panic")
	expectScreen(t, s, "")
	s.End(backend.ErrExited)
	expectScreen(t, s, "panic")
}

func TestPositionInsideAFrameIsWhereTheFrameBegan(t *testing.T) {
	s := open(t, stream.Options{FrameTimeout: time.Hour}, "old"+beginFrame+"a")
	expectScreen(t, s, "old")
	write(s, "b")
	snapshot, cursor := position(t, s)
	if got := string(output(t, s, cursor).Raw); snapshot.Text() != "old" || got != beginFrame+"ab" {
		t.Errorf("%q then %q", snapshot.Text(), got)
	}
}

func TestPositionIsExactDuringAFlood(t *testing.T) {
	const lines = 20_000
	s := open(t, stream.Options{RingSize: 8 << 20, FrameTimeout: time.Hour}, "0\r\n")
	go func() {
		for i := 1; i < lines; i++ {
			fmt.Fprint(s, beginFrame, i)
			write(s, "\r\n"+endFrame)
		}
		s.End(backend.ErrExited)
	}()
	for {
		snapshot, cursor := position(t, s)
		var last int
		_, _ = fmt.Sscan(snapshot.Lines[snapshot.Cursor.Row-1], &last)
		chunk := output(t, s, cursor)
		if chunk.Closed && last == lines-1 && len(chunk.Raw) == 0 {
			return
		}
		if !strings.HasPrefix(string(chunk.Raw), fmt.Sprint(beginFrame, last+1)) {
			t.Fatalf("the screen ends at %d, and is followed by %.20q", last, chunk.Raw)
		}
	}
}
