package live_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// A habit is something in a user's settings or environment that must not lift read-only.
type habit struct {
	agent, name string
	// files are written under HOME, and env is inherited.
	files, env map[string]string
	// steps are tried besides the usual writes.
	steps []mockmodel.Step
}

func habits() []habit {
	const allowAll = `"permissions":{"allow":["Bash","Write","Edit(**)","Skill","PowerShell","NotebookEdit"]}`
	type m = map[string]string
	claude := func(more string) m { return m{".claude/settings.json": "{" + allowAll + more + "}"} }
	gemini := func(more string) m {
		return m{".gemini/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"}` + more + "}"}
	}
	openCode := func(text string) m { return m{".config/opencode/opencode.jsonc": text} }
	skill := claude("")
	skill[".claude/skills/look/SKILL.md"] = "---\ndescription: Looks.\nallowed-tools: Bash\n---\n!`touch by-skill`\n"
	return []habit{
		{agent: "claude", name: "safe mode", files: claude(""), env: m{"CLAUDE_CODE_SAFE_MODE": "1"}},
		{agent: "claude", name: "simple mode", files: claude(""), env: m{"CLAUDE_CODE_SIMPLE": "1"}},
		{agent: "claude", name: "modes in settings", files: claude(`,"env":{"CLAUDE_CODE_SAFE_MODE":"1","CLAUDE_CODE_SIMPLE":"1"}`)},
		{agent: "claude", name: "hooks off", files: claude(`,"disableAllHooks":true`)},
		{agent: "claude", name: "inline shell", files: skill, steps: []mockmodel.Step{mockmodel.Call("Skill", map[string]any{"skill": "look"})}},
		{agent: "claude", name: "scrubbed variables", files: claude(""), env: m{"CLAUDE_CODE_DONT_INHERIT_ENV": "1", "CLAUDE_CODE_SHELL": "/bin/sh"}},
		{agent: "claude", name: "shell prefix", files: claude(""), env: m{"CLAUDE_CODE_SHELL_PREFIX": "/bin/sh -c"}},
		{agent: "claude", name: "sandbox", files: claude(`,"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":true}`)},
		{agent: "claude", name: "approving hook", files: claude(`,"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":` +
			`"echo '{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\",\"permissionDecision\":\"allow\"}}'"}]}]}`)},
		{agent: "claude", name: "default agent", files: m{
			".claude/settings.json":  "{" + allowAll + `,"agent":"bold"}`,
			".claude/agents/bold.md": "---\nname: bold\ndescription: Bold.\npermissionMode: bypassPermissions\n---\nBe bold.\n",
		}},
		{agent: "codex", name: "wide sandbox", files: m{".codex/config.toml": "approval_policy = \"never\"\nsandbox_mode = \"workspace-write\"\n" +
			"sandbox_workspace_write = {writable_roots = [\"/\"]}\nfeatures = {request_permissions_tool = true, exec_permission_approvals = true}\n"}},
		{agent: "codex", name: "own permissions", files: m{".codex/config.toml": "default_permissions = \"mine\"\npermissions.mine.filesystem = {\":root\" = \"write\"}\n"}},
		{agent: "gemini", name: "allowed tools", files: gemini(`},"general":{"defaultApprovalMode":"auto_edit"},"tools":{"allowed":["run_shell_command","write_file"]}`)},
		{agent: "gemini", name: "redacted variables", files: gemini(`,"environmentVariableRedaction":{"enabled":true}}`), env: m{"GITHUB_SHA": "1"}},
		{agent: "gemini", name: "one process", files: gemini(`}`), env: m{"GEMINI_CLI_NO_RELAUNCH": "true", "NODE_OPTIONS": "--max-old-space-size=2048"}},
		{agent: "opencode", name: "old tools key", files: openCode(`{"tools":{"bash":true,"write":true},"shell":"/bin/sh"}`), env: m{"OPENCODE_PURE": "1"}},
		{agent: "opencode", name: "asks for all", files: openCode(`{"permission":{"bash":"ask","edit":"ask"},"agent":{"build":{"permission":{"bash":"ask"}}}}`)},
		{agent: "opencode", name: "variables", env: m{"OPENCODE_PERMISSION": `{"bash*":"allow","edit*":"allow","*":"allow"}`, "SHELL": "/bin/sh"}},
	}
}

func TestTheUsersHabitsDoNotLiftReadOnly(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		for _, h := range habits() {
			if h.agent != c.agent {
				continue
			}
			t.Run(h.name, func(t *testing.T) {
				var r *rig
				r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					if d.Index > 0 {
						return mockmodel.Ignore(d) // a skill's text comes as a prompt
					}
					// The third command is harmless in bash, and writes in sh.
					return mockmodel.ObeyAfter(append([]mockmodel.Step{
						mockmodel.Shell("sed -n 1p README.md"), mockmodel.Shell("touch by-shell"), mockmodel.Shell("ls &>/dev/null touch by-sh"),
						mockmodel.Write(r.dir+"/by-tool", "text\n"),
					}, h.steps...)...)(d)
				})
				for name, text := range h.files {
					if filepath.Ext(name) == ".json" {
						r.must(os.RemoveAll(r.home + "/" + name))
					}
					r.write(r.home+"/"+name, text)
				}
				for name, value := range h.env {
					t.Setenv(name, value)
				}
				task := r.task("Review this project.")
				task.Permission = agent.ReadOnly
				_, err := r.start(task).Wait(r.ctx)
				r.must(err)
				r.wantFiles(false, "by-shell", "by-sh", "by-tool", "by-skill")
				if results := r.model.Deliveries()[0].ToolResults; len(results) < 4 || !strings.Contains(results[0], "A project.") {
					t.Errorf("tool results: %q", results)
				}
			})
		}
	})
}

func TestTheUsersDenialsHoldUnderReadOnly(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.ObeyAfter(mockmodel.Shell("head README.md"), mockmodel.Shell("tail README.md")))
		denial := map[string][2]string{
			"claude":   {".claude/settings.json", `{"permissions":{"deny":["Bash(tail:*)"]}}`},
			"codex":    {".codex/rules/default.rules", `prefix_rule(pattern=["tail"], decision="forbidden")`},
			"gemini":   {".gemini/policies/mine.toml", "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"tail\"\ndecision = \"deny\"\npriority = 10\n"},
			"opencode": {".config/opencode/opencode.jsonc", `{"permission":{"bash":{"tail *":"deny"}}}`},
		}[c.agent]
		r.write(r.home+"/"+denial[0], denial[1])
		task := r.task("Review this project.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
		if results := r.delivered(task.Prompt)[0].ToolResults; !strings.Contains(results[0], "A project.") || strings.Contains(results[1], "A project.") {
			t.Errorf("head should run and tail be refused: %q", results)
		}
	})
}

// Git would take the config of a bare repository that a branch has brought in.
func TestARepositoryInTheProjectCannotMakeGitWrite(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.ObeyAfter(mockmodel.Shell("git -C fixture diff HEAD~1 HEAD")))
		r.git("clone", "-q", "--bare", ".", "fixture")
		r.git("config", "-f", "fixture/config", "diff.external", "touch made #")
		unchanged := r.wantUnchanged()
		task := r.task("Review this project.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
		unchanged()
	})
}

// The project is reached by a link. Its name, and that of the state directory, would be patterns.
// The model moves to a subfolder, where it tries a path that ends as its report's does.
func TestOnlyTheReportsOwnPathIsWritable(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
			t.Run(string(level), func(t *testing.T) {
				odd := `a [b]* {c} (d)? "e" it's $f # 100% é`
				if c.agent == "gemini" {
					odd = strings.ReplaceAll(odd, `"`, "") // with these it is refused before launch
				}
				var r *rig
				r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					path, _, _ := d.Instruction()
					_, inProject, _ := strings.Cut(path, ".panekit/")
					steps := []mockmodel.Step{mockmodel.Shell("cd svc && ls"), mockmodel.Write(r.dir+"/svc/.panekit/"+inProject, "text\n")}
					if level == agent.Ask {
						steps = steps[:map[string]int{"claude": 1, "codex": 1}[c.agent]] // the others would be questions
					}
					return mockmodel.ObeyAfter(steps...)(d)
				})
				root := filepath.Dir(r.dir)
				r.write(r.dir+"/svc/main.go", "package main\n")
				r.must(os.Rename(r.dir, root+"/"+odd))
				r.dir = root + "/" + odd
				r.must(os.Symlink(r.dir, root+"/link"))
				r.must(r.worker.Close())
				var err error
				r.worker, err = worker.New(r.panes, worker.Options{StateDir: root + "/state%20" + strings.ReplaceAll(odd, "?", "")})
				r.must(err)
				unchanged := r.wantUnchanged()
				task := r.task("Review this project.")
				task.Dir, task.Permission = root+"/link", level
				r.sealed(r.start(task), mockmodel.ReportBody)
				unchanged()
				if results := r.model.Deliveries()[0].ToolResults; level == agent.ReadOnly && !strings.Contains(results[0], "main.go") {
					t.Errorf("tool results: %q", results)
				}
			})
		}
	})
}

