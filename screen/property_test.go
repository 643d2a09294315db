package screen_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/panekit/panekit/screen"
)

var (
	anySize = rapid.Custom(func(t *rapid.T) screen.Size {
		return screen.Size{Cols: rapid.IntRange(1, 24).Draw(t, "cols"), Rows: rapid.IntRange(1, 8).Draw(t, "rows")}
	})
	logPiece = rapid.SampledFrom([]string{
		"\r\n", "\r\n", "\r\n", "\n", "\r", "\t", "\b", "word", "a        b", "a line longer than any of these screens",
		"日本", "e\u0301", "👩\u200d", "💻", "🏽", "⚠", "\ufe0f", "\xe2\x94", "\xff",
		"\x1b[m", "\x1b[0m", "\x1b[1;31m", "\x1b[44m", "\x1b[38:5:9m", "\x1b[22m", "\x1b[K", "\x1b[1K",
	})
	anyPiece = rapid.OneOf(
		logPiece,
		rapid.StringMatching(`\x1b\[[0-9]?(;[0-9])?[@A-MPSTXZbdgrsu]`),
		rapid.StringMatching(`\x1b\[(4|\?(6|7|25|47|1049))[hl]`),
		rapid.StringMatching(`\x1b([78DEHMc]|[()][0B]|#8)|[\x0e\x0f]`),
		rapid.SampledFrom([]string{"\x1b", "\x1b[", "\x1b]2;", "\x1bP", "\x1bPtmux;", "\a", "\x1b\\", "\x18", "\x1b]7501;state=working\a"}),
	)
	anyOutput = joined(anyPiece, 20, 80)
)

func joined(piece *rapid.Generator[string], least, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(piece, least, most), func(pieces []string) string { return strings.Join(pieces, "") })
}

// forSeeds runs a property on the same draws every time: each call of seed gives the next.
func forSeeds(t *testing.T, property func(seed func() int)) {
	next := 0
	for i := 0; i < 1000 && !t.Failed(); i++ {
		property(func() int { next++; return next })
	}
}

func diffScreens(want, got *screen.Snapshot) string {
	return cmp.Diff(want, got, cmpopts.IgnoreFields(screen.Snapshot{}, "Seq"))
}

func TestAnyChunkingGivesTheSameScreen(t *testing.T) {
	forSeeds(t, func(seed func() int) {
		size, output := anySize.Example(seed()), anyOutput.Example(seed())
		s := newScreen(t, size)
		for rest := output; rest != ""; {
			n := min(rapid.IntRange(1, 20).Example(seed()), len(rest))
			checkWellFormed(t, play(s, rest[:n]))
			rest = rest[n:]
		}
		if diff := diffScreens(play(newScreen(t, size), output), s.Snapshot()); diff != "" {
			t.Errorf("%v %q (-whole +cut):\n%s", size, output, diff)
		}
	})
}

// A write of one byte holds no lines to skip, so it takes the slow path.
func checkWholeEqualsBytewise(t *testing.T, size screen.Size, output string) {
	t.Helper()
	slow := newScreen(t, size)
	writeInChunks(slow, []byte(output), 1)
	checkWellFormed(t, slow.Snapshot())
	fast := newScreen(t, size)
	diff := diffScreens(slow.Snapshot(), play(fast, output))
	// Only a resize shows which rows wrapped.
	wider := screen.Size{Cols: size.Cols + 3, Rows: size.Rows}
	if diff += diffScreens(resize(t, slow, wider), resize(t, fast, wider)); diff != "" {
		t.Errorf("%v %q (-bytewise +whole):\n%s", size, output, diff)
	}
}

func TestSkippingScrolledLinesChangesNothing(t *testing.T) {
	charsetShift := rapid.SampledFrom([]string{"\x0e", "\x0f"})
	output := joined(rapid.OneOf(joined(logPiece, 60, 150), joined(anyPiece, 1, 5), charsetShift), 3, 7)
	forSeeds(t, func(seed func() int) {
		checkWholeEqualsBytewise(t, anySize.Example(seed()), "\x1b)0"+output.Example(seed()))
	})
}

func checkWellFormed(t *testing.T, s *screen.Snapshot) {
	t.Helper()
	if c := s.Cursor; len(s.Lines) != s.Size.Rows || len(s.Styles) != s.Size.Rows ||
		c.Col < 0 || c.Col >= s.Size.Cols || c.Row < 0 || c.Row >= s.Size.Rows {
		t.Fatalf("out of bounds: %+v", s)
	}
	for y, line := range s.Lines {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.HasSuffix(line, " ") {
			t.Fatalf("row %d is %q", y, line)
		}
		end := 0
		for _, span := range s.Styles[y] {
			if span.Start < end || span.End <= span.Start || span.End > len(line) || !utf8.ValidString(line[span.Start:span.End]) {
				t.Fatalf("row %q has spans %+v", line, s.Styles[y])
			}
			end = span.End
		}
	}
}

func FuzzWrite(f *testing.F) {
	for seed := range 20 {
		f.Add(uint8(seed*7), uint8(seed), anyOutput.Example(seed))
	}
	f.Fuzz(func(t *testing.T, cols, rows uint8, output string) {
		checkWholeEqualsBytewise(t, screen.Size{Cols: int(cols%24) + 1, Rows: int(rows%8) + 1}, output)
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestNoStreamMakesTheScreenGrow(t *testing.T) {
	fixed := func(text string) func(int) string { return func(int) string { return text } }
	for _, c := range []struct {
		name, start string
		piece       func(int) string
	}{
		{"unterminated OSC", "\x1b]2;", fixed("title")},
		{"unterminated DCS", "\x1bPtmux;", fixed("a\x1b\x1b")},
		{"endless parameters", "\x1b[", fixed("123;")},
		{"marks on one cell", "e", fixed("\u0301")},
		{"one cell overwritten", "\x1b[?7l", fixed("x")},
		{"distinct clusters", "", func(i int) string { return string([]rune{'a', rune(0x300 + i%100), rune(0x300 + i/100%100)}) }},
		{"distinct colours", "", func(i int) string { return fmt.Sprintf("\x1b[38;2;0;%d;%dmx", i/256%256, i%256) }},
		{"saved titles", "", func(i int) string { return fmt.Sprintf("\x1b]2;%d\a\x1b[22t", i) }},
		{"distinct status ids", "", func(i int) string { return fmt.Sprintf("\x1b]7501;state=blocked:id=%d\a", i) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScreen(t, smallSize)
			play(s, c.start)
			before := liveHeap()
			for i, written := 0, 0; written < 512<<10; i++ {
				n, _ := s.Write([]byte(c.piece(i)))
				written += n
			}
			if grown := liveHeap() - before; grown > 64<<10 {
				t.Errorf("the heap grew by %d bytes", grown)
			}
			if got := play(s, "\x18\x1bcalive").Text(); got != "alive" {
				t.Errorf("afterwards the screen shows %q", got)
			}
		})
	}
}

func TestAnAgentsScreenHoldsUnder400KiB(t *testing.T) {
	most := 0
	for _, path := range recordingPaths(t) {
		output := string(readTestdata(t, path))
		before := liveHeap()
		s := newScreen(t, recordingSize)
		play(s, output)
		most = max(most, liveHeap()-before)
		runtime.KeepAlive(s)
		runtime.KeepAlive(output)
	}
	if t.Logf("the largest holds %d KiB", most>>10); most > 400<<10 {
		t.Fail()
	}
}
