package agent

import (
	"regexp"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"github.com/panekit/panekit/screen"
)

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

// alone says that the text is there, with nobody else's.
func (s sight) alone() bool { return s == partly || s == wholly }

func (t *tracker) sight(d *draft) sight {
	switch {
	case t.verdict.Input != nil:
		return t.sightInBox(d)
	case t.boxed():
		return absent
	}
	return t.sightOnScreen(d)
}

func (t *tracker) sightInBox(d *draft) sight {
	box, pasted := t.verdict.Input.Draft, t.rules.Input.Pasted
	flat := squash(box)
	switch {
	case flat == "":
		return absent
	case flat == d.flat:
		return wholly
	case strings.Contains(d.flat, flat):
		return t.sightOfPart(d, flat)
	case pasted != nil && pasted.MatchString(box):
		// A terminal may split one paste into several, but two pastes are not one.
		pieces := pasted.Split(box, -1)
		for _, piece := range pieces {
			if !strings.Contains(d.flat, squash(piece)) || len(pieces) > 2 && d.pastes > 1 {
				return mixed
			}
		}
		return wholly
	case strings.Contains(flat, d.flat):
		return mixed
	case strings.Contains(flat, d.tail):
		if letters(flat[strings.LastIndex(flat, d.tail)+len(d.tail):]) != "" {
			return mixed
		}
		return partly
	case strings.Contains(flat, d.head):
		// The box has shortened the rest.
		return partly
	}
	return absent
}

// sightOfPart tells a box that is too small for d from one that holds a scrap of it:
// a placeholder, a person's word, or what was left when the agent dropped the rest.
func (t *tracker) sightOfPart(d *draft, part string) sight {
	full := t.verdict.Input.Rows > 1 || len(t.verdict.Input.Draft) >= t.snap.Size.Cols/2
	lines := strings.TrimSpace(d.text)
	first, _, _ := strings.Cut(lines, "\n")
	last := lines[strings.LastIndex(lines, "\n")+1:]
	switch {
	case !full && part != squash(first) && part != squash(last):
		return absent
	case len(part) >= len(d.tail) && strings.HasSuffix(d.flat, part):
		return wholly
	}
	return partly
}

// sightOnScreen looks for d where no box is known, by what has appeared since the paste.
func (t *tracker) sightOnScreen(d *draft) sight {
	before, now := d.beforePaste.text, squashRows(t.snap.Lines)
	appeared := func(s string) bool {
		// As a new copy appears an old one may scroll off, but the new one is lower.
		was, is := strings.LastIndex(before, s), strings.LastIndex(now, s)
		return strings.Count(now, s) > strings.Count(before, s) || is >= 0 && len(now)-is < len(before)-was
	}
	switch standIn := t.standIn(); {
	case d.pastes > 1 && strings.Count(now, d.flat) > strings.Count(before, d.flat)+1:
		return mixed
	case appeared(d.tail), standIn != "" && appeared(standIn), t.snap.Cursor != d.beforePaste.cursor && t.cursorFollows(d):
		return wholly
	case appeared(d.head):
		return partly
	}
	return absent
}

// standIn returns the lowest placeholder for a paste, squashed.
func (t *tracker) standIn() string { return squash(lastMatch(t.rules.Input.Pasted, t.snap.Text())) }

