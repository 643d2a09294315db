package fakeherdr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/panekit/panekit/screen"
)

// swapReverse gives reverse video as colours, which is how frames have it and reads do not.
func swapReverse(style screen.Style) string {
	if style.Attrs&screen.Reverse != 0 {
		style = screen.Style{Fg: cmp.Or(style.Bg, screen.RGB(0, 0, 0)), Bg: cmp.Or(style.Fg, screen.RGB(255, 255, 255)), Attrs: style.Attrs &^ screen.Reverse}
	}
	return sgr(style)
}

func styledRows(snapshot *screen.Snapshot, spell func(screen.Style) string) []string {
	rows := slices.Clone(snapshot.Lines)
	for i, spans := range snapshot.Styles {
		var row strings.Builder
		at := 0
		for _, span := range spans {
			row.WriteString(rows[i][at:span.Start] + spell(span.Style) + rows[i][span.Start:span.End] + "\x1b[0m")
			at = span.End
		}
		rows[i] = row.String() + rows[i][at:]
	}
	return rows
}

func sgr(style screen.Style) string {
	codes := "\x1b[0"
	for i, attr := range []screen.Attrs{screen.Bold, screen.Dim, screen.Italic, screen.Underline, screen.Reverse, screen.Strike} {
		if style.Attrs&attr != 0 {
			codes += ";" + "123479"[i:i+1]
		}
	}
	for i, color := range []screen.Color{style.Fg, style.Bg} {
		if index, ok := color.Palette(); ok {
			codes += fmt.Sprintf(";%d8;5;%d", 3+i, index)
		} else if r, g, b, ok := color.RGB(); ok {
			codes += fmt.Sprintf(";%d8;2;%d;%d;%d", 3+i, r, g, b)
		}
	}
	return codes + "m"
}
