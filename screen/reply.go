package screen

import (
	"fmt"
	"image/color"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

func (t *terminal) replyf(format string, args ...any) {
	if t.reply != nil {
		t.reply(fmt.Appendf(nil, format, args...))
	}
}

// answer replies to a CSI sequence if it is a query. The kitty keyboard query gets no
// reply, which tells the program that keys come in their plain encoding.
func (t *terminal) answer(prefix, inter, final byte, arg int) {
	type query struct{ prefix, inter, final byte }
	row := t.y + 1
	if t.origin {
		row = max(row-t.top, 1)
	}
	switch q := (query{prefix, inter, final}); {
	case q == query{0, 0, 'c'} && arg == 0:
		t.replyf("\x1b[?62;22c") // a VT220 with colour
	case q == query{'>', 0, 'c'} && arg == 0:
		t.replyf("\x1b[>1;0;0c")
	case q == query{'>', 0, 'q'} && arg == 0:
		t.replyf("\x1bP>|panekit\x1b\\")
	case q == query{0, 0, 'n'} && arg == 5:
		t.replyf("\x1b[0n")
	case q == query{0, 0, 'n'} && arg == 6:
		t.replyf("\x1b[%d;%dR", row, t.column()+1)
	case q == query{'?', 0, 'n'} && arg == 6:
		t.replyf("\x1b[?%d;%dR", row, t.column()+1)
	case q == query{0, 0, 't'} && arg == 18:
		t.replyf("\x1b[8;%d;%dt", t.grid.size.Rows, t.grid.size.Cols)
	case q == query{'?', '$', 'p'}:
		t.replyf("\x1b[?%d;%d$y", arg, modeReport(t.privateMode(arg)))
	case q == query{0, '$', 'p'} && arg == modeInsert:
		t.replyf("\x1b[%d;%d$y", arg, modeReport(modeOf(t.insert)))
	case q == query{0, '$', 'p'}:
		t.replyf("\x1b[%d;%d$y", arg, modeReport(ModeUnknown))
	}
}

func modeReport(m Mode) ansi.ModeSetting {
	switch m {
	case ModeOn:
		return ansi.ModeSet
	case ModeOff:
		return ansi.ModeReset
	}
	return ansi.ModeNotRecognized
}

// answerColor replies to a colour query: white on black, with the usual palette.
func (t *terminal) answerColor(command, body, terminator string) {
	var c color.Color = color.White
	switch entry, asked := strings.CutSuffix(body, ";?"); {
	case command == "4":
		index, err := strconv.ParseUint(entry, 10, 8)
		if !asked || err != nil {
			return
		}
		command, c = "4;"+entry, ansi.IndexedColor(index)
	case body != "?":
		return
	case command == "11":
		c = color.Black
	}
	r, g, b, _ := c.RGBA()
	t.replyf("\x1b]%s;rgb:%04x/%04x/%04x%s", command, r, g, b, terminator)
}