func lastMatch(pattern *regexp.Regexp, text string) string {
	if pattern == nil {
		return ""
	}
	if all := pattern.FindAllString(text, -1); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// cursorFollows says that the cursor is where typing d would have left it.
func (t *tracker) cursorFollows(d *draft) bool {
	cursor := t.snap.Cursor
	if !cursor.Visible || cursor.Col == 0 || cursor.Row >= len(t.snap.Lines) {
		return false
	}
	inRow, _ := t.aroundCursor()
	before, standIn := squashRows(t.snap.Lines[:cursor.Row])+inRow, t.standIn()
	return strings.HasSuffix(before, d.tail) || standIn != "" && strings.HasSuffix(before, standIn)
}

// aroundCursor returns the squashed text of a visible cursor's row, before it and from it on.
func (t *tracker) aroundCursor() (before, after string) {
	cursor := t.snap.Cursor
	if !cursor.Visible || cursor.Row >= len(t.snap.Lines) {
		return "", ""
	}
	row := t.snap.Lines[cursor.Row]
	cut := len(displaywidth.TruncateString(row, cursor.Col, ""))
	return squash(row[:cut]), squash(row[cut:])
}

// boxed says that the rules always find the input box when the agent has one up.
func (t *tracker) boxed() bool { return t.knowsReady && t.rules.Input.Prompt != nil }

// isHint says that the text in the box is a placeholder. Without rules for this
// agent's, go by the cursor: it follows typed text, and precedes a hint.
func (t *tracker) isHint() bool {
	before, after := t.aroundCursor()
	return !t.boxed() && after != "" && letters(before) == "" && strings.HasPrefix(squash(t.verdict.Input.Draft), after)
}

// occupied says that the box holds typed text.
func (t *tracker) occupied() bool {
	if t.verdict.Input == nil {
		typed, _ := t.afterBarePrompt()
		return typed != ""
	}
	if t.verdict.Input.Draft == "" {
		return false
	}
	// With no cursor in it, text that the rules do not know may be a hint.
	before, after := t.aroundCursor()
	row := strings.TrimLeft(before+after, "❯›>")
	return t.boxed() || t.snap.Cursor.Visible && t.snap.Cursor.Col > 0 && strings.Contains(squash(t.verdict.Input.Draft), row)
}

// afterBarePrompt returns the squashed text between a prompt with no box around it and the cursor.
func (t *tracker) afterBarePrompt() (typed string, ok bool) {
	prompt, cursor := t.rules.Input.Prompt, t.snap.Cursor
	if t.boxed() || prompt == nil || t.verdict.Dialog != nil || !cursor.Visible || cursor.Row >= len(t.snap.Lines) {
		return "", false
	}
	row := t.snap.Lines[cursor.Row]
	at := prompt.FindStringIndex(row)
	if at == nil {
		return "", false
	}
	before, _ := t.aroundCursor()
	return before[min(len(before), len(squash(row[:at[1]]))):], true
}

// canType says that text and Enter would go to an input box that awaits them.
func (t *tracker) canType() bool {
	switch v := t.verdict; {
	case t.snap == nil, t.unread, t.exit != nil, t.asking.dialog, v.State == screen.Blocked, t.seenWorking(), t.claim.state == screen.Blocked:
		return false
	case v.State == screen.Failed, v.State == screen.Limited:
		return v.Input != nil || t.rules.Input.Prompt == nil
	default:
		return v.State == screen.Ready || !t.knowsReady
	}
}

// canEnter is canType, on a frame that is fully drawn. With no rule to tell that, the
// cursor must have come to the end of d or the screen to rest, unless it never does.
func (t *tracker) canEnter(d *draft) bool {
	return t.canType() && (t.boxed() || t.cursorFollows(d) || t.stood(t.snapAt, t.timing.Settle) || t.stood(d.pasted, t.timing.Doubt))
}

// seenWorking says that the screen or the agent itself tells of work.
func (t *tracker) seenWorking() bool {
	return t.verdict.State == screen.Working || t.claim.state == screen.Working
}

// isOwnEcho says that what looks like a question is part of our own text.
// Only rules that cannot find the input box can be fooled so.
func (t *tracker) isOwnEcho() bool {
	dialog, d := t.verdict.Dialog, t.sent
	if dialog == nil || d == nil || t.boxed() {
		return false
	}
	const enough = 8 // fewer letters, such as Yes and No, could be chance
	if len(dialog.Options) == 0 {
		// The row is our text's last, perhaps after the program's prompt.
		row, ours := squash(t.verdict.Message), strings.TrimRight(d.flat, ":?")
		return row != "" && strings.HasSuffix(ours, row) || len(ours) >= len("(y/n)") && strings.HasSuffix(row, ours)
	}
	// The mark is the program's prompt before our first line, or is in our text.
	text := letters(strings.Join(dialog.Options, ""))
	return text == d.letters || len(text) >= enough && (strings.HasPrefix(d.letters, text) || d.marked && strings.Contains(d.letters, text))
}
