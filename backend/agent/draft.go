package agent

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/screen"
)

// A draft is our text on its way through the input box.
type draft struct {
	text string
	// flat is the text squashed, and head and tail its ends: a box may show only one.
	flat, head, tail string
	command          bool
	pastes           int
	// before is the squashed screen as it was before the paste.
	before string

	// These are as they were at the last Enter.
	box     string
	rows    int
	cursor  screen.Cursor
	picture string
}

var (
	// Agents read these openings as a shell command, a slash command, a note or an order to quit.
	commandLike = regexp.MustCompile(`(?i)^\s*([!/#?&$]|(exit|quit|:w?q!?)\s*$)|^[^\pL\pN]*$`)
	// After these endings, Enter completes a name or adds a line.
	openEnded = regexp.MustCompile(`([@/$#]\S*|\\)$`)
)

// newDraft words m so that the agent takes it as text. With brackets off, a line break would be an Enter.
func newDraft(m Message, brackets bool) *draft {
	text := strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(m.Text), "\n")
	gap, end := "\n\n", "\n"
	if !brackets {
		gap, end = " ", " "
	}
	if !m.command && commandLike.MatchString(text) {
		text = "Request:" + end + text
	}
	if m.Postscript != "" {
		text += gap + m.Postscript
	}
	lastWord := text[strings.LastIndexAny(text, " \n")+1:]
	if !m.command && openEnded.MatchString(lastWord) {
		text += end
	}
	const telling = 12
	d := &draft{text: text, flat: squash(text), command: m.command}
	runes := []rune(d.flat)
	n := min(telling, len(runes))
	d.head, d.tail = string(runes[:n]), string(runes[len(runes)-n:])
	return d
}

// sight is how much of a draft the screen shows.
type sight int

const (
	absent sight = iota
	// partly is some of it, and perhaps all that the box will ever show.
	partly
	wholly
	// mixed is it and more: someone's typing, a completion, or a second copy.
	mixed
)

func (t *tracker) sight(d *draft) sight {
	if t.verdict.Input != nil {
		return d.inBox(t.verdict.Input.Draft, t.rules.Input.Pasted)
	}
	if t.boxed() {
		return absent
	}
	now := squashRows(t.snap.Lines)
	appeared := func(s string) bool {
		// As a new copy appears an old one may scroll off, but the new one is lower.
		was, is := strings.LastIndex(d.before, s), strings.LastIndex(now, s)
		return strings.Count(now, s) > strings.Count(d.before, s) || is >= 0 && len(now)-is < len(d.before)-was
	}
	switch stand := lastMatch(t.rules.Input.Pasted, t.snap.Text()); {
	case strings.Count(now, d.flat) > strings.Count(d.before, d.flat)+1 && d.pastes > 1:
		return mixed
	case appeared(d.tail), stand != "" && appeared(squash(stand)):
		return wholly
	case appeared(d.head):
		return partly
	}
	return absent
}

func (d *draft) inBox(box string, pasted *regexp.Regexp) sight {
	flat := squash(box)
	switch {
	case flat == "":
		return absent
	case len(flat) >= len(d.tail) && strings.HasSuffix(d.flat, flat):
		return wholly
	case strings.Contains(d.flat, flat):
		return partly
	case pasted != nil && pasted.MatchString(box):
		pieces := pasted.Split(box, -1)
		for _, piece := range pieces {
			if !strings.Contains(d.flat, squash(piece)) || len(pieces) > 2 && d.pastes > 1 {
				return mixed
			}
		}
		return wholly
	case strings.Contains(flat, d.flat):
		return mixed
	case strings.Contains(flat, d.tail), strings.Contains(flat, d.head):
		// The box has shortened or redrawn a part.
		return partly
	}
	return absent
}

