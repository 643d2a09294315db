// Package terminput encodes keys and pastes as the bytes that a terminal sends to its program.
package terminput

import (
	"strings"

	"github.com/panekit/panekit/backend"
)

// KeyBytes returns what a terminal sends for keys, in the encodings that tmux
// uses. appCursor says that the program has asked for application cursor keys.
// One bad name refuses them all, with an error matching [backend.ErrInvalid].
func KeyBytes(keys []backend.Key, appCursor bool) ([]byte, error) {
	arrow := "\x1b["
	if appCursor {
		arrow = "\x1bO"
	}
	named := map[backend.Key]string{
		backend.Enter: "\r", backend.Escape: "\x1b", backend.Tab: "\t", backend.BackTab: "\x1b[Z",
		backend.Backspace: "\x7f", backend.Delete: "\x1b[3~", backend.Space: " ", "M-Enter": "\x1b\r",
		backend.Up: arrow + "A", backend.Down: arrow + "B", backend.Right: arrow + "C", backend.Left: arrow + "D",
		backend.Home: "\x1b[1~", backend.End: "\x1b[4~", backend.PageUp: "\x1b[5~", backend.PageDown: "\x1b[6~",
		"F1": "\x1bOP", "F2": "\x1bOQ", "F3": "\x1bOR", "F4": "\x1bOS", "F5": "\x1b[15~", "F6": "\x1b[17~",
		"F7": "\x1b[18~", "F8": "\x1b[19~", "F9": "\x1b[20~", "F10": "\x1b[21~", "F11": "\x1b[23~", "F12": "\x1b[24~",
	}
	var out []byte
	for _, key := range keys {
		if err := key.Validate(); err != nil {
			return nil, err
		}
		if sequence, ok := named[key]; ok {
			out = append(out, sequence...)
		} else if letter, ok := strings.CutPrefix(string(key), "C-"); ok {
			out = append(out, letter[0]-'a'+1)
		} else {
			out = append(out, strings.Replace(string(key), "M-", "\x1b", 1)...)
		}
	}
	return out, nil
}

// PasteBytes returns what a terminal sends when text is pasted, which is nothing
// for no text. It refuses what [backend.CheckText] refuses.
func PasteBytes(text string, bracketed bool) ([]byte, error) {
	if err := backend.CheckText(text); err != nil {
		return nil, err
	}
	if bracketed && text != "" {
		return []byte("\x1b[200~" + text + "\x1b[201~"), nil
	}
	return []byte(text), nil
}
