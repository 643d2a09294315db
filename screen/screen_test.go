package screen_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/screen"
)

var smallSize = screen.Size{Cols: 10, Rows: 4}

func TestTextIsRightWhereTmuxIsNoGuide(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"line drawing in G0", "\x1b(0lqk_A\x1b(Bq", "┌─┐ Aq"},
		{"line drawing in G1", "\x1b)0x\x0ex~\x0fx", "x│·x"},
		{"character set is saved with the cursor", "\x1b(0\x1b7\x1b(B\x1b8q", "─"},
		{"invalid bytes", "a\xffb\xe2\x94c", "a�b��c"},
		{"cut character before a sequence", "a\xe2\x1b[2Cb", "a�  b"},
		{"C1 controls", "a\u009b2Cb", "a2Cb"},
		{"text inside an APC", "a\x1b_日本\x1b\\b", "ab"},
		{"passthrough for an outer terminal", "a\x1bPtmux;\x1b\x1b[2J\x1b\x1b\\hidden\x1b\\b", "ab"},
		{"unterminated DCS", "a\x1bPzz\x1b[Cb", "a b"},
		{"parameter after an intermediate", "a\x1b[1 2Cb", "ab"},
		{"prefix after a parameter", "a\x1b[2?Cb", "ab"},
		{"many leading zeros", "a\x1b[000000000000000000000002Cb", "a  b"},
		{"forward tabs", "\x1b[1000000000Ix", "         x"},
		{"tab stops", "\x1b[3g\x1b[4G\x1bH\r\ta\tb", "   a     b"},
		{"selective erase", "abc\b\b\x1b[?K", "a"},
		{"repeat of a wide character wraps", "abcdef日\x1b[2b", "abcdef日日\n日"},
		{"left half erased", "日本\r\x1b[X", "  本"},
		{"right half erased", "日本\x1b[2G\x1b[X", "  本"},
		{"right half pushed off", "abcdefgh日\r\x1b[@", " abcdefgh"},
		{"line feed at a pending wrap", "0123456789\nx", "0123456789\n         x"},
		{"skin tone", "👍🏽x\x1b[5G|", "👍🏽x |"},
		{"emoji selector widens", "⚠\ufe0f ab\x1b[5Gx", "⚠\ufe0f ax"},
		{"keycap", "1\ufe0f\u20e3ab\x1b[4Gx", "1\ufe0f\u20e3ax"},
		{"skin tone widens", "☝🏽ab\x1b[4Gx", "☝🏽ax"},
		{"emoji selector on a wide emoji", "👩\u200d❤\ufe0f\u200d👨ab\x1b[4Gx", "👩\u200d❤\ufe0f\u200d👨ax"},
		{"emoji selector in the last column", "012345678⚠\ufe0fx", "012345678⚠\ufe0f\nx"},
		{"marks move with their cell", "ae\u0301\r\x1b[2@", "  ae\u0301"},
		{"marks are erased with their cell", "ae\u0301\b\x1b[K\x1b[Cx", "a x"},
		{"soft hyphen and trigram take one cell", "a\u00ad☰\x1b[5G|", "a\u00ad☰ |"},
		{"mode 1048 saves the cursor", "a\x1b[?1048h\r\nb\x1b[?1048lc", "ac\nb"},
		{"column mode clears", "abc\x1b[?3lx", "x"},
		{"soft reset", "\x1b[4h\x1b(0\x1b[!pab\rq", "qb"},
	} {
		t.Run(c.name, func(t *testing.T) {
			want := make([]string, smallSize.Rows)
			copy(want, strings.Split(c.want, "\n"))
			checkRendering(t, smallSize, []byte(c.output), want)
		})
	}
}

func TestSnapshotCarriesCursorTitleAndModes(t *testing.T) {
	type snapshot = screen.Snapshot
	for _, c := range []struct {
		output string
		change func(*snapshot)
	}{
		{"", func(*snapshot) {}},
		{"\x1b[2;3H\x1b[?25l", func(s *snapshot) { s.Cursor = screen.Cursor{Col: 2, Row: 1} }},
		{"          ", func(s *snapshot) { s.Cursor.Col = 9 }},
		{"\x1b]0;✳ a;b\a", func(s *snapshot) { s.Title = "✳ a;b" }},
		{"\x1b]2;a\u009b\xff\x1b\\\x1b]1;icon\a", func(s *snapshot) { s.Title = "a �" }},
		{"\x1b]2;kept\a\x1b]2;cancelled\x18", func(s *snapshot) { s.Title = "kept" }},
		{"\x1b]2;agent\a\x1b[22;0;0t\x1b[22;1t\x1b]2;editor\a\x1b[23;0;0t\x1b[23t", func(s *snapshot) { s.Title = "agent" }},
		{"\x1b[?1;2004h", func(s *snapshot) { s.AppCursor, s.Paste = true, screen.ModeOn }},
		{"\x1b[?1;2004h\x1b[?2004;1l", func(*snapshot) {}},
		{"\x1b[?1049h", func(s *snapshot) { s.AltScreen = true }},
		{"\x1b[?1;1049;2004h\x1b[?25l\x1bc", func(*snapshot) {}},
	} {
		want := &snapshot{
			Seq: 1, Size: smallSize, Lines: make([]string, 4), Styles: make([][]screen.Span, 4),
			Cursor: screen.Cursor{Visible: true}, Paste: screen.ModeOff,
		}
		c.change(want)
		if diff := cmp.Diff(want, play(newScreen(t, smallSize), c.output)); diff != "" {
			t.Errorf("after %q (-want +got):\n%s", c.output, diff)
		}
	}
}

