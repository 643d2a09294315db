package fakeherdr

import (
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/terminput"
	"github.com/panekit/panekit/screen"
)

func queue(p *pane, data []byte) (object, error) {
	if !p.terminal.send(data) {
		return nil, &Error{"pane_send_failed", "no available capacity"}
	}
	return ok()
}

// sendText never brackets.
func sendText(pane *pane, p params) (object, error) { return queue(pane, []byte(p.Text)) }

// sendInput brackets its text if the program has asked, whatever the text holds.
func sendInput(pane *pane, p params) (object, error) {
	modes := pane.terminal.view().live
	data := []byte(p.Text)
	if p.Text != "" && modes.Paste == screen.ModeOn {
		data = []byte("\x1b[200~" + p.Text + "\x1b[201~")
	}
	for _, name := range p.Keys {
		encoded, err := terminput.KeyBytes([]backend.Key{keyNamed(name)}, modes.AppCursor)
		if err != nil {
			return nil, &Error{"invalid_key", "unsupported key " + name}
		}
		data = append(data, encoded...)
	}
	return queue(pane, data)
}

// keyNamed returns no key for Home, End, PageUp, PageDown and Delete, which herdr cannot name.
func keyNamed(name string) backend.Key {
	if rest, ok := strings.CutPrefix(name, "alt+"); ok && rest != "+" {
		return "M-" + keyNamed(rest)
	}
	if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
		return backend.Key("C-" + letter)
	}
	if utf8.RuneCountInString(name) == 1 {
		return backend.Key(name)
	}
	if strings.HasPrefix(name, "f") {
		return backend.Key(strings.ToUpper(name))
	}
	return map[string]backend.Key{
		"enter": backend.Enter, "return": backend.Enter, "esc": backend.Escape, "escape": backend.Escape,
		"tab": backend.Tab, "shift+tab": backend.BackTab, "backspace": backend.Backspace, "space": " ", "plus": "+",
		"up": backend.Up, "down": backend.Down, "left": backend.Left, "right": backend.Right,
	}[strings.ToLower(name)]
}
