package screen_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/screen"
)

func TestSGRSetsTheStyle(t *testing.T) {
	const all = screen.Bold | screen.Dim | screen.Italic | screen.Underline | screen.Reverse | screen.Strike
	red := screen.Palette(1)
	for params, want := range map[string]screen.Style{
		"1;2;3;4;7;9":                {Attrs: all},
		"1;2;3;4;7;9;22;23;24;27;29": {},
		"1;31;7":                     {Fg: red, Attrs: screen.Bold | screen.Reverse},
		"30;107":                     {Fg: screen.Palette(0), Bg: screen.Palette(15)},
		"91;41;39":                   {Bg: red},
		"31;41;49":                   {Fg: red},
		"31;;2":                      {Attrs: screen.Dim},
		"38;5;5;48;2;0;0;5":          {Fg: screen.Palette(5), Bg: screen.RGB(0, 0, 5)},
		"48;2;255;255;255;9":         {Bg: screen.RGB(255, 255, 255), Attrs: screen.Strike},
		"38:2::1:2:3;48:2:4:5:6":     {Fg: screen.RGB(1, 2, 3), Bg: screen.RGB(4, 5, 6)},
		"38:5:1;1":                   {Fg: red, Attrs: screen.Bold},
		"4:3":                        {Attrs: screen.Underline},
		"4;4:0":                      {},
		"58;5;4;58:2::1:2:3":         {},
		"31;38;5;256":                {Fg: red},
		"31;38;2;1;2":                {Fg: red},
		"31m\x1b[>4;2":               {Fg: red},
	} {
		var got screen.Style
		if spans := play(newScreen(t, smallSize), "\x1b["+params+"mx").Styles[0]; len(spans) > 0 {
			got = spans[0].Style
		}
		if got != want {
			t.Errorf("%q: got %+v, want %+v", params, got, want)
		}
	}
}

func TestSpansAreByteRangesOfTheLine(t *testing.T) {
	dim, onRed := screen.Style{Attrs: screen.Dim}, screen.Style{Bg: screen.Palette(1)}
	for output, want := range map[string][]screen.Span{
		"❯ \x1b[2m日e\u0301\x1b[m x":       {{Start: 4, End: 10, Style: dim}},
		"\x1b[2ma\x1b[0;2m       b":       {{Start: 0, End: 9, Style: dim}},
		"\x1b[2ma\x1b[mb\x1b[2mc  ":       {{Start: 0, End: 1, Style: dim}, {Start: 2, End: 3, Style: dim}},
		"a\x1b[1;41m\x1b[K\x1b[m\x1b[4Gb": {{Start: 1, End: 3, Style: onRed}},
		"a\x1b[41m   ":                    nil,
		"\x1b[2mab\r\x1b[m\x1b[2@":        {{Start: 2, End: 4, Style: dim}},
		"\n\x1b[2mab\x1b[S":               {{Start: 0, End: 2, Style: dim}},
	} {
		if diff := cmp.Diff(want, play(newScreen(t, smallSize), output).Styles[0]); diff != "" {
			t.Errorf("%q (-want +got):\n%s", output, diff)
		}
	}
}

func TestColorsReadBackAsTheyWereMade(t *testing.T) {
	type reading struct {
		index, r, g, b   uint8
		isPalette, isRGB bool
	}
	for c, want := range map[screen.Color]reading{
		0:                   {},
		screen.Palette(0):   {isPalette: true},
		screen.Palette(200): {index: 200, isPalette: true},
		screen.RGB(0, 0, 0): {isRGB: true},
		screen.RGB(1, 2, 3): {r: 1, g: 2, b: 3, isRGB: true},
	} {
		var got reading
		got.index, got.isPalette = c.Palette()
		got.r, got.g, got.b, got.isRGB = c.RGB()
		if got != want {
			t.Errorf("%#x: got %+v, want %+v", c, got, want)
		}
	}
}
