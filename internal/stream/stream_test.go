package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

var size = screen.Size{Cols: 80, Rows: 24}

// piece is what a pty hands over at a time in a flood.
var piece = []byte(strings.Repeat("the quick brown fox jumps over the lazy dog\r\n", 90))

func write(w io.Writer, text string) {
	if _, err := io.WriteString(w, text); err != nil {
		panic(err)
	}
}

func open(t testing.TB, opts stream.Options, output ...string) *stream.Stream {
	t.Helper()
	opts.Size = size
	s, err := stream.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.End(nil) })
	for _, text := range output {
		write(s, text)
	}
	return s
}

func expectScreen(t *testing.T, o backend.Observer, want string) *screen.Snapshot {
	t.Helper()
	snapshot, err := o.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := snapshot.Text(); got != want {
		t.Fatalf("screen %q, want %q", got, want)
	}
	return snapshot
}

func output(t *testing.T, o backend.Observer, c tail.Cursor) tail.Chunk {
	t.Helper()
	chunk, err := o.Output(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return chunk
}

func position(t *testing.T, o backend.Observer) (*screen.Snapshot, tail.Cursor) {
	t.Helper()
	snapshot, cursor, err := o.Position(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return snapshot, cursor
}

// whenBlocked runs act once every goroutine of the test is waiting.
func whenBlocked(act func()) {
	go func() {
		synctest.Wait()
		act()
	}()
}

func TestABadSizeIsInvalid(t *testing.T) {
	s := open(t, stream.Options{}, "kept")
	_, err := stream.New(stream.Options{})
	for _, err := range []error{err, s.Resize(screen.Size{}), s.Restore(screen.Size{}, nil, "", true)} {
		if !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}
	expectScreen(t, s, "kept")
}

func TestAnUnchangedScreenIsTheSameSnapshot(t *testing.T) {
	s := open(t, stream.Options{}, "a", "b")
	if first, second := expectScreen(t, s, "ab"), expectScreen(t, s, "ab"); first != second {
		t.Error("the snapshot was built again")
	}
}

func TestChangedWakesAtOnceForEveryKindOfChange(t *testing.T) {
	for name, act := range map[string]func(*stream.Stream){
		"output":  func(s *stream.Stream) { write(s, "x") },
		"title":   func(s *stream.Stream) { s.SetTitle("x") },
		"resize":  func(s *stream.Stream) { _ = s.Resize(screen.Size{Cols: 9, Rows: 9}) },
		"restore": func(s *stream.Stream) { _ = s.Restore(size, []byte("x"), "", false) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := open(t, stream.Options{}), time.Now()
				before := expectScreen(t, s, "")
				whenBlocked(func() { act(s) })
				after, err := s.Changed(t.Context(), before.Seq)
				if err != nil || after.Seq <= before.Seq || time.Since(start) > 0 {
					t.Errorf("got %+v, %v after %v", after, err, time.Since(start))
				}
			})
		})
	}
}

func TestOutputBeforeAResizeIsDrawnAtTheOldSize(t *testing.T) {
	s := open(t, stream.Options{}, "\x1b[999Cx")
	if err := s.Resize(screen.Size{Cols: 100, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	expectScreen(t, s, strings.Repeat(" ", 79)+"x")
}

func TestRestoreReplacesTheScreenAndAddsNoOutput(t *testing.T) {
	for _, gap := range []bool{false, true} {
		s := open(t, stream.Options{}, "\x1b[?2004hold")
		before, cursor := position(t, s)
		write(s, beginFrame)
		if err := s.Restore(size, []byte("new\x1b[3"), "title", gap); err != nil {
			t.Fatal(err)
		}
		after, next := position(t, s)
		if after.Text() != "new" || after.Title != "title" || after.Paste != screen.ModeUnknown || after.Seq <= before.Seq {
			t.Errorf("restored to %+v", after)
		}
		write(s, "1m!")
		expectScreen(t, s, "new!")
		if got := output(t, s, cursor).Missed; got != gap {
			t.Errorf("gap %v: missed %v", gap, got)
		}
		if got := output(t, s, next); string(got.Raw) != "1m!" || got.Missed {
			t.Errorf("gap %v: after the restore came %q, missed %v", gap, got.Raw, got.Missed)
		}
	}
}

func TestAfterAnExitTheScreenIsFinalAndTheOutputClosed(t *testing.T) {
	s := open(t, stream.Options{}, "bye")
	s.End(fmt.Errorf("status 3: %w", backend.ErrExited))
	s.End(backend.ErrLost)
	write(s, "late")
	_ = s.Restore(size, nil, "", true)

	last, err := s.Changed(t.Context(), 0)
	if err != nil || last != expectScreen(t, s, "bye") {
		t.Fatalf("got %+v, %v", last, err)
	}
	if _, err := s.Changed(t.Context(), last.Seq); !errors.Is(err, backend.ErrExited) {
		t.Errorf("Changed: %v", err)
	}
	if got := output(t, s, ""); string(got.Raw) != "bye" || !got.Closed || got.Missed {
		t.Errorf("got %+v", got)
	}
}

func TestBlockedAndLaterReadsFail(t *testing.T) {
	for want, act := range map[error]func(*stream.Stream, *stream.View, context.CancelFunc){
		backend.ErrLost:     func(s *stream.Stream, _ *stream.View, _ context.CancelFunc) { s.End(backend.ErrLost) },
		backend.ErrDetached: func(_ *stream.Stream, v *stream.View, _ context.CancelFunc) { _ = v.Detach() },
		context.Canceled:    func(_ *stream.Stream, _ *stream.View, cancel context.CancelFunc) { cancel() },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, stream.Options{}, "x")
			view := s.View()
			snapshot, cursor := position(t, view)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			errs := make(chan error, 6)
			changed := func() { _, err := view.Changed(ctx, snapshot.Seq); errs <- err }
			read := func() { _, err := view.Output(ctx, cursor); errs <- err }
			go changed()
			go read()
			synctest.Wait()
			act(s, view, cancel)
			changed()
			read()
			_, err := view.Snapshot(ctx)
			errs <- err
			_, _, err = view.Position(ctx)
			errs <- err
			for range cap(errs) {
				if err := <-errs; !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
		})
	}
}

