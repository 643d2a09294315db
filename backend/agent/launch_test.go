package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

const toolProfile = `
command = ["tool"]
kind = "tool"
interactive = { args = ["--tui"], env = { QUIET = "1" } }
headless.args = ["--print"]
resume = { args = ["--resume", "{session}"], headless.args = ["continue", "{session}"] }
session.args = ["--id", "{session}"]
model.args = ["--model={model}"]
effort = { args = ["--effort", "{effort}"], values = ["low", "high"] }
hooks = { flag = "--settings", settings = '{"hooks": {"Stop": ["ours"]}}' }

[permission]
edits.args = []
read-only = { args = ["--policy", "{private}/policy"], files.policy = "{report_rel|regex|json}", env.MODE = "strict" }
ask.env.CONFIG = '{"permission": "ask"}'
`

func TestSpecFollowsTheLaunch(t *testing.T) {
	for want, l := range map[string]agent.Launch{
		"tool --tui":                            {},
		"npx tool --tui --model={dir} -v":       {Command: []string{"npx", "tool"}, Model: "{dir}", Args: []string{"-v"}},
		"tool --tui --id s --effort low":        {Session: "s", Effort: "low"},
		"tool --tui --resume r":                 {Session: "s", Resume: "r"},
		"tool --print continue r":               {Headless: true, Resume: "r", Hooks: true},
		"tool --tui --settings {} --model=mine": {Args: []string{"--settings", "{}", "--model=mine"}},
	} {
		spec, err := parse(t, toolProfile).Spec(l)
		if got := strings.Join(spec.Argv, " "); err != nil || got != want || spec.Kind != "tool" {
			t.Errorf("%+v: got %q, %v, want %q", l, got, err, want)
		}
	}
}

func TestSpecWritesItsFilesWhereTheAgentFindsThem(t *testing.T) {
	dir, private := t.TempDir(), t.TempDir()
	t.Chdir(private)
	spec, err := parse(t, toolProfile).Spec(agent.Launch{Dir: dir, Private: ".", Permission: agent.ReadOnly, ReportDir: mkdir(t, dir, ".out/a")})
	if err != nil {
		t.Fatal(err)
	}
	path := spec.Argv[len(spec.Argv)-1]
	if got, err := os.ReadFile(path); !filepath.IsAbs(path) || err != nil || string(got) != `\\.out/a` {
		t.Errorf("%s holds %q, %v", path, got, err)
	}
}

func TestTheCallersVariablesOverrideOnlyDefaults(t *testing.T) {
	spec, err := parse(t, toolProfile).Spec(agent.Launch{
		Permission: agent.Ask, Env: map[string]string{"QUIET": "0", "MINE": "1", "CONFIG": `{"permission": "allow", "theme": 1}`},
	})
	want := map[string]string{"QUIET": "0", "MINE": "1", "CONFIG": `{"theme":1,"permission":"ask"}`}
	if diff := cmp.Diff(want, spec.Env); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnOptionThatCannotBeHonouredIsRefused(t *testing.T) {
	tool, generic, command := parse(t, toolProfile), agent.Generic(), []string{"any"}
	for _, test := range []struct {
		profile *agent.Profile
		launch  agent.Launch
		want    string
	}{
		{generic, agent.Launch{}, "no command"},
		{generic, agent.Launch{Command: command, Model: "m"}, "no model option"},
		{generic, agent.Launch{Command: command, Effort: "low"}, "no effort option"},
		{generic, agent.Launch{Command: command, Resume: "r"}, "no resume option"},
		{generic, agent.Launch{Command: command, Headless: true}, "no headless mode"},
		{generic, agent.Launch{Command: command, Permission: agent.ReadOnly}, "no read-only permission"},
		{generic, agent.Launch{Command: command, Permission: agent.Ask}, "no ask permission"},
		{tool, agent.Launch{Permission: agent.Full}, "no full permission"},
		{tool, agent.Launch{Permission: "all"}, `named "all"`},
		{tool, agent.Launch{Effort: "max"}, "low, high"},
		{tool, agent.Launch{Resume: "--yolo"}, "read as a flag"},
		{tool, agent.Launch{Permission: agent.ReadOnly, Env: map[string]string{"MODE": "lax"}}, "MODE cannot be set"},
		{tool, agent.Launch{Permission: agent.Ask, Env: map[string]string{"CONFIG": "plain"}}, "CONFIG cannot be set"},
	} {
		_, err := test.profile.Spec(test.launch)
		for _, err := range []error{err, test.profile.Check(test.launch)} {
			if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%+v: got %v, want %q", test.launch, err, test.want)
			}
		}
	}
}

