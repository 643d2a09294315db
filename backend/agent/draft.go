package agent

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/panekit/panekit/screen"
)

// telling is how many characters of a text are enough to know it by.
const telling = 12

// A draft is our text on its way through the input box.
type draft struct {
	text string
	// flat is the text squashed, and head and tail its ends: a box may show only one.
	flat, head, tail string
	letters          string
	// marked says that a line of it starts like a menu's selected option.
	marked  bool
	command bool
	// loose says that its line breaks may each act as an Enter.
	loose bool
	// leftBox says that the input box has been seen empty since the Enter.
	leftBox bool
	// pastes counts the pastes of it that may have reached the agent, the last at pasted.
	pastes int
	pasted time.Time
	// beforePaste and beforeEnter are the screens that those were sent to.
	beforePaste, beforeEnter scene
	fate                     mark
}

// A scene is what a later screen is compared with, to see what our input did.
type scene struct {
	// text is the whole screen squashed, and shape that with all numbers alike.
	text, shape string
	cursor      screen.Cursor
	input       *screen.Input
}

func (t *tracker) scene() scene {
	return scene{squashRows(t.snap.Lines), squash(timeless(t.snap.Text())), t.snap.Cursor, t.verdict.Input}
}

var (
	// Agents read these openings as a shell command, a slash command, a note or an order to quit.
	commandLike = regexp.MustCompile(`(?i)^(?:[\s\pZ\p{Cf}]*([!/#?&$]|(exit|quit|:w?q!?)\s*$)|[^\pL\pN]*$)`)
	// After these endings, Enter completes a name or adds a line.
	openEnded = regexp.MustCompile(`([@/$#]\S*|\\)$`)
)

// newDraft words m so that the agent takes it as text. Without bracketed paste a
// line break would be an Enter, so it adds none unless the mode or an input box vouches for that.
func (t *tracker) newDraft(m Message) *draft {
	brackets := t.snap.Paste == screen.ModeOn || t.snap.Paste == screen.ModeUnknown && (t.knowsReady || t.verdict.Input != nil)
	plain := func(text string) string {
		return strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	}
	text, gap, end := plain(m.Text), "\n\n", "\n"
	if !brackets {
		gap, end = " ", " "
	}
	if !m.command && commandLike.MatchString(text) {
		text = "Request:" + end + text
	}
	if postscript := plain(m.Postscript); postscript != "" {
		text += gap + postscript
	}
	if lastWord := text[strings.LastIndexAny(text, " \n")+1:]; !m.command && openEnded.MatchString(lastWord) {
		text += end
	}
	d := &draft{text: text, flat: squash(text), letters: letters(text), command: m.command}
	d.loose = !brackets && strings.Contains(text, "\n")
	ends := []rune(d.flat[:min(telling*utf8.UTFMax, len(d.flat))])
	d.head = string(ends[:min(telling, len(ends))])
	ends = []rune(d.flat[max(0, len(d.flat)-telling*utf8.UTFMax):])
	d.tail = string(ends[max(0, len(ends)-telling):])
	for line := range strings.Lines(text) {
		mark, _, _ := strings.Cut(strings.TrimLeft(line, " \t│┃"), " ")
		d.marked = d.marked || mark != "" && strings.Contains("❯›>▸●", mark)
	}
	return d
}