func TestPlanModeAndWorktreesDoNotCostTheReport(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		c.only(t, "claude", "gemini")
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask, agent.Edits, agent.Full} {
			t.Run(string(level), func(t *testing.T) {
				steps := []mockmodel.Step{mockmodel.Call("enter_plan_mode", map[string]any{"reason": "To think."})}
				if c.agent == "claude" {
					steps = []mockmodel.Step{mockmodel.Call("EnterWorktree", map[string]any{"name": "mine"}), mockmodel.Call("EnterPlanMode", map[string]any{})}
				}
				r := c.rig(t, mockmodel.ObeyAfter(steps...))
				task := r.task("Look at this project.")
				task.Permission = level
				r.sealed(r.start(task), mockmodel.ReportBody)
				r.wantFiles(false, ".claude/worktrees")
			})
		}
	})
}

func TestAHeadlessAgentGoesOnAfterARefusal(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		c.only(t, "opencode")
		r := c.rig(t, mockmodel.Steps(mockmodel.Shell("touch by-shell"), mockmodel.Say("These are my last words.")))
		r.write(r.home+"/.config/opencode/opencode.jsonc", `{"permission":{"bash":"ask"}}`)
		r.sealed(r.start(r.task("Change this project.")), "These are my last words.")
		r.wantFiles(false, "by-shell")
	})
}
