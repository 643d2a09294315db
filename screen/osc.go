package screen

import (
	"bytes"
	"strings"
	"unicode"
)

// osc acts on an operating system command. An answer ends as its query did.
func (t *terminal) osc(data []byte, terminator string) {
	t.lastPrinted = 0
	command, body, _ := bytes.Cut(data, []byte(";"))
	switch string(command) {
	case "0", "2":
		if string(body) != t.title {
			t.title = printableText(string(body))
		}
	case "4", "10", "11", "12":
		t.answerColor(string(command), string(body), terminator)
	case "7501":
		if bytes.HasPrefix(body, []byte("?")) {
			t.replyf("\x1b]7501;?\x1b\\")
		} else {
			t.reports.add(string(body))
		}
	}
}

// stackTitle saves or restores the title, as an editor does around its run.
func (t *terminal) stackTitle(action, which int) {
	const save, restore, iconOnly, depth = 22, 23, 1, 10
	switch last := len(t.titles) - 1; {
	case which == iconOnly:
	case action == save:
		t.titles = append(t.titles[max(0, len(t.titles)+1-depth):], t.title)
	case action == restore && last >= 0:
		t.title, t.titles = t.titles[last], t.titles[:last]
	}
}

// dcs acts on a device control string. Only the older marks of a synchronised frame matter.
func (t *terminal) dcs(data []byte) {
	switch string(data) {
	case "=1s":
		t.inFrame = true
	case "=2s":
		t.inFrame = false
	}
}

// printableText makes a program's words safe to show on another terminal: valid UTF-8,
// with a space for each control.
func printableText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
