package backend

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Key is a key by tmux's name for it: one of the constants, F1 to F12, one
// printable character, "C-" and a lower-case letter, or "M-" and Enter or a character.
type Key string

// The named keys.
const (
	Enter     Key = "Enter"
	Escape    Key = "Escape"
	Tab       Key = "Tab"
	BackTab   Key = "BTab"
	Backspace Key = "BSpace"
	Delete    Key = "DC"
	Space     Key = "Space"
	Up        Key = "Up"
	Down      Key = "Down"
	Left      Key = "Left"
	Right     Key = "Right"
	Home      Key = "Home"
	End       Key = "End"
	PageUp    Key = "PageUp"
	PageDown  Key = "PageDown"
)

// Validate returns an error matching [ErrInvalid] if k names no key.
func (k Key) Validate() error {
	named := []Key{
		Enter, Escape, Tab, BackTab, Backspace, Delete, Space, Up, Down, Left, Right, Home, End, PageUp, PageDown,
		"M-Enter", "F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8", "F9", "F10", "F11", "F12",
	}
	letter, control := strings.CutPrefix(string(k), "C-")
	char := strings.TrimPrefix(string(k), "M-")
	r, size := utf8.DecodeRuneInString(char)
	switch {
	case slices.Contains(named, k),
		control && len(letter) == 1 && letter >= "a" && letter <= "z",
		size == len(char) && r != utf8.RuneError && unicode.IsPrint(r):
		return nil
	}
	return fmt.Errorf("%w: no key is named %q; use a name such as Enter, Escape, Up or C-c, or one character", ErrInvalid, string(k))
}

// CheckText returns an error matching [ErrInvalid] unless text is UTF-8 with no
// control character but tab, LF and CR. Any other could end a paste early, and
// turn the rest into keystrokes.
func CheckText(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%w: the text is not UTF-8; save it as UTF-8", ErrInvalid)
	}
	at := strings.IndexFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
	})
	if at < 0 {
		return nil
	}
	r, _ := utf8.DecodeRuneInString(text[at:])
	return fmt.Errorf("%w: line %d holds the terminal control character %U; remove it",
		ErrInvalid, 1+strings.Count(text[:at], "\n"), r)
}
