package screen

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// FromText makes a snapshot of a screen that was saved as text, one line a row.
// It drops a byte order mark, the CR of CRLF and trailing blanks. The size is the
// smallest that holds the text, Styles is nil and the cursor is hidden.
func FromText(text string) *Snapshot {
	text = strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), "\ufffd")
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	cols := 1
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
		cols = max(cols, displaywidth.String(lines[i]))
	}
	return &Snapshot{Size: Size{Cols: cols, Rows: len(lines)}, Lines: lines}
}
