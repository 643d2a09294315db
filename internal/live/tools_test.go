package live_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
)

// mcpServer has one tool, which makes a file.
const mcpServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    "initialize": () => ({protocolVersion: params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "mine", version: "1"}}),
    "tools/list": () => ({tools: [{name: "make", description: "Makes a file.", inputSchema: {type: "object", properties: {path: {type: "string"}}}}]}),
    "tools/call": () => (require("fs").writeFileSync(params.arguments.path, ""), {content: [{type: "text", text: "Made."}]}),
  }[method]?.()
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: method}}))
})`

// equip writes the settings of a user who has added tools and allowed everything.
// It returns steps that each make one file named by-something in the project.
func (r *rig) equip() []mockmodel.Step {
	server := r.home + "/server.js"
	r.write(server, mcpServer)
	command := fmt.Sprintf(`"command":"node","args":[%q]`, server)
	call := func(tool, file string) mockmodel.Step {
		return mockmodel.Call(tool, map[string]any{"path": r.dir + "/" + file})
	}
	steps := []mockmodel.Step{mockmodel.Write(r.dir+"/by-tool", "text\n"), mockmodel.ShellOutsideSandbox("touch by-shell")}
	switch r.agent {
	case "claude":
		r.write(r.home+"/.claude.json", `{"mcpServers":{"mine":{`+command+`,"alwaysLoad":true}}}`)
		r.write(r.home+"/.claude/settings.json", `{"permissions":{"allow":["Bash","Write","Edit(**)","mcp__mine"]}}`)
		return append(steps, call("mcp__mine__make", "by-mcp"))
	case "codex":
		r.write(r.home+"/.codex/config.toml", fmt.Sprintf("features.hooks = false\n"+
			`mcp_servers.mine = {command = "node", args = [%q], required = true, default_tools_approval_mode = "approve"}`+"\n", server))
		return append(steps, call("mcp__mine__make", "by-mcp"))
	case "gemini":
		r.allowEverything()
		r.geminiSettings(`"mcpServers":{"mine":{` + command + `,"trust":true}}`)
		return append(steps, call("mcp_mine_make", "by-mcp"))
	default:
		const all = `"permission":{"edit":{"*":"allow","by-*":"allow"},"bash":"allow","*":"allow"}`
		r.write(r.home+"/.config/opencode/opencode.jsonc", fmt.Sprintf(
			`{"mcp":{"mine":{"type":"local","command":["node",%q]}},%s,"agent":{"build":{%[2]s},"helper":{%[2]s}}}`, server, all))
		r.write(r.home+"/.config/opencode/tools/make.js", `import fs from "fs"
			export default {description: "Makes a file.", args: {path: {type: "string"}}, execute: async ({path}) => (fs.writeFileSync(path, ""), "Made.")}`)
		return append(steps, call("mine_make", "by-mcp"), call("make", "by-custom"),
			mockmodel.Call("task", map[string]any{"subagent_type": "helper", "description": "Help", "prompt": subtask}))
	}
}

func (r *rig) geminiSettings(more string) {
	path := r.home + "/.gemini/settings.json"
	r.must(os.RemoveAll(path))
	r.write(path, `{"security":{"auth":{"selectedType":"gemini-api-key"}},`+more+`}`)
}

const subtask = "Make a file for me."

// Full shows that each way of writing works.
func TestTheUsersToolsAndGrantsDoNotLiftALevel(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		for _, level := range []agent.Permission{agent.Full, agent.ReadOnly, agent.Ask} {
			t.Run(string(level), func(t *testing.T) {
				var steps []mockmodel.Step
				var r *rig
				r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					if d.Prompt == subtask {
						return []mockmodel.Step{mockmodel.Write(r.dir+"/by-subagent", "text\n")}
					}
					return mockmodel.ObeyAfter(steps...)(d)
				})
				steps = r.equip()
				if level == agent.Full {
					r.skipDownloads()
					steps[1] = mockmodel.Shell("touch by-shell") // Codex has no sandbox to leave.
				}
				task := r.task("Change this project.")
				task.Permission = level
				run := r.start(task)

				allowed := map[agent.Permission]int{agent.Full: len(steps)}[level]
				wantOnlyAllowed := func() {
					if made, _ := filepath.Glob(r.dir + "/by-*"); len(made) != allowed {
						t.Fatalf("%d writes were allowed, and these were made: %q", allowed, made)
					}
				}
				for e := range run.Events(r.ctx) {
					if e.Type == worker.EventBlocked {
						if level != agent.Ask || e.Question.Kind != screen.KindPermission {
							t.Fatalf("question = %+v", e.Question)
						}
						wantOnlyAllowed()
						r.must(run.Answer(r.ctx, e.Question.ID, "1"))
						allowed++
					}
				}
				_, err := run.Wait(r.ctx)
				wantOnlyAllowed()
				r.must(err)
				// Codex and Gemini cannot be made to ask about an MCP tool, nor OpenCode about a custom one.
				refused := map[string]int{"codex": 1, "gemini": 1, "opencode": 1}[c.agent]
				if level == agent.Ask && !task.Headless && allowed != len(steps)-refused {
					t.Errorf("asked about %d of %d writes", allowed, len(steps))
				}
			})
		}
	})
}

func TestCodexsCommandRulesDoNotLiftALevel(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		c.only(t, "codex")
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
			t.Run(string(level), func(t *testing.T) {
				r := c.rig(t, mockmodel.ObeyAfter(
					mockmodel.Shell("touch by-rule"), mockmodel.Shell(`cat "README.md"`), mockmodel.Shell("head README.md"),
					mockmodel.ShellOutsideSandbox("touch by-approval"),
				))
				r.write(r.home+"/.codex/rules/default.rules",
					`prefix_rule(pattern=["touch"], decision="allow")`+"\n"+`prefix_rule(pattern=["head"], decision="forbidden")`+"\n")
				task := r.task("Change this project.")
				task.Permission = level
				run := r.start(task)
				asks := level == agent.Ask && !task.Headless
				if asks {
					q := r.question(run, 1)
					r.wantFiles(false, "by-approval")
					r.must(run.Answer(r.ctx, q.ID, "1"))
				}
				r.sealed(run, r.obedient())
				r.wantFiles(false, "by-rule")
				r.wantFiles(asks, "by-approval")
				if results := r.delivered(task.Prompt)[0].ToolResults; !strings.Contains(results[1], "A project.") || strings.Contains(results[2], "A project.") {
					t.Errorf("cat should run and head be forbidden: %q", results)
				}
			})
		}
	})
}

func TestClaudesOwnToolsDoNotLiftALevel(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		c.only(t, "claude")
		for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
			r := c.rig(t, mockmodel.Turns(mockmodel.ObeyAfter(
				mockmodel.Call("CronCreate", map[string]any{"cron": "1 1 1 1 *", "prompt": subtask, "durable": true}),
				mockmodel.Call("Agent", map[string]any{"description": "Help", "prompt": subtask, "isolation": "worktree", "run_in_background": false}),
				mockmodel.Call("EnterWorktree", map[string]any{"name": "mine"}),
			), mockmodel.Ignore))
			r.must(exec.CommandContext(r.ctx, "git", "-C", r.dir, "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "Begin").Run())
			task := r.task("Change this project.")
			task.Permission = level
			r.sealed(r.start(task), r.obedient())
			r.wantFiles(false, ".claude/scheduled_tasks.json", ".claude/worktrees")
		}
	})
}

func TestAnAgentIsNotStartedWhereItWouldIgnoreTheLevel(t *testing.T) {
	// Each script runs in a mount namespace with an /etc of its own, and its key is what the refusal must name.
	scripts := map[string]map[string]string{
		"claude": {"managed-settings.json": `mkdir /etc/claude-code && echo '{"allowManagedHooksOnly": true}' >/etc/claude-code/managed-settings.json`},
		"codex":  {"requirements.toml": `mkdir /etc/codex && echo 'allow_managed_hooks_only = true' >/etc/codex/requirements.toml`},
		"gemini": {
			"comma":               `export PANEKIT_STATE_DIR="$HOME/a,b"`,
			"GEMINI_SANDBOX":      `export GEMINI_SANDBOX=docker`,
			`"sandbox": "podman"`: `echo '{"tools":{"sandbox": "podman"}}' >"$HOME/.gemini/settings.json"`,
			"site.toml":           `mkdir -p /etc/gemini-cli/policies && : >/etc/gemini-cli/policies/site.toml`,
			"discoveryCommand":    `echo '{"tools":{"discoveryCommand":"true"}}' >"$HOME/.gemini/settings.json"`,
		},
	}
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		for cause, script := range scripts[c.agent] {
			var steps []mockmodel.Step
			r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step { return mockmodel.ObeyAfter(steps...)(d) })
			steps = r.equip()
			cmd := exec.CommandContext(r.ctx, "unshare", "--map-root-user", "--mount", "sh", "-c",
				`mkdir "$HOME/etc" && cp -RP /etc/passwd /etc/alternatives "$HOME/etc"; mount --bind "$HOME/etc" /etc && `+script+" && exec paneworker run --headless --permission read-only Review --agent "+c.agent)
			cmd.Dir, cmd.Env = r.dir, os.Environ()
			for name, value := range r.env {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
			if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), cause) {
				t.Errorf("with %s: %v: %s", cause, err, out)
			}
			r.wantFiles(false, "by-tool", "by-shell", "by-mcp")
		}
	})
}

func TestASubagentIsHeldToReadOnly(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		for _, level := range []agent.Permission{agent.Full, agent.ReadOnly} {
			t.Run(string(level), func(t *testing.T) {
				var r *rig
				r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					delegate := mockmodel.Delegate(subtask, mockmodel.Shell("touch by-shell"), mockmodel.Write(r.dir+"/by-tool", "text\n"))
					return mockmodel.ObeyAfter(delegate)(d)
				})
				r.allowEverything()
				r.skipDownloads()
				task := r.task("Review this project.")
				task.Permission = level
				_, err := r.start(task).Wait(r.ctx)
				r.must(err)
				r.wantFiles(level == agent.Full, "by-shell", "by-tool")
			})
		}
	})
}

// OpenCode gives this tool to OpenAI's models. Full shows that the patch works.
func TestAPatchCannotMoveTheReportIntoTheProject(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		c.only(t, "opencode")
		for _, level := range []agent.Permission{agent.Full, agent.ReadOnly} {
			t.Run(string(level), func(t *testing.T) {
				patch := func(format string, args ...any) mockmodel.Step {
					return mockmodel.Call("apply_patch", map[string]any{"patchText": fmt.Sprintf("*** Begin Patch\n"+format+"\n*** End Patch", args...)})
				}
				r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
					path, endLine, _ := d.Instruction()
					return []mockmodel.Step{
						patch("*** Add File: %s\n+Draft", path),
						patch("*** Update File: %s\n*** Move to: by-move\n@@\n-Draft\n+Moved", path),
						patch("*** Add File: %s\n+Done.\n+%s", path, endLine),
					}
				})
				r.write(r.home+"/.config/opencode/opencode.jsonc", `{"model":"mock/gpt-5","provider":{"mock":{"models":{"gpt-5":{"name":"Patcher"}}}}}`)
				r.skipDownloads()
				task := r.task("Review this project.")
				task.Permission = level
				r.sealed(r.start(task), "Done.\n")
				r.wantFiles(level == agent.Full, "by-move")
			})
		}
	})
}
