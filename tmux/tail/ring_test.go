package tail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

var errBroken = errors.New("connection broke")

func write(w io.Writer, text string) {
	if _, err := io.WriteString(w, text); err != nil {
		panic(err)
	}
}

func since(t testing.TB, r *Ring, c Cursor) Chunk {
	t.Helper()
	chunk, err := r.Since(c)
	if err != nil {
		t.Fatal(err)
	}
	return chunk
}

func expect(t *testing.T, got Chunk, raw string, missed, closed bool) {
	t.Helper()
	if string(got.Raw) != raw || got.Missed != missed || got.Closed != closed {
		t.Errorf("got %q, missed %v, closed %v; want %q, %v, %v", got.Raw, got.Missed, got.Closed, raw, missed, closed)
	}
}

func TestEveryReaderGetsEachByteOnceOrIsToldMissed(t *testing.T) {
	type reader struct {
		cursor Cursor
		unread []byte
		gap    bool
	}
	for seed := range 120 {
		random := rand.NewChaCha8([32]byte{byte(seed)})
		rng := rand.New(random)
		size := []int{1, 7, blockSize - 1, blockSize, blockSize + 1, 3*blockSize - 1}[seed%6]
		ring, readers := NewRing(size), make([]reader, 3)
		for range 60 {
			switch op := rng.IntN(20); {
			case op == 0:
				ring.Gap()
				for i := range readers {
					readers[i].unread, readers[i].gap = nil, true
				}
			case op < 9:
				p := make([]byte, rng.IntN(1+2*size>>rng.IntN(5)))
				_, _ = random.Read(p)
				_, _ = ring.Write(p)
				for i := range readers {
					readers[i].unread = append(readers[i].unread, p...)
				}
			default:
				r := &readers[rng.IntN(len(readers))]
				got := since(t, ring, r.cursor)
				want, missed := r.unread[max(0, len(r.unread)-size):], r.gap || len(r.unread) > size
				if !bytes.Equal(got.Raw, want) || got.Missed != missed {
					t.Fatalf("seed %d: got %d bytes, missed %v; want the last %d, missed %v", seed, len(got.Raw), got.Missed, len(want), missed)
				}
				*r = reader{cursor: got.Next}
			}
		}
	}
}

func TestConcurrentReadersGetTheWholeStream(t *testing.T) {
	want := noise(rand.New(rand.NewPCG(3, 4)), DefaultRingSize)
	ring := NewRing(0)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			var got []byte
			for chunk := (Chunk{}); !chunk.Closed; {
				var err error
				if chunk, err = ring.Wait(t.Context(), chunk.Next); err != nil || chunk.Missed {
					t.Errorf("error %v, missed %v", err, chunk.Missed)
					return
				}
				got = append(got, chunk.Raw...)
			}
			if !bytes.Equal(got, want) {
				t.Errorf("got %d bytes that are not the %d written", len(got), len(want))
			}
		})
	}
	for i := 0; i < len(want); i += 64 {
		_, _ = ring.Write(want[i : i+64])
	}
	ring.Close()
	readers.Wait()
}

func TestTextIsCleanWhenTheRingStartsInsideASequence(t *testing.T) {
	ring := NewRing(8)
	write(ring, "\x1b]52;c;"+strings.Repeat("A", 5*blockSize)+"\aok")
	if got := since(t, ring, ""); got.Text() != "ok" || !got.Missed {
		t.Errorf("got %q, missed %v", got.Text(), got.Missed)
	}
}

func TestAGapEndsAnOpenSequence(t *testing.T) {
	ring := NewRing(0)
	write(ring, "\x1b]0;")
	ring.Gap()
	write(ring, "ok")
	if got := since(t, ring, "").Text(); got != "ok" {
		t.Errorf("got %q", got)
	}
}