func TestDetachingOneViewLeavesTheOthers(t *testing.T) {
	s := open(t, stream.Options{}, "a")
	gone, kept := s.View(), s.View()
	_ = gone.Detach()
	<-gone.Done()
	write(s, "b")
	expectScreen(t, kept, "ab")
	if got := output(t, kept, "").Text(); got != "ab" || kept.Err() != nil {
		t.Errorf("output %q, error %v", got, kept.Err())
	}
}

func TestAQueryIsAnsweredWithNoReader(t *testing.T) {
	for pieces, bound := range map[int]time.Duration{0: 0, 20: 10 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			replies := make(chan string, 1)
			s := open(t, stream.Options{Reply: func(p []byte) { replies <- string(p) }})
			for range pieces {
				_, _ = s.Write(piece)
			}
			start := time.Now()
			write(s, "\x1b[2;3H\x1b[")
			write(s, "6n")
			if got := <-replies; got != "\x1b[2;3R" || time.Since(start) > bound {
				t.Errorf("after %d pieces: got %q in %v", pieces, got, time.Since(start))
			}
		})
	}
}

func TestAFloodIsBatchedForAReaderWhoStillSeesItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pieces = 1000
		s := open(t, stream.Options{Reply: func([]byte) {}})
		screens := 0
		go func() {
			for i := range pieces {
				fmt.Fprint(s, string(piece), i)
				time.Sleep(100 * time.Microsecond)
			}
			write(s, " end")
		}()
		for snapshot := new(screen.Snapshot); !strings.HasSuffix(snapshot.Text(), "end"); screens++ {
			var err error
			if snapshot, err = s.Changed(t.Context(), snapshot.Seq); err != nil {
				t.Fatal(err)
			}
		}
		if screens < 10 || screens > pieces/20 {
			t.Errorf("%d screens for %d pieces in 100 ms", screens, pieces)
		}
	})
}

func Example() {
	s, _ := stream.New(stream.Options{Size: screen.Size{Cols: 80, Rows: 24}})
	defer s.End(backend.ErrExited)
	ctx := context.Background()

	fmt.Fprint(s, "$ make\r\n")
	snapshot, cursor, _ := s.Position(ctx)
	fmt.Fprint(s, "done\r\n")
	chunk, _ := s.Output(ctx, cursor)
	fmt.Printf("%q then %q\n", snapshot.Text(), chunk.Text())
	// Output: "$ make" then "done\n"
}

func BenchmarkFlood(b *testing.B) {
	for _, name := range []string{"unread", "replying", "replying and watched"} {
		b.Run(name, func(b *testing.B) {
			var opts stream.Options
			if name != "unread" {
				opts.Reply = func([]byte) {}
			}
			s := open(b, opts)
			if name == "replying and watched" {
				go func() {
					for snapshot := new(screen.Snapshot); snapshot != nil; {
						snapshot, _ = s.Changed(b.Context(), snapshot.Seq)
					}
				}()
			}
			b.SetBytes(int64(len(piece)))
			for b.Loop() {
				_, _ = s.Write(piece)
			}
		})
	}
}

func BenchmarkUnchangedSnapshot(b *testing.B) {
	view := open(b, stream.Options{}, string(piece)).View()
	for b.Loop() {
		if _, err := view.Snapshot(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
