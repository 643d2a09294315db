package live_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// setUp adds to a file of the user's own settings: keys to a JSON object, or else text at the end.
func (r *rig) setUp(name, settings string) {
	r.Helper()
	path := filepath.Join(r.home, name)
	old, _ := os.ReadFile(path)
	text := append(old, settings...)
	var all, more map[string]any
	if json.Unmarshal(old, &all) == nil && json.Unmarshal([]byte(settings), &more) == nil {
		maps.Copy(all, more)
		var err error
		text, err = json.Marshal(all)
		r.must(err)
	}
	r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)))
}

// userSettings holds, for each agent, files of settings that change its input or its display.
var userSettings = map[string][]map[string]string{
	"claude": {{
		".claude/settings.json":    `{"editorMode": "vim", "axScreenReader": true, "viewMode": "focus"}`,
		".claude/keybindings.json": `{"bindings": [{"context": "Chat", "bindings": {"enter": "chat:newline"}}]}`,
	}, {
		".claude/settings.json": `{"tui": "default", "verbose": true, "theme": "light-ansi", "showTurnDuration": false, "prefersReducedMotion": true,
			"spinnerVerbs": {"mode": "replace", "verbs": ["Busy"]}, "statusLine": {"type": "command", "command": "echo one; echo two"}}`,
	}},
	"codex": {{".codex/config.toml": `
[tui]
vim_mode_default = true
raw_output_mode = true
keymap.composer.submit = "f9"
keymap.editor.insert_newline = "enter"
keymap.chat.interrupt_turn = "f12"
`}, {".codex/config.toml": `
[tui]
status_line = []
terminal_title = []
animations = false
alternate_screen = "never"
`}},
	"gemini": {{
		".gemini/settings.json": `{"general": {"vimMode": true}, "ui": {"accessibility": {"screenReader": true}, "useAlternateBuffer": true, "loadingPhrases": "all"}}`,
	}, {
		".gemini/settings.json": `{"ui": {"hideWindowTitle": true, "hideFooter": true, "showSpinner": false, "showShortcutsHint": false, "useBackgroundColor": false}}`,
	}},
	"opencode": {{
		".config/opencode/tui.json": `{"theme": "system", "keybinds": {"input_submit": "ctrl+s", "input_newline": "return", "session_interrupt": "ctrl+q"}}`,
	}},
}

func TestARunIsInterruptedAndSealedUnderTheUsersOwnSettings(t *testing.T) {
	overlapping(t, []string{"tmux"}, func(t *testing.T, c cell) {
		for i, files := range userSettings[c.agent] {
			t.Run([]string{"input", "display"}[i], func(t *testing.T) {
				var r *rig
				r = c.rig(t, mockmodel.Turns(
					mockmodel.Steps(mockmodel.Step{Text: "A long answer.\n\n", Hold: make(chan struct{})}),
					func(d mockmodel.Delivery) []mockmodel.Step {
						// Some settings leave no mark of work on screen while an answer streams.
						pausing := mockmodel.Write(r.dir+"/edited", "text\n")
						pausing.Text, pausing.Pace = "One line.\nAnother.\n", 4*time.Second
						return append(reporting(d, finalBody), pausing)
					},
				))
				for name, settings := range files {
					r.setUp(name, settings)
				}
				run := r.start(r.task("Take your time."))
				r.awaitPrompt(run)
				r.must(run.Interrupt(r.ctx))
				_, err := run.Send(r.ctx, "Finish now.")
				r.must(err)
				r.sealed(run, finalBody)
				r.wantFiles(true, "edited")
				r.delivered("Take your time.", "Finish now.")
			})
		}
	})
}

// Gemini has neither another key that submits nor a way to set its keys for one launch.
func TestAnEnterThatOnlyAddsLinesIsNamed(t *testing.T) {
	overlapping(t, []string{"tmux"}, func(t *testing.T, c cell) {
		if c.agent != "gemini" {
			t.Skip("its prompts are submitted whatever Enter is bound to")
		}
		r := c.rigAs(t, "gemini-signed-in", mockmodel.Obey)
		r.setUp(".gemini/keybindings.json", `[{"command": "-input.submit", "key": "enter"}, {"command": "input.newline", "key": "enter"}]`)
		_, err := r.start(r.task(fourLines)).Wait(r.ctx)
		if !errors.Is(err, backend.ErrNotSent) || !strings.Contains(err.Error(), "key bindings") {
			t.Errorf("got %v, want it not sent for the key bindings", err)
		}
		r.delivered()
	})
}
