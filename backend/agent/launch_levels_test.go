package agent_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/gate"
)

// readOnlyLaunch is in a directory whose name needs escaping in a pattern, in JSON and in a shell.
func readOnlyLaunch(t *testing.T) agent.Launch {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := mkdir(t, root, `R&D (b)+[*]$c's`)
	return agent.Launch{
		Command: []string{"/no/such/agent"}, Dir: dir, Permission: agent.ReadOnly, ReportDir: filepath.Join(dir, ".panekit", "ab"),
		Private: t.TempDir(), StateDir: t.TempDir(), Env: map[string]string{"HOME": t.TempDir()},
	}
}

// compactJSON encodes as the agents do.
func compactJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

// claudeHooks returns a function that runs the hooks of a launch on a tool call, as Claude does.
// Its result is their decision: allow, ask, deny, or nothing if they leave the call to Claude.
func claudeHooks(t *testing.T, l agent.Launch) func(tool string, input map[string]string) string {
	t.Helper()
	spec, err := agent.Claude().Spec(l)
	if err != nil {
		t.Fatal(err)
	}
	data := []byte(spec.Argv[slices.Index(spec.Argv, "--settings")+1])
	if l.Private != "" {
		data, err = os.ReadFile(string(data))
	}
	var settings struct {
		Hooks map[string][]struct {
			Matcher string
			Hooks   []struct{ Command string }
		}
	}
	if err := errors.Join(err, json.Unmarshal(data, &settings)); err != nil {
		t.Fatalf("settings %s: %v", data, err)
	}
	return func(tool string, input map[string]string) string {
		for _, group := range settings.Hooks["PreToolUse"] {
			// Go has no lookahead, so a list of exceptions is matched as a list.
			pattern := strings.Replace(group.Matcher, "(?!", "(", 1)
			if regexp.MustCompile(pattern).MatchString(tool) != (pattern == group.Matcher) {
				continue
			}
			hook := exec.CommandContext(t.Context(), "sh", "-c", group.Hooks[0].Command)
			hook.Stdin, hook.Env = strings.NewReader(compactJSON(map[string]any{"tool_input": input})), os.Environ()
			for name, value := range spec.Env {
				hook.Env = append(hook.Env, name+"="+value)
			}
			out, err := hook.Output()
			if hook.ProcessState.ExitCode() == 2 {
				return "deny"
			}
			var answer struct {
				HookSpecificOutput struct{ PermissionDecision string }
			}
			if err := errors.Join(err, json.Unmarshal(out, &answer)); err != nil {
				t.Errorf("%s printed %q: %v", group.Matcher, out, err)
			}
			return answer.HookSpecificOutput.PermissionDecision
		}
		return ""
	}
}

func TestClaudesHooksPassOnlyReadingAndTheReport(t *testing.T) {
	for _, c := range []struct {
		level            agent.Permission
		private          bool
		reading, writing string
	}{{agent.ReadOnly, true, "allow", "deny"}, {agent.ReadOnly, false, "allow", "deny"}, {agent.Ask, true, "", "ask"}} {
		l := readOnlyLaunch(t)
		l.Permission = c.level
		if !c.private {
			l.Private = ""
		}
		decide, report := claudeHooks(t, l), l.ReportDir+"/report.md"
		t.Cleanup(agent.JudgeCommands(l))
		type input = map[string]string
		for _, call := range []struct {
			tool  string
			input input
			want  string
		}{
			{"Bash", input{"command": `git merge-base main HEAD | grep "main("`}, c.reading},
			{"Bash", input{"command": `git diff --out""put=a`, "description": `"command":"ls"`}, c.writing},
			{"Monitor", input{"command": "touch a"}, c.writing},
			{"Write", input{"file_path": report}, "allow"},
			{"Write", input{"file_path": l.Dir + "/svc/.panekit/ab/report.md"}, c.writing},
			{"Edit", input{"file_path": l.ReportDir + "/../../main.go"}, c.writing},
			{"Write", input{"file_path": "main.go", "content": `"file_path":"` + report + `"`}, c.writing},
			{"PowerShell", input{"command": "ls"}, c.writing},
			{"ATomorrowsTool", nil, c.writing},
			{"Read", input{"file_path": "main.go"}, ""},
		} {
			if got := decide(call.tool, call.input); got != call.want {
				t.Errorf("%s: %s %v: got %q, want %q", c.level, call.tool, call.input, got, call.want)
			}
		}
	}
}

func TestWithNoJudgeACommandIsRefusedAndTheNextJudgeTellsOfIt(t *testing.T) {
	l := readOnlyLaunch(t)
	var warnings []string
	l.Secrets, l.Warn = []string{"hunter2-hunter2"}, func(message string) { warnings = append(warnings, message) }
	decide := claudeHooks(t, l)
	if err := gate.Abandon(l.Private); err != nil {
		t.Fatal(err)
	}
	if got := decide("Bash", map[string]string{"command": "grep hunter2-hunter2 notes"}); got != "deny" {
		t.Errorf("got %q", got)
	}
	warnings = nil
	agent.JudgeCommands(l)()
	if len(warnings) != 1 || !strings.Contains(warnings[0], " notes") || strings.Contains(warnings[0], "hunter2") {
		t.Errorf("warnings = %q", warnings)
	}
	if err := os.RemoveAll(l.Private); err != nil {
		t.Fatal(err)
	}
	if got := decide("Bash", map[string]string{"command": "ls"}); got != "deny" {
		t.Errorf("with no script: got %q", got)
	}
}

