package agent_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

var builtinNames = []string{"claude", "codex", "gemini", "opencode", "generic"}

var byPattern = cmp.Comparer(func(a, b *regexp.Regexp) bool { return a == b || a != nil && b != nil && a.String() == b.String() })

func parse(t testing.TB, text string) *agent.Profile {
	t.Helper()
	p, err := agent.ParseProfile("dir/mine.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnExtensionChangesOnlyTheKeysThatItGives(t *testing.T) {
	for text, change := range map[string]func(*agent.Profile){
		``:                            func(*agent.Profile) {},
		`command = ["npx", "claude"]`: func(p *agent.Profile) { p.Command = []string{"npx", "claude"} },
		`effort.values = ["low"]`:     func(p *agent.Profile) { p.Effort.Values = []string{"low"} },
		`interactive.env.MINE = "1"`:  func(p *agent.Profile) { p.Interactive.Env["MINE"] = "1" },
		`timing.settle = "1s"`:        func(p *agent.Profile) { p.Timing.Settle = time.Second },
		`hooks.flag = "-s"`:           func(p *agent.Profile) { p.Hooks.Flag = "-s" },
		`permission.full.args = []`:   func(p *agent.Profile) { p.Permission[agent.Full].Args = []string{} },
		`permission.edits.env.MINE = "1"`: func(p *agent.Profile) {
			p.Permission[agent.Edits].Env = map[string]string{"MINE": "1"}
		},
		`permission.read-only.env.MINE = "1"`: func(p *agent.Profile) { p.Permission[agent.ReadOnly].Env["MINE"] = "1" },
		`screen.input.footer_rows = 2`:        func(p *agent.Profile) { p.Rules.Input.FooterRows = 2 },
	} {
		want := agent.Claude()
		want.Name = "mine"
		change(want)
		if diff := cmp.Diff(want, parse(t, "extends = 'Claude'\n"+text), byPattern); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestAProfileSavedOnWindowsIsTheSame(t *testing.T) {
	for _, name := range builtinNames {
		data, err := os.ReadFile("profiles/" + name + ".toml")
		if err != nil {
			t.Fatal(err)
		}
		saved := "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")
		if diff := cmp.Diff(parse(t, string(data)), parse(t, saved), byPattern); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestABadProfileNamesItsFileAndThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"name = 'a'\ncommand = ":                        "line 2",
		"name = 'a'\ncommand = 'claude'":                "line 2",
		"comand = []":                                   "comand",
		"[model]\narg = []":                             "model.arg",
		"[permission.ask]\narg = []":                    "permission.ask.arg",
		"[permission.all]\nargs = []":                   "permission.all",
		"permission = 'ask'":                            "permission must be a table",
		"[permission.ask]\nenv = ['A=1']":               "permission.ask.env must be a table",
		"[interactive]\nfiles = 'a'":                    "interactive.files must be a table",
		"[interactive]\nenv.A = 1":                      "line 2",
		"extends = 'cloud'":                             `extends: bad profile: no built-in profile is named "cloud"`,
		"version = 2":                                   "version 2",
		"interrupt = ['Esc']":                           "interrupt",
		"startup_files = ['[']":                         "startup_files",
		"repo_files = ['/a']":                           "repo_files",
		"parent_files = ['../a']":                       "parent_files",
		"permission.ask.conflicts.'[' = ''":             "conflicts",
		"permission.ask.conflicts.a = '('":              "conflicts",
		"permission.ask.conflicts = ['a']":              "conflicts",
		"startup_files = ['./.mcp.json']":               "startup_files",
		"hooks.settings = '{}'":                         "hooks.flag",
		"hooks = {flag='-s', settings='1'}":             "hooks.settings",
		"timing.settle = 80":                            "timing",
		"timing.settle = '-1s'":                         "timing",
		"screen.rule = 'a'":                             "screen.rule must be a table",
		"[[screen.rule]]\nstate = 'ready'":              "screen.rule",
		"[screen.rule.a]\nstate = 'ready'\ntitle = '('": "line 3",
		"[screen.rule.a]\nstate = 'blocked'\ntitle = 'a'\nkeys = ['Entre']": "screen.rule.a.keys",
		"#" + strings.Repeat("x", 1<<20):                                    "limit",
	} {
		_, err := agent.ParseProfile("mine.toml", []byte(text))
		if !errors.Is(err, agent.ErrProfile) || !strings.Contains(err.Error(), "mine.toml") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseProfile(f *testing.F) {
	f.Add(bt.ProfileFile())
	f.Add([]byte("extends = 'gemini'\n[permission.ask.headless]\nenv.A = '{dir|json}'\n"))
	f.Add([]byte("command = ['a']\n[screen.input]\nprompt = '$'\nsided = true\n[screen.dialog]\nbuttons = '(.*)'\n"))
	screens := []*screen.Snapshot{
		screen.FromText("● Done\n────────────\n❯ draft\n────────────\n  footer"),
		screen.FromText("────────────\n Trust /w?\n ❯ 1. No\n   2. Yes\n Enter to confirm"),
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := agent.ParseProfile("fuzz.toml", data)
		if err != nil {
			if !errors.Is(err, agent.ErrProfile) || !strings.Contains(err.Error(), "fuzz.toml") {
				t.Fatal(err)
			}
			return
		}
		l := agent.Launch{Dir: t.TempDir(), Private: t.TempDir(), Permission: agent.Ask, Hooks: true}
		if _, err := p.Spec(l); err == nil && p.Check(l) != nil {
			t.Error("Check refuses what Spec takes")
		}
		for _, snap := range screens {
			if v := p.Rules.Classify(snap); p.Decide(l, v).Proceed && v.State != screen.Blocked {
				t.Errorf("keys for %+v", v)
			}
		}
	})
}

func TestGenericTellsAWorkingMarkFromAListOfKeys(t *testing.T) {
	for footer, want := range map[string]screen.State{
		"esc to interrupt": screen.Working, "enter send · esc interrupt": screen.Unknown, "? for help": screen.Unknown,
	} {
		snap := screen.FromText("It said: esc to interrupt\n────────────\n>\n────────────\n" + footer)
		if got := agent.Generic().Rules.Classify(snap).State; got != want {
			t.Errorf("%q gave %s, want %s", footer, got, want)
		}
	}
}
