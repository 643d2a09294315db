package agent

import (
	"strings"

	"github.com/panekit/panekit/screen"
)

// fate is what has become of a draft since Enter.
type fate string

const (
	unclear fate = "unclear"
	// ignored and newLine mean that it is still in the box, where the Enter did nothing or added a line.
	ignored fate = "ignored"
	newLine fate = "new line"
	// altered means that the box holds it and something more.
	altered fate = "altered"
	// gone means that it has left the box, as far as one frame can tell.
	gone  fate = "gone"
	taken fate = "taken"
)

// fate returns what became of d, once that has stood for long enough to be no half-drawn frame.
func (t *tracker) fate(d *draft) fate {
	f := t.apparentFate(d)
	t.note(&d.fate, string(f))
	switch {
	case f == gone && (t.exit != nil || t.stood(d.fate.since, t.timing.Settle)):
		return taken
	case f == gone, f == altered && !t.stood(d.fate.since, t.timing.Doubt):
		return unclear
	}
	return f
}

func (t *tracker) apparentFate(d *draft) fate {
	switch v := t.verdict; {
	case t.turn.claimed, d.command && t.exit != nil:
		return taken
	case v.Input != nil && d.beforeEnter.input != nil:
		return t.fateInBox(d)
	case v.State == screen.Working, v.Kind == screen.KindPermission:
		return taken
	case v.Kind == screen.KindQuestion:
		return gone
	case !t.boxed():
		return t.fateOnScreen(d)
	case v.State == screen.Unknown, v.State == screen.Starting:
		return unclear
	case v.State == screen.Blocked && !d.command && !strings.Contains(squashRows(t.snap.Lines), d.tail):
		// A dialog that came of its own accord may be hiding the box.
		return unclear
	}
	return gone
}

func (t *tracker) fateInBox(d *draft) fate {
	now, then := t.verdict.Input, d.beforeEnter.input
	switch same := squash(now.Draft) == squash(then.Draft); {
	case same && now.Rows > then.Rows:
		return newLine
	case !same && now.Draft != "" && now.Rows >= then.Rows && strings.HasSuffix(squash(then.Draft), squash(now.Draft)) && !t.historyMoved():
		// A full box has scrolled.
		return newLine
	case same:
		return ignored
	case t.sight(d) == mixed, t.sight(d) == wholly && !t.historyMoved():
		return altered
	case t.turn.shown, t.muxWorked, t.historyMoved():
		return taken
	case d.command, !t.boxed(), strings.Contains(t.history.value, d.tail):
		// A screen that is full of one exchange, repeated, looks the same after one more.
		return gone
	}
	return unclear
}

// fateOnScreen goes by the text and the cursor, where no box is known.
func (t *tracker) fateOnScreen(d *draft) fate {
	now, then := t.scene(), d.beforeEnter
	moved := now.cursor.Row != then.cursor.Row || now.cursor.Col != then.cursor.Col
	// Rows that scroll off the top are no news.
	printed := !strings.HasSuffix(then.shape, now.shape) || now.shape == ""
	switch {
	case printed && (moved || !t.cursorFollows(d)):
		return gone
	case moved && (t.snap.Paste == screen.ModeOff || now.cursor.Visible && now.cursor.Col == 0):
		// An editor would have indented a new line.
		return gone
	case now.cursor.Visible != then.cursor.Visible:
		return unclear
	case moved && now.cursor.Visible:
		return newLine
	}
	return ignored
}
