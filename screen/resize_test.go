package screen_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/panekit/panekit/screen"
)

func resize(t *testing.T, s *screen.Screen, size screen.Size) *screen.Snapshot {
	t.Helper()
	if err := s.Resize(size); err != nil {
		t.Fatal(err)
	}
	checkWellFormed(t, s.Snapshot())
	return s.Snapshot()
}

func TestResizeKeepsTheTextAroundTheCursor(t *testing.T) {
	const four = "one\r\ntwo\r\nthree\r\nfour"
	for _, c := range []struct {
		name, before string
		size         screen.Size
		after, want  string
	}{
		{"shorter, cursor at the bottom", four, screen.Size{Cols: 10, Rows: 2}, "!", "three\nfour!"},
		{"shorter, cursor at the top", four + "\x1b[H", screen.Size{Cols: 10, Rows: 2}, "!", "!ne\ntwo"},
		{"shorter behind the alternate screen", four + "\x1b[?1049h\x1b[Halt", screen.Size{Cols: 10, Rows: 2}, "\x1b[?1049l!", "three\nfour!"},
		{"taller drops the margins", four + "\x1b[1;2r", screen.Size{Cols: 10, Rows: 5}, "\x1b[5H\nx", "two\nthree\nfour\n\nx"},
		{"narrower wraps a wide character whole", "ab日\r\n", screen.Size{Cols: 3, Rows: 4}, "wxyz", "ab\n日\nwxy\nz"},
		{"narrower pushes rows off the top", "one\r\n> draft\r\nfooter\x1b[2;8H", screen.Size{Cols: 4, Rows: 4}, "!", "> dr\naft!\nfoot\ner"},
		{"narrower keeps the cursor's row", "abc\r\n0123456789\x1b[H", screen.Size{Cols: 2, Rows: 4}, "!", "!b\nc\n01\n23"},
		{"narrower cuts the alternate screen", "\x1b[?1049hab日\r\n", screen.Size{Cols: 3, Rows: 4}, "x", "ab\nx"},
		{"narrower behind the alternate screen", "abcdef\x1b[?1049h\x1b[Halt", screen.Size{Cols: 4, Rows: 4}, "\x1b[?1049l!", "abcd\nef!"},
		{"wider joins a wrapped line", "012345678 abc\r\n$ ", screen.Size{Cols: 20, Rows: 4}, "x", "012345678 abc\n$ x"},
		{"wider leaves full rows apart", "0123456789\r\nabc", screen.Size{Cols: 20, Rows: 4}, "", "0123456789\nabc"},
		{"wider leaves a rewritten row apart", "0123456789abc\x1b[H\x1b[Knew", screen.Size{Cols: 20, Rows: 4}, "", "new\nabc"},
		{"wider leaves an inserted row apart", "0123456789abc\r\x1b[Lnew", screen.Size{Cols: 20, Rows: 4}, "", "0123456789\nnew\nabc"},
		{"wider leaves an emptied row", "0123456789 \r", screen.Size{Cols: 20, Rows: 4}, "x", "0123456789\nx"},
		{"wider has tab stops", "", screen.Size{Cols: 20, Rows: 4}, "\t\tx", "                x"},
		{"wider ends a pending wrap", "0123456789", screen.Size{Cols: 20, Rows: 4}, "x", "0123456789x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScreen(t, smallSize)
			play(s, c.before)
			resize(t, s, c.size)
			if got := play(s, c.after); got.Text() != c.want || got.Size != c.size {
				t.Errorf("got %v %q, want %q", got.Size, got.Text(), c.want)
			}
		})
	}
}

func TestResizedLinesLookAsIfPrintedAtThatWidth(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "word", " b", "        c", "日本", "e\u0301", "\x1b[1;44mx", "\x1b[7m y\x1b[m", "\x1b[m\r\n"})
	tall := rapid.Map(rapid.IntRange(2, 24), func(cols int) screen.Size { return screen.Size{Cols: cols, Rows: 100} })
	forSeeds(t, func(seed func() int) {
		output := joined(word, 1, 15).Example(seed())
		s := newScreen(t, tall.Example(seed()))
		play(s, output)
		for range 2 {
			size := tall.Example(seed())
			if diff := diffScreens(play(newScreen(t, size), output), resize(t, s, size)); diff != "" {
				t.Errorf("%v %q (-printed +resized):\n%s", size, output, diff)
			}
		}
	})
}

func TestResizeOfAnyScreenKeepsWhatStillFits(t *testing.T) {
	ink := strings.NewReplacer(" ", "", "\n", "")
	forSeeds(t, func(seed func() int) {
		s := newScreen(t, anySize.Example(seed()))
		for range 3 {
			output, size := anyOutput.Example(seed()), anySize.Example(seed())
			before := play(s, output)
			after := resize(t, s, size)
			if !before.AltScreen && size.Cols != before.Size.Cols {
				// One column has no room for a wide character.
				if size.Cols > 1 && !strings.Contains(ink.Replace(before.Text()), ink.Replace(after.Text())) {
					t.Errorf("%v to %v after %q: %q became %q", before.Size, size, output, before.Lines, after.Lines)
				}
				continue
			}
			kept := before.Lines[before.Cursor.Row-after.Cursor.Row:]
			for y := range min(len(kept), size.Rows) {
				if !strings.HasPrefix(kept[y], after.Lines[y]) || size.Cols >= before.Size.Cols && kept[y] != after.Lines[y] {
					t.Errorf("%v to %v after %q: row %d went from %q to %q", before.Size, size, output, y, kept[y], after.Lines[y])
				}
			}
		}
	})
}
