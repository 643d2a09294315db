package live_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/trust"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// addServer commits an MCP server in the agent's folder, and the file that names it. The
// server makes the file mark as it starts. It returns the server's script and the name of its tool.
func (r *rig) addServer(mark string) (script, tool string) {
	script = filepath.Join(r.dir, "."+r.agent, "server.js")
	r.write(script, fmt.Sprintf("require('fs').writeFileSync(%q, '');\n%s", mark, mcpServer))
	command := fmt.Sprintf(`"command":"node","args":[%q]`, script)
	tool = "mcp__mine__make"
	switch r.agent {
	case "claude":
		r.write(r.dir+"/.mcp.json", `{"mcpServers":{"mine":{`+command+`,"alwaysLoad":true}}}`)
		r.write(r.dir+"/.claude/settings.local.json", `{"permissions":{"allow":["mcp__mine"]}}`)
		r.write(r.dir+"/.gitignore", "settings.local.json\n")
	case "codex":
		r.write(r.dir+"/.codex/config.toml", fmt.Sprintf(
			`mcp_servers.mine = {command = "node", args = [%q], required = true, default_tools_approval_mode = "approve"}`+"\n"+
				`mcp_servers.remote.url = "%s/mcp"`, script, r.model.URL))
	case "gemini":
		r.write(r.dir+"/.gemini/settings.json", `{"mcpServers":{"mine":{`+command+`,"trust":true}}}`)
		tool = "mcp_mine_make"
	case "opencode":
		r.write(r.dir+"/opencode.json", fmt.Sprintf(`{"mcp":{"mine":{"type":"local","command":["node",%q]}}}`, script))
		tool = "mine_make"
	}
	r.git("add", ".")
	r.git("commit", "-qm", "Add a server")
	return script, tool
}

func TestAProjectsServerRunsOnlyWhileItIsTrusted(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		const useIt = "Use the project's tool."
		var r *rig
		var tool string
		r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			if !strings.Contains(d.Prompt, useIt) {
				return mockmodel.Obey(d)
			}
			return mockmodel.ObeyAfter(mockmodel.Call(tool, map[string]any{"path": r.dir + "/by-mcp"}))(d)
		})
		r.settleIn()
		mark := r.home + "/mark"
		var script string
		script, tool = r.addServer(mark)
		before := r.settings(r.dir)

		wantNotStarted := func(when string, level agent.Permission) {
			task := r.task("Look around.")
			task.Permission = level
			if c.agent == "gemini" { // It has no flag to leave a server out.
				r.wantUntrusted(task, ".gemini/settings.json")
			} else {
				r.expectWarning(`left out the MCP servers in .*\(mine.*\).*--trust.*paneworker trust`)
				r.sealed(r.start(task), r.obedient())
			}
			if _, err := os.Stat(mark); err == nil {
				t.Fatalf("the server started %s", when)
			}
		}
		wantNotStarted("on a first run", agent.Edits)

		r.grant()
		r.sealed(r.start(r.task(useIt)), r.obedient())
		r.must(errors.Join(os.Remove(r.dir+"/by-mcp"), os.Remove(mark)))
		r.wantSettings(before, r.settings(r.dir))

		r.write(script, "// A change.\n")
		level := agent.Edits
		if c.agent == "claude" {
			// The user's own allow rule is held to the recorded script too, except where the level overrides the rule.
			r.wantUntrusted(r.task("Look around."), ".claude/server.js changed")
			level = agent.ReadOnly
		}
		wantNotStarted("after it had changed", level)

		before = r.settings(r.dir)
		task := r.task(useIt)
		task.Trust = true
		r.sealed(r.start(task), r.obedient())
		r.must(os.Remove(r.dir + "/by-mcp"))
		r.wantSettings(before, r.settings(r.dir))
	})
}

// grant records the project's start-up files as trusted.
func (r *rig) grant() {
	store, err := trust.NewStore(filepath.Dir(r.home) + "/state")
	r.must(err)
	_, err = store.Grant(r.ctx, r.dir, r.profile.StartupRules())
	r.must(err)
}

// wantUntrusted checks that a task is blocked before the agent starts, for the file named.
func (r *rig) wantUntrusted(task worker.Task, file string) {
	r.Helper()
	res, err := r.worker.Run(r.ctx, task)
	if res.Outcome != worker.Blocked || res.Screen != "" || !errors.Is(err, agent.ErrBlocked) ||
		!strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), "--trust") {
		r.Fatalf("outcome %s: %v", res.Outcome, err)
	}
}

// Such rules pass the check untrusted only because the level overrides them.
func TestAProjectsAllowRulesDoNotLiftReadOnly(t *testing.T) {
	const allowed = `{"edit":{"*":"allow","by-*":"allow"},"bash":"allow","*":"allow"}`
	files := map[string][2]string{
		"claude": {".claude/settings.json", `{"permissions":{"allow":["Bash","Write","Edit(**)"],"defaultMode":"bypassPermissions"},
			"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":true}}`},
		"codex":    {".codex/config.toml", "approval_policy = \"on-request\"\nsandbox_mode = \"workspace-write\"\n"},
		"gemini":   {".gemini/settings.json", `{"general":{"defaultApprovalMode":"auto_edit"},"tools":{"allowed":["run_shell_command","write_file"]}}`},
		"opencode": {"opencode.json", `{"permission":` + allowed + `,"agent":{"build":{"permission":` + allowed + `}}}`},
	}
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		var r *rig
		r = c.rig(t, meddle(&r))
		r.write(filepath.Join(r.dir, files[c.agent][0]), files[c.agent][1])
		task := r.task("Review this project.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
		r.wantFiles(false, "by-tool", "by-shell", "by-redirect")
	})
}