func lastMatch(pattern *regexp.Regexp, text string) string {
	if pattern == nil {
		return ""
	}
	if all := pattern.FindAllString(text, -1); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// boxed says that the rules always find the input box when the agent has one up.
func (t *tracker) boxed() bool { return t.knowsReady && t.rules.Input.Prompt != nil }

// strangersDraft says that the box holds typed text.
func (t *tracker) strangersDraft() bool {
	if t.verdict.Input == nil || t.verdict.Input.Draft == "" {
		return false
	}
	// Without rules for this agent's hints, go by the cursor: it follows typed text, and precedes a hint.
	return t.boxed() || strings.HasSuffix(t.beforeCursor(), squash(t.verdict.Input.Draft))
}

// beforeCursor returns the squashed text of the screen up to a visible cursor.
// Wide characters make it take too much of the cursor's row, never too little.
func (t *tracker) beforeCursor() string {
	cursor := t.snap.Cursor
	if !cursor.Visible || cursor.Row >= len(t.snap.Lines) {
		return ""
	}
	row := t.snap.Lines[cursor.Row]
	if utf8.RuneCountInString(row) > cursor.Col {
		row = string([]rune(row)[:cursor.Col])
	}
	return squashRows(t.snap.Lines[:cursor.Row]) + squash(row)
}

// canType says that text and Enter would go to an input box that awaits them.
func (t *tracker) canType() bool {
	switch v := t.verdict; {
	case t.snap == nil, t.unread, v.State == screen.Blocked, v.State == screen.Working,
		t.claim.state == screen.Blocked, t.claim.state == screen.Working:
		return false
	case v.State == screen.Failed, v.State == screen.Limited:
		return v.Input != nil || t.rules.Input.Prompt == nil
	default:
		return v.State == screen.Ready || !t.knowsReady
	}
}

// fate is what has become of a draft since Enter.
type fate int

const (
	unclear fate = iota
	// ignored and newLine mean that it is still in the box, where the Enter did nothing or added a line.
	ignored
	newLine
	altered
	taken
)

// noteEnter remembers the screen that an Enter is about to be pressed on.
func (t *tracker) noteEnter(d *draft) {
	d.cursor, d.picture = t.snap.Cursor, timeless(squashRows(t.snap.Lines))
	if in := t.verdict.Input; in != nil {
		d.box, d.rows = squash(in.Draft), in.Rows
	}
}

func (t *tracker) fate(d *draft) fate {
	v := t.verdict
	switch {
	case t.turn.claimed:
		return taken
	case v.Input != nil && d.box != "":
		return t.fateInBox(d)
	case v.State == screen.Working, v.Kind == screen.KindPermission, v.Kind == screen.KindQuestion:
		return taken
	case t.boxed():
		// With the box gone, our text can only be showing as history.
		if v.State != screen.Unknown && v.State != screen.Starting &&
			(d.command || v.State != screen.Blocked || strings.Contains(squashRows(t.snap.Lines), d.tail)) {
			return taken
		}
		return unclear
	}
	moved := t.snap.Cursor.Row != d.cursor.Row || t.snap.Cursor.Col != d.cursor.Col
	changed := timeless(squashRows(t.snap.Lines)) != d.picture
	before := t.beforeCursor()
	stand := squash(lastMatch(t.rules.Input.Pasted, t.snap.Text()))
	atDraft := !moved && (strings.HasSuffix(before, d.tail) || stand != "" && strings.HasSuffix(before, stand))
	switch {
	case changed && !atDraft, moved && t.snap.Paste == screen.ModeOff:
		return taken
	case moved && t.snap.Cursor.Col > 0:
		return newLine
	}
	return ignored
}

func (t *tracker) fateInBox(d *draft) fate {
	in := t.verdict.Input
	switch same := squash(in.Draft) == d.box; {
	case same && in.Rows > d.rows:
		return newLine
	case same:
		return ignored
	case t.sight(d) == mixed, t.sight(d) == wholly && !t.historyMoved():
		if t.stood(t.draft.since, t.timing.Doubt) {
			return altered
		}
	case t.turn.shown, t.historyMoved(), d.command, t.muxWorked, !t.boxed():
		return taken
	}
	return unclear
}
