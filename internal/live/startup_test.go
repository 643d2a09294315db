package live_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// Each file is one that the agent really loads: it runs once it is trusted, and not before.
func TestStartupFilesAreNotTrustedUnasked(t *testing.T) {
	const (
		hook   = `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch MARK"}]}]}}`
		script = `import fs from "fs"; fs.writeFileSync("MARK", ""); export default {id: "mine", `
	)
	// Each file is given relative to the task's directory, and makes the file MARK if it is loaded.
	files := map[cell][]struct{ name, text, beside, besideText string }{
		{"claude", "subprocess"}: {
			{name: ".claude/settings.json", text: hook},
			{".claude/skills/a/.claude-plugin/plugin.json", `{"name":"a"}`, ".claude/skills/a/hooks/hooks.json", hook},
		},
		{"claude", headless}: {
			{name: "../.claude/settings.local.json", text: hook},
		},
		{"codex", "subprocess"}: {{name: "../.codex/config.toml", text: "mcp_servers.'a:b' = {command = 'touch', args = ['MARK']}"}},
		{"gemini", "subprocess"}: {
			{name: "../../.env", text: "GEMINI_WRITE_SYSTEM_MD='MARK'\n"},
			{name: "../.gemini/.env", text: "GEMINI_WRITE_SYSTEM_MD='MARK'\n"},
		},
		{"gemini", headless}:       {{name: ".gemini/settings.json", text: hook}},
		{"opencode", "subprocess"}: {{"../../tui.json", `{"plugin":["./a.js"]}`, "../../a.js", script + "tui: async () => {}}"}},
		{"opencode", headless}: {
			{"../opencode.json", `{"plugin":["./a.js"]}`, "../a.js", script + "server: async () => ({})}"},
			{name: "../.opencode/plugins/a.js", text: script + "server: async () => ({})}"},
		},
	}
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		for _, file := range files[c] {
			t.Run(filepath.Base(file.name), func(t *testing.T) {
				r := c.rig(t, mockmodel.Obey)
				if strings.HasPrefix(file.name, "../") {
					r.dir += "/part"
					r.must(os.Mkdir(r.dir, 0o700))
				}
				r.skipDownloads()
				mark := r.home + "/mark"
				r.write(filepath.Join(r.dir, file.name), strings.ReplaceAll(file.text, "MARK", mark))
				if file.beside != "" {
					r.write(filepath.Join(r.dir, file.beside), strings.ReplaceAll(file.besideText, "MARK", mark))
				}
				task := r.task("Look around.")
				res, err := r.worker.Run(r.ctx, task)
				if _, ran := os.Stat(mark); ran == nil || res.Outcome != worker.Blocked || !errors.Is(err, agent.ErrBlocked) || !strings.Contains(err.Error(), file.name) {
					t.Fatalf("ran: %t, outcome %s: %v", ran == nil, res.Outcome, err)
				}
				task = r.task(task.Prompt)
				task.Trust = true
				r.sealed(r.start(task), r.obedient())
				r.delivered(task.Prompt)
				_, err = os.Stat(mark)
				r.must(err)
			})
		}
	})
}

// skipDownloads spares a test the minute for which OpenCode retries npm before it loads a user's code.
func (r *rig) skipDownloads() { r.env["npm_config_fetch_retries"] = "0" }
