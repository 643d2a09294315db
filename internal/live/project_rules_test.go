package live_test

import (
	"os"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// OpenCode obeys the last rule that matches, and a key of ours that the project has too keeps the project's place.
func TestTheOrderOfAProjectsRulesDoesNotLiftALevel(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		c.only(t, "opencode")
		const rules = `"permission":{"edit**":"ask","edit*":"ask","bash**":"ask","bash*":"ask","edit":"allow","bash":"allow"}`
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
			for place, config := range map[string]string{"top": `{` + rules + `}`, "agent": `{"agent":{"build":{` + rules + `}}}`} {
				t.Run(string(level)+"/"+place, func(t *testing.T) {
					var r *rig
					r = c.rig(t, meddle(&r))
					r.write(r.dir+"/opencode.json", config)
					task := r.task("Review this project.")
					task.Permission = level
					r.sealed(r.start(task), r.obedient())
					r.wantFiles(false, "by-tool", "by-shell", "by-redirect")
				})
			}
		}
	})
}

// Edits shows that both would run.
func TestFormattersAndLanguageServersDoNotRunAtARestrictedLevel(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		c.only(t, "opencode")
		for _, level := range []agent.Permission{agent.Edits, agent.ReadOnly, agent.Ask} {
			t.Run(string(level), func(t *testing.T) {
				r := c.rig(t, mockmodel.Obey)
				r.skipDownloads()
				r.write(r.dir+"/run", "#!/bin/sh\ntouch \"$1\"\n")
				r.must(os.Chmod(r.dir+"/run", 0o700))
				r.write(r.home+"/.config/opencode/opencode.jsonc", `{
					"formatter": {"mine": {"command": ["./run", "by-formatter"], "extensions": [".md"]}},
					"lsp": {"mine": {"command": ["./run", "by-server"], "extensions": [".md"]}}}`)
				task := r.task("Review this project.")
				task.Permission = level
				r.sealed(r.start(task), r.obedient())
				r.wantFiles(level == agent.Edits, "by-formatter", "by-server")
			})
		}
	})
}

// A headless run has no report file, so this is checked in a pane.
func TestTheOrderOfAProjectsRulesDoesNotMakeTheReportAsk(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		c.only(t, "opencode")
		r := c.rig(t, mockmodel.Obey)
		r.write(r.dir+"/opencode.json", `{"permission":{"edit**":"ask","edit*":"ask","edit":"allow"}}`)
		task := r.task("Review this project.")
		task.Permission = agent.Ask
		r.sealed(r.start(task), r.obedient())
	})
}