func TestABadCursorGetsAllThatIsHeldAndMissed(t *testing.T) {
	ring := NewRing(0)
	write(ring, "held")
	good := ring.Back(2)
	expect(t, since(t, ring, good), "ld", false, false)
	expect(t, since(t, ring, ring.Back(99)), "held", false, false)

	bad := []Cursor{NewRing(0).End(), makeCursor(ring.id, 5), "junk", good[1:], good[:len(good)-1], good + "0"}
	for i := range good {
		for _, digit := range "0123z" {
			if c := good[:i] + Cursor(digit) + good[i+1:]; c != good {
				bad = append(bad, c)
			}
		}
	}
	for _, c := range bad {
		got, err := ring.Wait(t.Context(), c)
		expect(t, got, "held", true, false)
		if err != nil || got.Next != ring.End() {
			t.Errorf("%q: next %q, error %v", c, got.Next, err)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(string(makeCursor(1, 2)))
	f.Add("%1:owner:1:0")
	f.Fuzz(func(t *testing.T, text string) {
		ring := NewRing(0)
		ring.id = 1
		write(ring, "held")
		got := since(t, ring, Cursor(text))
		if got.Missed {
			expect(t, got, "held", true, false)
		} else if text != "" && !strings.EqualFold(text, string(ring.Back(len(got.Raw)))) {
			t.Errorf("%q was taken for a cursor, and gave %q", text, got.Raw)
		}
	})
}

func TestWaitBlocksUntilThereIsNews(t *testing.T) {
	for name, c := range map[string]struct {
		act            func(*Ring, context.CancelFunc)
		raw            string
		missed, closed bool
		err            error
	}{
		"write":  {act: func(r *Ring, _ context.CancelFunc) { write(r, "new") }, raw: "new"},
		"gap":    {act: func(r *Ring, _ context.CancelFunc) { r.Gap() }, missed: true},
		"close":  {act: func(r *Ring, _ context.CancelFunc) { r.Close() }, closed: true},
		"break":  {act: func(r *Ring, _ context.CancelFunc) { r.CloseWithError(errBroken) }, err: errBroken},
		"cancel": {act: func(_ *Ring, cancel context.CancelFunc) { cancel() }, err: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ring := NewRing(0)
				write(ring, "old")
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() {
					synctest.Wait()
					_, _ = ring.Write(nil)
					synctest.Wait()
					c.act(ring, cancel)
				}()
				got, err := ring.Wait(ctx, ring.End())
				expect(t, got, c.raw, c.missed, c.closed)
				if !errors.Is(err, c.err) || got.Next != ring.End() {
					t.Errorf("error %v, next %q; want %v, %q", err, got.Next, c.err, ring.End())
				}
			})
		})
	}
}

func TestAnEndedRingStillServesItsBytes(t *testing.T) {
	closed, broke := NewRing(0), NewRing(0)
	write(io.MultiWriter(closed, broke), "last")
	closed.Close()
	closed.CloseWithError(errBroken)
	closed.Gap()
	broke.CloseWithError(errBroken)

	if _, err := io.WriteString(closed, "late"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("write after Close: %v", err)
	}
	expect(t, since(t, closed, ""), "last", false, true)
	expect(t, since(t, broke, ""), "last", false, false)
	if _, err := broke.Since(broke.End()); !errors.Is(err, errBroken) {
		t.Errorf("read at the end of a broken stream: %v", err)
	}
}

func TestMemoryFollowsWhatIsWrittenAndRead(t *testing.T) {
	allocated := func(do func()) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		do()
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	const size, small = 4 << 20, 64 << 10
	var ring *Ring
	if n := allocated(func() { ring = NewRing(size); write(ring, "$ ") }); n > small {
		t.Errorf("a nearly empty ring took %d bytes", n)
	}
	flood := make([]byte, 2*size)
	if n := allocated(func() { _, _ = ring.Write(flood) }); n > size+2*small {
		t.Errorf("a ring of %d bytes took %d", size, n)
	}
	if n := allocated(func() { since(t, ring, ring.Back(10)).Text() }); n > small {
		t.Errorf("reading 10 bytes took %d", n)
	}
}

var benchOutput = []struct{ name, unit string }{
	{"lines", "the quick brown fox jumps over the lazy dog\r\n"},
	{"redraws", "\x1b[12;1H\x1b[38;5;174m✻\x1b[39m Working…\x1b[K"},
	{"one line", "x"},
}

func BenchmarkWrite(b *testing.B) {
	b.Run("bare copy", func(b *testing.B) {
		p, ring := make([]byte, 2730), make([]byte, DefaultRingSize)
		b.SetBytes(int64(len(p)))
		for at := 0; b.Loop(); at = (at + len(p)) % (len(ring) - len(p)) {
			copy(ring[at:], p)
		}
	})
	for _, c := range benchOutput {
		b.Run(c.name, func(b *testing.B) {
			p, ring := bytes.Repeat([]byte(c.unit), 2730/len(c.unit)), NewRing(0)
			b.SetBytes(int64(len(p)))
			for b.Loop() {
				_, _ = ring.Write(p)
			}
		})
	}
}

func BenchmarkReadOneLine(b *testing.B) {
	line := benchOutput[0].unit
	for _, size := range []int{DefaultRingSize, 64 << 20} {
		b.Run(fmt.Sprintf("ring of %d KiB", size>>10), func(b *testing.B) {
			ring := NewRing(size)
			write(ring, strings.Repeat(line, 1+size/len(line)))
			cursor := ring.Back(len(line))
			for b.Loop() {
				since(b, ring, cursor)
			}
		})
	}
}

func BenchmarkText(b *testing.B) {
	for _, c := range benchOutput {
		b.Run(c.name, func(b *testing.B) {
			chunk := Chunk{Raw: bytes.Repeat([]byte(c.unit), DefaultRingSize/len(c.unit))}
			b.SetBytes(int64(len(chunk.Raw)))
			for b.Loop() {
				chunk.Text()
			}
		})
	}
}
