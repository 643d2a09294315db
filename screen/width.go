package screen

import "github.com/clipperhouse/displaywidth"

const (
	zeroWidthJoiner = '\u200d'
	emojiSelector   = '\ufe0f'
)

// runeWidth is the cells that a code point takes by itself. The exceptions are those
// that displaywidth measures only as part of a whole cluster, or unlike terminals.
func runeWidth(r rune) int {
	switch {
	case r >= 0x2500 && r <= 0x259f: // box drawing, most of a TUI's non-ASCII output, needs no lookup
		return 1
	case r == 0xad: // soft hyphen
		return 1
	case r >= 0x2630 && r <= 0x2637, r >= 0x268a && r <= 0x268f: // ☰ and its kin are wide only since Unicode 16
		return 1
	case r >= 0x1160 && r <= 0x11ff, r >= 0xd7b0 && r <= 0xd7ff: // Hangul vowels and finals
		return 0
	case r >= 0x1f1e6 && r <= 0x1f1ff: // half a flag
		return 1
	}
	return displaywidth.Rune(r)
}

// continuesEmoji reports whether r, though it has a width by itself, shares the cell of
// the code point before. Programs lay out such a sequence as one character.
func continuesEmoji(before, r rune) bool {
	if isSkinTone(r) && before > 0x2600 {
		return true
	}
	return before == zeroWidthJoiner && r >= 0x80
}

// makesEmoji reports whether r turns the narrow character before it into an emoji,
// which programs lay out two cells wide.
func makesEmoji(before, r rune) bool {
	if r == emojiSelector {
		return before > ' ' && displaywidth.String(string([]rune{before, r})) == 2
	}
	return isSkinTone(r)
}

func isSkinTone(r rune) bool { return r >= 0x1f3fb && r <= 0x1f3ff }
