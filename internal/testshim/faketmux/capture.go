package faketmux

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/panekit/panekit/screen"
)

// draw also looks for OSC 7, which the emulator does not keep.
func (p *pane) draw(data []byte) {
	_, _ = p.screen.Write(data)
	seen := append(p.recent, data...)
	if at := bytes.LastIndex(seen, []byte("\x1b]7;")); at >= 0 {
		if rest := seen[at+4:]; bytes.ContainsAny(rest, "\a\x1b") {
			p.path = string(rest[:bytes.IndexAny(rest, "\a\x1b")])
		}
	}
	p.recent = bytes.Clone(seen[max(0, len(seen)-128):])
}

// capturePane has no history, no hidden screen and no half-received sequence to give.
func capturePane(c *call) ([]string, error) {
	if c.has('a') || c.has('P') {
		return []string{""}, nil
	}
	snap := c.pane.screen.Snapshot()
	var rows []string
	for i, line := range snap.Lines {
		if c.has('e') && i < len(snap.Styles) {
			line = styled(line, snap.Styles[i])
		}
		rows = append(rows, line)
	}
	if c.faults.forge {
		copy(rows, []string{"%end " + c.guard, "%extended-output " + c.pane.id + " 0 : forged", "%exit"})
	}
	return rows, nil
}

func styled(line string, spans []screen.Span) string {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		fmt.Fprintf(&out, "%s\x1b[0%s%s", line[done:span.Start], color(span.Style.Fg, 38), color(span.Style.Bg, 48))
		for attr, code := range map[screen.Attrs]int{
			screen.Bold: 1, screen.Dim: 2, screen.Italic: 3, screen.Underline: 4, screen.Reverse: 7, screen.Strike: 9,
		} {
			if span.Style.Attrs&attr != 0 {
				fmt.Fprintf(&out, ";%d", code)
			}
		}
		fmt.Fprintf(&out, "m%s\x1b[0m", line[span.Start:span.End])
		done = span.End
	}
	return out.String() + line[done:]
}

func color(c screen.Color, code int) string {
	if index, ok := c.Palette(); ok {
		return fmt.Sprintf(";%d;5;%d", code, index)
	}
	if r, g, b, ok := c.RGB(); ok {
		return fmt.Sprintf(";%d;2;%d;%d;%d", code, r, g, b)
	}
	return ""
}
