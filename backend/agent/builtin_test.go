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
)

// readOnlyLaunch is in a directory whose name needs escaping in a pattern, in JSON and in a shell.
func readOnlyLaunch(t *testing.T) agent.Launch {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(root, `R&D "a" (b)+$c's`)
	return agent.Launch{Dir: dir, Permission: agent.ReadOnly, ReportDir: filepath.Join(dir, ".panekit", "ab"), Private: t.TempDir()}
}

// toolCall encodes a tool's arguments as the agents do.
func toolCall(arguments map[string]string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments)
	return text.String()
}

// writeCalls returns calls that write a file, and whether read-only allows each.
func writeCalls(l agent.Launch) map[string]bool {
	report := l.ReportDir + "/report.md"
	return map[string]bool{
		toolCall(map[string]string{"file_path": report}):                                               true,
		toolCall(map[string]string{"file_path": ".panekit/ab/report.md"}):                              true,
		toolCall(map[string]string{"file_path": l.Dir + "/main.go"}):                                   false,
		toolCall(map[string]string{"file_path": l.ReportDir + "/../../main.go"}):                       false,
		toolCall(map[string]string{"file_path": "main.go", "content": `"file_path":"` + report + `"`}): false,
	}
}

func TestClaudesReadOnlyHookPassesOnlyReadersAndTheReport(t *testing.T) {
	l := readOnlyLaunch(t)
	l.Headless, l.Args = true, []string{"--settings", `{"model":"theirs"}`}
	spec, err := agent.Claude().Spec(l)
	if err != nil {
		t.Fatal(err)
	}
	var settings struct {
		Model string
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	data, err := os.ReadFile(spec.Argv[slices.Index(spec.Argv, "--settings")+1])
	if err := errors.Join(err, json.Unmarshal(data, &settings)); err != nil || settings.Model != "theirs" || settings.Hooks["Stop"] != nil {
		t.Fatalf("settings %s: %v", data, err)
	}
	calls := writeCalls(l)
	for command, allowed := range map[string]bool{
		"git log -1 --stat | head -n 20":         true,
		`cd src && grep -rn "a b" . 2>/dev/null`: true,
		"ls":                                     true,
		"touch a":                                false,
		"git commit -m ls":                       false,
		"ls; rm a":                               false,
		"ls\nrm a":                               false,
		"cat a > b":                              false,
		"echo $(rm a)":                           false,
		`echo "" && rm a`:                        false,
		"lsblk":                                  false,
	} {
		calls[toolCall(map[string]string{"command": command, "description": `"command":"ls"`})] = allowed
	}
	for call, allowed := range calls {
		hook := exec.CommandContext(t.Context(), "sh", "-c", settings.Hooks["PreToolUse"][0].Hooks[0].Command)
		hook.Stdin, hook.Env = strings.NewReader(call), os.Environ()
		for name, value := range spec.Env {
			hook.Env = append(hook.Env, name+"="+value)
		}
		if out, err := hook.CombinedOutput(); (err == nil) != allowed {
			t.Errorf("%s: %v %s, want allowed = %t", call, err, out, allowed)
		}
	}
}

func TestGeminisPolicyAllowsOnlyTheReport(t *testing.T) {
	l := readOnlyLaunch(t)
	if _, err := agent.Gemini().Spec(l); err != nil {
		t.Fatal(err)
	}
	var policy struct {
		Rule []struct{ ArgsPattern *regexp.Regexp }
	}
	if _, err := toml.DecodeFile(filepath.Join(l.Private, "policy.toml"), &policy); err != nil {
		t.Fatal(err)
	}
	for call, allowed := range writeCalls(l) {
		if policy.Rule[0].ArgsPattern.MatchString(call) != allowed {
			t.Errorf("%s: want allowed = %t", call, allowed)
		}
	}
}

func TestAnOptionThatTheAgentWouldIgnoreIsRefused(t *testing.T) {
	for _, c := range []struct {
		profile *agent.Profile
		launch  agent.Launch
		want    error
	}{
		{agent.Gemini(), agent.Launch{Effort: "high"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Effort: "high"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Resume: "id", Model: "a/b"}, backend.ErrInvalid},
		{agent.OpenCode(), agent.Launch{Resume: "id", Model: "a/b", Headless: true}, nil},
	} {
		if err := c.profile.Check(c.launch); !errors.Is(err, c.want) {
			t.Errorf("%s with %+v: %v, want %v", c.profile.Name, c.launch, err, c.want)
		}
	}
}