func TestInFrameFollowsBothFormsOfMark(t *testing.T) {
	s := newScreen(t, smallSize)
	for _, step := range []struct {
		output string
		want   bool
	}{
		{"", false},
		{"\x1b[?2026h", true}, {"text", true}, {"\x1b[?2026l", false},
		{"\x1bP=1s\x1b\\", true}, {"\x1bP=2s\x1b\\", false},
		{"\x1b[?2026h\x1bc", false},
	} {
		if play(s, step.output); s.InFrame() != step.want {
			t.Errorf("after %q InFrame is %v", step.output, s.InFrame())
		}
	}
}

func TestSnapshotIsNewOnlyWhenSomethingChanged(t *testing.T) {
	s := newScreen(t, smallSize)
	first := play(s, "\x1b[1mone\r\ntwo")
	for _, output := range []string{"", "\x1b[6n", "\x1b[H\x1b[2Jone\r\ntwo", "\x1b[?1049h\x1b[?1049l"} {
		if got := play(s, output); got != first {
			t.Errorf("%q gave a new snapshot: %+v", output, got)
		}
	}
	restyled := play(s, "\r\x1b[mtwo")
	if restyled.Seq <= first.Seq {
		t.Errorf("a change of style took Seq from %d to %d", first.Seq, restyled.Seq)
	}
	if &restyled.Styles[0][0] != &first.Styles[0][0] {
		t.Error("the row that did not change was copied")
	}
	play(s, "\x1b[H\x1b[4mxxx\r\nyyy")
	if first.Text() != "one\ntwo" || first.Styles[0][0].Style.Attrs != screen.Bold {
		t.Errorf("later output changed an earlier snapshot: %+v", first)
	}
}

func TestResetForgetsTheStreamButKeepsCounting(t *testing.T) {
	s := newScreen(t, smallSize)
	before := play(s, "\x1b]2;title\a\x1b]7501;state=working\a\x1b[?1;1049;2004;2026h\x1b[31mtext\x1b]2;cut")
	size := screen.Size{Cols: 6, Rows: 2}
	if err := s.Reset(size); err != nil {
		t.Fatal(err)
	}
	want := &screen.Snapshot{
		Seq: before.Seq + 1, Size: size, Lines: []string{"new", ""}, Styles: make([][]screen.Span, 2),
		Cursor: screen.Cursor{Col: 3, Visible: true}, Paste: screen.ModeUnknown, Status: screen.Status{Seq: 1, Worked: 1},
	}
	if diff := cmp.Diff(want, play(s, "new")); diff != "" || s.InFrame() {
		t.Errorf("InFrame is %v (-want +got):\n%s", s.InFrame(), diff)
	}
	s.SetTitle("from\aoutside")
	if got := s.Snapshot().Title; got != "from outside" {
		t.Errorf("title is %q", got)
	}
}

func TestSizesOutOfRangeAreRefused(t *testing.T) {
	s := newScreen(t, smallSize)
	before := play(s, "kept")
	for _, size := range []screen.Size{{}, {Cols: 80}, {Cols: -1, Rows: 24}, {Cols: 1001, Rows: 24}, {Cols: 80, Rows: 1001}} {
		_, newErr := screen.New(size, screen.Options{})
		for _, err := range []error{newErr, s.Resize(size), s.Reset(size)} {
			if !errors.Is(err, screen.ErrInvalidSize) {
				t.Errorf("%v: got %v", size, err)
			}
		}
	}
	if s.Snapshot() != before {
		t.Error("a refused size changed the screen")
	}
}

func TestParseSizeTakesOnlyColsByRows(t *testing.T) {
	for text, want := range map[string]screen.Size{
		"80x24": {Cols: 80, Rows: 24}, "1X1": {Cols: 1, Rows: 1}, "1000x1000": {Cols: 1000, Rows: 1000},
		"": {}, "80": {}, "80x": {}, "0x24": {}, "-1x24": {}, "80x24x1": {}, "80 x 24": {}, "1001x1": {}, "99999999999999999999x1": {},
	} {
		got, err := screen.ParseSize(text)
		if got != want || errors.Is(err, screen.ErrInvalidSize) != (want == screen.Size{}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestFromTextTakesScreensAsPeopleSaveThem(t *testing.T) {
	want := &screen.Snapshot{Size: screen.Size{Cols: 6, Rows: 3}, Lines: []string{"  日本", "", "❯\u00a0"}}
	for _, text := range []string{"  日本\n\n❯\u00a0", "  日本\n\n❯\u00a0\n", "\ufeff  日本  \r\n \t\r\n❯\u00a0 \r\n"} {
		if diff := cmp.Diff(want, screen.FromText(text)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}