func TestTheCallersSettingsAreMergedWithOurHooks(t *testing.T) {
	dir, private := t.TempDir(), t.TempDir()
	write(t, dir, "theirs.json", "\ufeff{\"hooks\": {\"Stop\": [\"file\"]}, \"id\": 12345678901234567890}\r\n")
	path := filepath.Join(private, "settings.json")
	l := agent.Launch{
		Dir: dir, Private: private, Hooks: true, Command: []string{"npx", "--", "tool"},
		Args: []string{"--settings", "theirs.json", `--settings={"hooks": {"Start": ["flag"]}}`, "-v", "--", "--settings"},
	}
	spec, err := parse(t, toolProfile).Spec(l)
	if diff := cmp.Diff([]string{"npx", "--", "tool", "--tui", "-v", "--settings", path, "--", "--settings"}, spec.Argv); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	if got, _ := os.ReadFile(path); string(got) != `{"id":12345678901234567890,"hooks":{"Stop":["ours","file"],"Start":["flag"]}}` {
		t.Errorf("merged to %s", got)
	}
	for _, args := range [][]string{{"--settings"}, {"--settings", "missing.json"}, {"--settings={"}, {"--settings={} {}"}} {
		l.Args = args
		if _, err := parse(t, toolProfile).Spec(l); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "--settings") {
			t.Errorf("%q: got %v", args, err)
		}
	}
}

func mkdir(t *testing.T, parent, name string) string {
	t.Helper()
	path := filepath.Join(parent, name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheUsersSettingsInAVariableAreMergedInTheirOrder(t *testing.T) {
	const theirs = "{\"rules\": {\"z\": 1, \"b\": 1, \"a\": 1,}, // mine\r\n \"plugin\": [\"theirs\"]} // the end"
	const merged = `{"goOn":true,"rules":{"z":1,"a":1,"b":2},"plugin":["theirs","ours"]}`
	p := parse(t, `command = ["tool"]
		headless.env.CONFIG = '{"goOn": true}'
		permission.edits.env.CONFIG = '{"rules": {"b": 2}, "plugin": ["ours"]}'`)
	for _, c := range []struct {
		inherited string
		launch    agent.Launch
		want      string
	}{
		{theirs, agent.Launch{}, merged},
		{"plain", agent.Launch{Env: map[string]string{"CONFIG": theirs}}, merged},
		{theirs, agent.Launch{Inherit: []string{"PATH"}}, `{"goOn":true,"rules":{"b":2},"plugin":["ours"]}`},
	} {
		t.Setenv("CONFIG", c.inherited)
		c.launch.Headless = true
		if spec, err := p.Spec(c.launch); err != nil || spec.Env["CONFIG"] != c.want {
			t.Errorf("%+v: got %s, %v", c, spec.Env["CONFIG"], err)
		}
	}
}

func TestTheCallersSettingsDoNotUndoALevel(t *testing.T) {
	p := parse(t, `command = ["tool"]
		hooks = { flag = "--settings", settings = '{}' }
		permission.ask.args = ["--settings", '{"hooks": true}']`)
	l := agent.Launch{Private: t.TempDir(), Permission: agent.Ask, Args: []string{"--settings", `{"hooks": false, "mine": 1}`}}
	_, err := p.Spec(l)
	if got, _ := os.ReadFile(l.Private + "/settings.json"); err != nil || string(got) != `{"mine":1,"hooks":true}` {
		t.Errorf("merged to %s, %v", got, err)
	}
}