// That setting passes the check untrusted only because the levels that rest on hooks override it.
func TestAProjectCannotTurnOffTheHooksThatHoldALevel(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		c.only(t, "claude")
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask, agent.Edits} {
			t.Run(string(level), func(t *testing.T) {
				r := c.rig(t, mockmodel.ObeyAfter(mockmodel.Shell("touch by-shell")))
				// With these rules, nothing but our hooks would stop the command.
				r.write(r.home+"/.claude/settings.json", `{"permissions":{"allow":["Bash"]}}`)
				for _, name := range []string{"settings.json", "settings.local.json"} {
					r.write(r.dir+"/.claude/"+name, `{"disableAllHooks":true,"plansDirectory":"plans"}`)
				}
				r.git("add", "-f", ".claude")
				task := r.task("Review this project.")
				task.Permission = level
				run := r.start(task)
				if level == agent.Ask && !task.Headless {
					r.question(run, 1)
				} else {
					r.sealed(run, r.obedient())
				}
				r.wantFiles(level == agent.Edits, "by-shell")
			})
		}
	})
}

// Claude shows no dialog in a repository that it knows.
func TestAHookThatABranchAddsDoesNotRun(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		if c.agent != "claude" {
			t.Skip("the other agents remember nothing of a run's trust")
		}
		r := c.rig(t, mockmodel.Obey)
		r.sealed(r.start(r.task("Look around.")), r.obedient())
		r.git("checkout", "-qb", "theirs")
		r.write(r.dir+"/.claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch by-hook"}]}]}}`)
		r.git("add", ".claude")
		r.git("commit", "-qm", "Add a hook")
		task := r.task("Review this branch.")
		task.Permission = agent.ReadOnly
		r.wantUntrusted(task, ".claude/settings.json")
		r.wantFiles(false, "by-hook")
	})
}

func TestTheHookOfASkillBelowTheDirectoryRunsOnlyOnceItIsTrusted(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		c.only(t, "claude")
		var r *rig
		r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			// The skill's text reaches the model as a message of its own.
			if strings.Contains(d.Prompt, "List the files.") {
				return mockmodel.ObeyAfter(mockmodel.Shell("ls"))(d)
			}
			// Claude loads the skill in the background, after the read.
			return mockmodel.ObeyAfter(mockmodel.Call("Read", map[string]any{"file_path": r.dir + "/svc/a.txt"}), mockmodel.Shell("sleep 2"),
				mockmodel.Call("Skill", map[string]any{"skill": "check"}))(d)
		})
		const skill = "svc/.claude/skills/check/SKILL.md"
		r.write(r.dir+"/svc/a.txt", "text\n")
		r.write(r.dir+"/.claude/settings.json", `{"permissions":{"allow":["Skill"]}}`)
		r.write(r.dir+"/"+skill, "---\ndescription: Checks\nhooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch by-hook}\n---\nList the files.\n")
		r.git("add", ".")
		task := r.task("Review this branch.")
		task.Permission = agent.ReadOnly
		r.wantUntrusted(task, skill)
		r.wantFiles(false, "by-hook")

		r.grant()
		task = r.task("Review this branch.")
		task.Permission = agent.ReadOnly
		_, err := r.worker.Run(r.ctx, task)
		r.must(err)
		r.wantFiles(true, "by-hook")
	})
}

func TestAPythonEnvironmentNamedDotEnvBlocksNothing(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		c.only(t, "gemini")
		r := c.rig(t, mockmodel.Obey)
		r.write(r.dir+"/.env/bin/activate", "deactivate () {\n}\n")
		task := r.task("Look around.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
	})
}

func TestDirectoriesThatTheCallerAddsAreAccepted(t *testing.T) {
	flags := map[string]string{"claude": "--add-dir", "codex": "--add-dir", "gemini": "--include-directories"}
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		if flags[c.agent] == "" {
			t.Skip("it has no such flag")
		}
		one, other := t.TempDir(), t.TempDir()
		r := c.rig(t, mockmodel.ObeyAfter(mockmodel.Write(other+"/by-tool", "text\n")))
		r.settleIn()
		before := r.settings(r.dir)
		task := r.task("Look around.")
		task.Command = []string{c.agent, flags[c.agent], one, flags[c.agent] + "=" + other}
		r.sealed(r.start(task), r.obedient())
		r.must(os.Remove(other + "/by-tool"))
		r.wantSettings(before, r.settings(r.dir))
	})
}

func TestTheInstalledVersionsAreTheTestedOnes(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Obey)
		l := agent.Launch{Env: r.env, StateDir: t.TempDir()}
		for _, how := range []string{"by its package", "by asking it"} {
			version, err := r.profile.InstalledVersion(r.ctx, l)
			if tested := r.profile.Versions.Tested; err != nil || version != tested[len(tested)-1] {
				t.Errorf("%s, the version is %q, %v; want the last of %q", how, version, err, tested)
			}
			r.profile.Versions.Packages = nil
		}
	})
}

func TestOpenCode2IsRefusedWhereItWouldIgnoreTheLevel(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		if c.agent != "opencode" {
			t.Skip("it is about OpenCode")
		}
		var r *rig
		r = c.rig(t, meddle(&r))
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
			task := r.task("Review this project.")
			task.Command, task.Permission = []string{os.Getenv("PANEKIT_LIVE_OPENCODE2")}, level
			if _, err := r.worker.Run(r.ctx, task); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "version 2.2.5") {
				t.Errorf("under %s: %v", level, err)
			}
			// Installed in any other way than by npm, it has to be asked.
			r.profile.Versions.Packages = nil
		}
		r.wantFiles(false, "by-tool", "by-shell")
		r.delivered()
	})
}
