package backendtest

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/screen"
)

const spinnerTick = 100 * time.Millisecond

// A mark starts a block of text, in the usual look or the plain one.
type mark struct{ usual, plain string }

var (
	promptMark = mark{"❯ ", "you: "}
	answerMark = mark{"● ", "bot: "}
	noteMark   = mark{"  ⎿ ", "note: "}
)

// A block is one entry of the history.
type block struct {
	mark mark
	text string
}

// A display is the part of a session that draws.
type display struct {
	history []block
	// shown holds the rows on the terminal, drawn for size. Nil means unknown.
	shown  []string
	size   screen.Size
	cursor screen.Cursor
}

func (s *session) remember(m mark, text string) {
	if s.headless && m != promptMark {
		fmt.Fprintln(s.p, text)
	}
	s.history = append(s.history, block{m, text})
}

// draw brings the terminal up to date, in one synchronised frame.
func (s *session) draw() {
	if s.headless || s.over() {
		return
	}
	var out strings.Builder
	size := s.p.Size()
	if s.shown == nil || size != s.size {
		s.shown, s.size = make([]string, size.Rows), size
		out.WriteString("\x1b[H\x1b[2J")
		if s.NoBracketedPaste {
			out.WriteString(pasteOff)
		} else {
			out.WriteString(pasteOn)
		}
	}
	rows, cursor := s.render()
	for i, row := range rows {
		if row != s.shown[i] {
			fmt.Fprintf(&out, "\x1b[%dH\x1b[2K%s", i+1, row)
		}
	}
	if out.Len() == 0 && cursor == s.cursor {
		return
	}
	s.shown, s.cursor = rows, cursor
	fmt.Fprintf(&out, "\x1b[%d;%dH", cursor.Row+1, cursor.Col+1)
	if cursor.Visible {
		out.WriteString(ansi.ShowCursor)
	} else {
		out.WriteString(ansi.HideCursor)
	}
	_, _ = io.WriteString(s.p, ansi.SetModeSynchronizedOutput+out.String()+ansi.ResetModeSynchronizedOutput) // The reader notices a terminal that has gone.
}

// render returns every row of the screen. What does not fit is lost from the top.
func (s *session) render() ([]string, screen.Cursor) {
	var (
		rows   []string
		cursor screen.Cursor
	)
	switch {
	case s.dialog != nil:
		rows = s.dialogRows()
	case s.phase != starting:
		rows, cursor = s.boxRows()
	}
	below := len(rows) - cursor.Row
	if s.Spinner && s.phase == working && s.dialog == nil {
		spinner := fmt.Sprintf("✻ Working… (%.1fs)", time.Since(s.began).Seconds())
		rows = slices.Concat(s.wrap("", spinner), []string{""}, rows)
	}
	blocks := slices.Clip(s.history)
	for _, queued := range s.queue {
		if queued.wake == nil {
			blocks = append(blocks, block{promptMark, queued.prompt}, block{noteMark, "Queued"})
		}
	}
	for i := len(blocks) - 1; i >= 0 && len(rows) < s.size.Rows; i-- {
		if i == len(blocks)-1 || blocks[i+1].mark != noteMark {
			rows = slices.Insert(rows, 0, "")
		}
		rows = append(s.wrap(s.prefix(blocks[i].mark), blocks[i].text), rows...)
	}
	rows = lastOf(rows, s.size.Rows)
	cursor.Row = max(0, len(rows)-below)
	if !cursor.Visible {
		cursor.Row = len(rows)
	}
	return append(rows, make([]string, s.size.Rows-len(rows))...), cursor
}

func (s *session) prefix(m mark) string {
	if s.Plain {
		return m.plain
	}
	return m.usual
}

func (s *session) rule() string { return strings.Repeat("─", s.size.Cols) }

// boxRows returns the input box and the footer, and the cursor within them.
func (s *session) boxRows() ([]string, screen.Cursor) {
	prefix := s.prefix(promptMark)
	lines := lastOf(s.lines(prefix, s.joinDraft().shown), max(1, s.size.Rows/2))
	rows := hang(prefix, lines)
	cursor := screen.Cursor{Col: ansi.StringWidth(rows[len(rows)-1]), Row: len(rows) - 1, Visible: true}
	if len(s.draft) == 0 && s.Suggestion != "" {
		rows[0] = prefix + "\x1b[2m" + s.lines(prefix, s.Suggestion)[0] + "\x1b[m"
	}
	var popup []string
	if word := s.popup(); word != "" {
		popup = s.wrap("  + ", word)[:1]
	}
	if s.Plain {
		return append(rows, popup...), cursor
	}
	footer := "  scripted agent · ? for shortcuts"
	if s.phase == working {
		footer = "  scripted agent · esc to interrupt"
	}
	cursor.Row++
	return slices.Concat([]string{s.rule()}, rows, []string{s.rule()}, popup, []string{ansi.Truncate(footer, s.size.Cols, "…")}), cursor
}

func (s *session) dialogRows() []string {
	rows := slices.Concat([]string{s.rule()}, s.wrap(" ", s.dialog.Question), []string{""})
	for i, label := range s.dialog.Options {
		prefix := "   "
		if i == s.dialog.Selected {
			prefix = " ❯ "
		}
		if s.dialog.Numbered {
			prefix += fmt.Sprint(i+1, ". ")
		}
		rows = append(rows, s.wrap(prefix, label)...)
	}
	if len(s.dialog.Options) > 0 {
		rows = append(rows, "")
	}
	return append(rows, s.wrap(" ", "Enter to confirm · Esc to cancel")...)
}

func (s *session) wrap(prefix, text string) []string {
	return hang(prefix, s.lines(prefix, strings.TrimRight(text, "\r\n")))
}

// lines breaks text to fit beside prefix. It leaves out a head that no screen could show,
// so that a long prompt costs no more to draw than a short one.
func (s *session) lines(prefix, text string) []string {
	const bytesPerCell = 8
	text = strings.ToValidUTF8(text[max(0, len(text)-bytesPerCell*s.size.Cols*s.size.Rows):], "")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ").Replace(text)
	width := max(2, s.size.Cols-ansi.StringWidth(prefix))
	return strings.Split(ansi.Hardwrap(ansi.Wrap(text, width, ""), width, true), "\n")
}

// hang puts prefix before the first line, and indents the others to match.
func hang(prefix string, lines []string) []string {
	indent := strings.Repeat(" ", ansi.StringWidth(prefix))
	for i := range lines {
		lines[i], prefix = prefix+lines[i], indent
	}
	return lines
}

func lastOf(rows []string, n int) []string { return rows[max(0, len(rows)-n):] }