func TestGeminisPolicyAllowsOnlyTheReport(t *testing.T) {
	l := readOnlyLaunch(t)
	l.Headless = true // In a pane, Gemini is refused for the double quote in the directory's name.
	if _, err := agent.Gemini().Spec(l); err != nil {
		t.Fatal(err)
	}
	var policy struct {
		Rule []struct{ ArgsPattern *regexp.Regexp }
	}
	if _, err := toml.DecodeFile(filepath.Join(l.Private, "policy.toml"), &policy); err != nil {
		t.Fatal(err)
	}
	report := l.ReportDir + "/report.md"
	argument := func(name string, value any) string {
		return "\x00" + compactJSON(name) + ":" + compactJSON(value) + "\x00"
	}
	for call, allowed := range map[string]bool{
		argument("file_path", report):                              true,
		argument("file_path", ".panekit/ab/report.md"):             true,
		argument("file_path", l.Dir+"/main.go"):                    false,
		argument("file_path", l.ReportDir+"/../../main.go"):        false,
		argument("content", `"file_path":"`+report+`"`):            false,
		argument("nested", map[string]string{"file_path": report}): false,
	} {
		if policy.Rule[0].ArgsPattern.MatchString(call) != allowed {
			t.Errorf("%q: want allowed = %t", call, allowed)
		}
	}
}

func TestArgumentsAndVariablesThatUndoALevelAreRefusedByName(t *testing.T) {
	for command, named := range map[string]string{
		"claude --bare": "--bare",
		"npx @anthropic-ai/claude-code --safe-mode":          "--safe-mode",
		"claude --permission-mode=acceptEdits":               "--permission-mode",
		"claude --add-dir bare --verbose":                    "",
		"codex -s workspace-write":                           "-s",
		"codex -c sandbox_mode=danger-full-access":           "sandbox_mode",
		"codex --config=permissions.panekit.network=true":    "permissions.panekit.network",
		"codex --disable hooks":                              "hooks",
		"codex -c hooks.Stop=[] -c model_verbosity=low -m a": "",
		"gemini --yolo":                                      "--yolo",
		"gemini -s":                                          "-s",
		"npx -y @google/gemini-cli --screen-reader":          "",
		"GEMINI_SANDBOX=docker gemini":                       "GEMINI_SANDBOX",
		"GEMINI_SANDBOX=false gemini":                        "",
		"opencode --pure":                                    "--pure",
		"opencode --agent plan":                              "",
	} {
		l := agent.Launch{Command: strings.Fields(command)}
		if name, value, isVariable := strings.Cut(l.Command[0], "="); isVariable {
			l.Env, l.Command = map[string]string{name: value}, l.Command[1:]
		}
		p, _ := agent.Builtin(regexp.MustCompile(`claude|codex|gemini|opencode`).FindString(command))
		if err := p.Check(l); err != nil {
			t.Errorf("%s under edits: %v", command, err)
		}
		for _, l.Permission = range []agent.Permission{agent.ReadOnly, agent.Ask} {
			err := p.Check(l)
			if named == "" && err != nil || named != "" && (!errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), named+" would undo")) {
				t.Errorf("%s under %s: %v, want it to name %q", command, l.Permission, err, named)
			}
		}
	}
}

func TestALevelAddsToTheUsersOwnValueOfAVariable(t *testing.T) {
	p := parse(t, `command = ["tool"]
		permission.ask.env.OPTIONS = "{inherited} --ours"`)
	for own, want := range map[string]string{"": "--ours", "--theirs={dir}": "--theirs={dir} --ours"} {
		spec, err := p.Spec(agent.Launch{Dir: t.TempDir(), Permission: agent.Ask, Env: map[string]string{"OPTIONS": own}})
		if err != nil || spec.Env["OPTIONS"] != want {
			t.Errorf("got %q, %v, want %q", spec.Env["OPTIONS"], err, want)
		}
	}
}

func TestCodexAsksAUserWhoHasCommandRules(t *testing.T) {
	for rule, want := range map[string]string{
		``: "as it is",
		`prefix_rule(pattern=["ssh"], decision="allow")`:                        "with a prefix",
		`prefix_rule(pattern=["/bin/bash", "-lc", "ls > a"], decision="allow")`: "with a prefix",
		`prefix_rule(pattern=["/bin/bash", "-lc"], decision="allow")`:           "refused",
	} {
		l := readOnlyLaunch(t)
		l.Permission, l.Env["CODEX_HOME"] = agent.Ask, ""
		write(t, mkdir(t, l.Env["HOME"], ".codex/rules"), "default.rules", rule)
		spec, err := agent.Codex().Spec(l)
		got := "as it is"
		if errors.Is(err, backend.ErrInvalid) {
			got = "refused"
		} else if spec.Env["PANEKIT_PREFIX"] != "" {
			got = "with a prefix"
		}
		if got != want {
			t.Errorf("%s: launched %s (%v), want %s", rule, got, err, want)
		}
	}
}

func TestAnOptionalRecipeIsLeftOutWhereItCannotBeUsed(t *testing.T) {
	p := parse(t, `command = ["tool"]
		permission.edits.optional = { args = ["--policy"], files.policy = "", conflicts.settings = "theirs" }`)
	for _, c := range []struct {
		private, settings string
		want              bool
	}{{t.TempDir(), "", true}, {"", "", false}, {t.TempDir(), "theirs", false}} {
		l := agent.Launch{Dir: t.TempDir(), Private: c.private}
		write(t, l.Dir, "settings", c.settings)
		if spec, err := p.Spec(l); err != nil || slices.Contains(spec.Argv, "--policy") != c.want {
			t.Errorf("%+v: %q, %v", c, spec.Argv, err)
		}
	}
}
