package agent_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/trust"
	"github.com/panekit/panekit/screen"
)

// A project is a directory with files, and a launch in it whose agent is not installed.
type project struct {
	*testing.T
	agent.Launch
	warnings []string
}

// newProject takes the names and the texts of files by turns.
func newProject(t *testing.T, files ...string) *project {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{T: t}
	p.Launch = agent.Launch{
		Command: []string{root + "/agent"}, Dir: mkdir(t, root, "project"), Private: mkdir(t, root, "private"), StateDir: root + "/state",
		Env: map[string]string{"HOME": root + "/home"}, Warn: func(message string) { p.warnings = append(p.warnings, message) },
	}
	p.add(files...)
	return p
}

func (p *project) add(files ...string) {
	for i := 0; i < len(files); i += 2 {
		write(p.T, mkdir(p.T, p.Dir, filepath.Dir(files[i])), filepath.Base(files[i]), files[i+1])
	}
}

// told returns all that a launch tells the agent: its arguments, variables and settings.
func (p *project) told(profile *agent.Profile) string {
	p.Helper()
	spec, err := profile.Spec(p.Launch)
	if err != nil {
		p.Fatal(err)
	}
	settings, _ := os.ReadFile(p.Private + "/settings.json") // Only some launches have any.
	text := strings.Join(spec.Argv, " ") + string(settings)
	for name, value := range spec.Env {
		text += " " + name + "=" + value
	}
	return strings.ReplaceAll(text, `": `, `":`)
}

func (p *project) grant(profile *agent.Profile) {
	store, err := trust.NewStore(p.StateDir)
	if err == nil {
		_, err = store.Grant(p.Context(), p.Dir, profile.StartupRules())
	}
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) wantError(profile *agent.Profile, want error, pattern string) {
	p.Helper()
	if _, err := profile.Spec(p.Launch); !errors.Is(err, want) || err != nil && !regexp.MustCompile(pattern).MatchString(err.Error()) {
		p.Errorf("%s: got %v, want %v that matches %q", profile.Name, err, want, pattern)
	}
}

func TestBuiltInProfilesBlockOnlyForFilesThatCanRunCode(t *testing.T) {
	const never, always, underEdits = "never", "always", "under edits"
	for _, c := range []struct{ agent, file, text, blocks string }{
		{"claude", ".claude/settings.json", `{"permissions": {"deny": ["Bash(rm:*)"], "allow": ["Read(./docs/**)"]}, "model": "opus"}`, never},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": ["Bash(npm test:*)"]}}`, underEdits},
		{"claude", ".claude/settings.json", `{"hooks": {"SessionStart": [{}]}}`, always},
		{"claude", ".claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "a"}}`, always},
		{"claude", ".claude/settings.json", `{"enabledPlugins": {"a@b": true}}`, always},
		{"claude", ".claude/settings.local.json", `{"statusLine": {"command": "a"}}`, always},
		{"claude", ".claude/skills/a/.claude-plugin/plugin.json", `{}`, always},
		{"claude", ".claude/skills/a/SKILL.md", "---\nname: a\nauthor: b\nallowed-tools:\n  - Read\n  - Grep\n---\n", never},
		{"claude", "svc/.claude/skills/a/SKILL.md", "---\nname: a\nhooks:\n  Stop: []\n---\n", always},
		{"claude", "svc/.claude/skills/a/SKILL.md", "---\nname: a\n---\n", never},
		{"claude", "svc/.claude/commands/a.md", "---\nhooks:\n  Stop: []\n---\n", never},
		{"claude", ".claude/commands/a/b.md", "---\nallowed-tools:\n  - Read\n  - Bash(git:*)\n---\n", underEdits},
		{"claude", ".claude/agents/a.md", "---\nname: a\nhooks:\n  Stop: []\n---\n", always},
		{"claude", ".claude/agents/a.md", "---\nname: a\ndescription: Examples:\n\n<example>\nContext: b\nuser: \"c\"\n<commentary>\nd\n</commentary>\n</example>\nmodel: opus\n---\n", never},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": ["Read(~/.zshrc)", "Edit(src/**/*.{ts,tsx})", "NotebookEdit"]}}`, never},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": ["Edit(~/.zshrc)"]}}`, underEdits},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": ["Read(a) Bash(b)"]}}`, underEdits},
		{"claude", ".claude/settings.json", `{"plansDirectory": "./plans", "disableAllHooks": true, "env": {"ANTHROPIC_MODEL": "opus[1m]"}}`, never},
		{"claude", ".claude/settings.json", `{"disableAllHooks": true, "hooks": {"Stop": [{}]}}`, always},
		{"codex", ".codex/config.toml", "analytics.enabled = false\nfeatures.web_search_request = true", never},
		{"codex", ".codex/config.toml", "agents.a.config_file = 'b.toml'", always},
		{"gemini", ".env/bin/activate", "deactivate () {", never},
		{"gemini", ".gemini/settings.json", `{"general": {"disableAutoUpdate": true}, "excludeTools": ["a"]}`, never},
		{"opencode", "opencode.json", `{"provider": {"a": {"options": {"timeout": 1}}}, "permission": {"grep": "allow"}}`, never},
		{"opencode", "opencode.json", `{"provider": {"a": {"npm": "b"}}}`, always},
		{"opencode", "opencode.json", `{"provider": {"a": {"models": {"b": {"provider": {"npm": "c"}}}}}}`, always},
		{"claude", ".mcp.json", `{"mcpServers": `, always},
		{"codex", ".codex/config.toml", "model = 'a'\nsandbox_mode = 'workspace-write'", never},
		{"codex", ".codex/config.toml", "notify = ['a']", always},
		{"codex", ".codex/config.toml", "mcp_servers.'a.b'.command = 'c'", always},
		{"codex", ".codex/config.toml", "mcp_servers.theirs.args = ['a']", always},
		{"codex", ".codex/hooks.json", `{"hooks": {"Stop": [{}]}}`, always},
		{"codex", ".codex/rules/a.rules", "", always},
		{"gemini", ".gemini/settings.json", `{"ui": {"theme": "a"}, "context": {"fileName": "b"}}`, never},
		{"gemini", ".gemini/settings.json", `{"tools": {"allowed": ["run_shell_command"]}}`, underEdits},
		{"gemini", ".gemini/settings.json", `{"mcpServers": {"a": {}}}`, always},
		{"gemini", ".gemini/agents/a.md", "---\nname: a\nmcp_servers:\n  b: {}\n---\n", always},
		{"gemini", ".env", "PORT=1\nDATABASE_URL=a", never},
		{"gemini", ".env", "NODE_OPTIONS=a", always},
		{"opencode", "opencode.jsonc", `{"model": "{env:MODEL}", "instructions": ["a.md"], "permission": {"bash": {"rm *": "deny"}}}`, never},
		{"opencode", "opencode.json", `{"permission": {"bash": {"git *": "allow"}}}`, underEdits},
		{"opencode", "opencode.json", `{"formatter": {"a": {"command": ["b"]}}}`, always},
		{"opencode", "opencode.json", `{"instructions": ["https://example.com/{env:KEY}"]}`, always},
		{"opencode", "opencode.json", `{/* *{env:UNSET}/ "plugin": ["a"] /* */}`, always},
		{"opencode", ".opencode/agents/a.md", "---\nmode: subagent\npermission:\n  edit: deny\n  bash:\n    \"*\": ask\n---\n", never},
		{"opencode", ".opencode/agents/a.md", "---\npermission:\n  bash: allow\n---\n", underEdits},
		{"opencode", ".opencode/package.json", `{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}`, never},
		{"opencode", ".opencode/plugins/a.ts", "", always},
	} {
		t.Run(c.agent+"/"+filepath.Base(c.file), func(t *testing.T) {
			profile, _ := agent.Builtin(c.agent)
			p := newProject(t, c.file, c.text)
			for _, p.Headless = range []bool{false, true} {
				for level, blocked := range map[agent.Permission]bool{agent.Ask: c.blocks == always, agent.Edits: c.blocks != never, agent.Full: false} {
					p.Permission = level
					p.wantError(profile, map[bool]error{true: agent.ErrBlocked}[blocked], regexp.QuoteMeta(c.file)+".*--trust.*paneworker trust --state-dir ")
				}
			}
			p.Permission, p.Trust = agent.Edits, true
			p.wantError(profile, nil, "")
			p.Trust = false
			p.grant(profile)
			p.wantError(profile, nil, "")
		})
	}
}

func TestAProjectsServersAreLeftOutUntilTheyAreTrusted(t *testing.T) {
	for _, c := range []struct {
		profile                      *agent.Profile
		file, text, omitted, allowed string
	}{
		{agent.Claude(), ".mcp.json", `{"mcpServers": {"my \"{dir}": {}}}`, `"disabledMcpjsonServers":["my \"\u007bdir}"]`, `"enabledMcpjsonServers":["my`},
		{agent.Codex(), ".codex/config.toml", "mcp_servers.mine.command = 'a'", "mine.enabled=false -c mcp_servers.mine.command=", `/project"={trust_level="trusted"}`},
		{agent.Codex(), ".codex/config.toml", "mcp_servers.mine.url = 'a'", "mine.enabled=false -c mcp_servers.mine.url=", ""},
		{agent.OpenCode(), "opencode.json", `{"mcp": {"mine": {}}}`, `"mine":{"enabled":false}`, ""},
	} {
		p := newProject(t, c.file, c.text)
		if told := p.told(c.profile); !strings.Contains(told, c.omitted) || len(p.warnings) != 1 || !strings.Contains(p.warnings[0], c.file) {
			t.Errorf("%s is told %s, with the warnings %q", c.profile.Name, told, p.warnings)
		}
		p.grant(c.profile)
		if told := p.told(c.profile); strings.Contains(told, c.omitted) || !strings.Contains(told, c.allowed) || len(p.warnings) != 1 {
			t.Errorf("once trusted, %s is told %s, with the warnings %q", c.profile.Name, told, p.warnings)
		}
	}
}

func TestAServerThatIsAlsoInAnUntrustedFileIsLeftOut(t *testing.T) {
	const server = `{"mcpServers": {"mine": {}}}`
	p := newProject(t, ".mcp.json", server, "../.mcp.json", server)
	p.Env["HOME"] = filepath.Dir(p.Dir)
	if told := p.told(agent.Claude()); strings.Contains(told, "enabledMcpjsonServers") || !strings.Contains(told, "disabledMcpjsonServers") {
		t.Errorf("it is told %s", told)
	}
}

func TestFlagsSpareTheDialogsWhoseAnswersWouldBeStored(t *testing.T) {
	p := newProject(t)
	p.Permission = agent.Full
	for profile, want := range map[*agent.Profile][]string{
		agent.Claude(): {`"skipDangerousModePermissionPrompt":true`, `"defaultMode":`},
		agent.Codex():  {"check_for_update_on_startup=false", "trust_level"},
		agent.Gemini(): {"GEMINI_CLI_TRUST_WORKSPACE=true"},
	} {
		for _, flag := range want {
			if told := p.told(profile); !strings.Contains(told, flag) {
				t.Errorf("no %s in %s", flag, told)
			}
		}
	}
}

func TestADialogForTheRootTheMainCheckoutOrAnAddedDirectoryIsAcceptedOnceThatPasses(t *testing.T) {
	profile := parse(t, "startup_files = ['hook']\nstartup.add_flags = ['--add']\nstartup.files.skills = {paths = ['skill'], below = ['skill'], added = true}")
	p := newProject(t, "main/.git/HEAD", "", "main/.git/worktrees/w/commondir", "../..\n", "work/.git", "gitdir: ../main/.git/worktrees/w\n",
		"work/sub/a", "", "lib/a", "", "docs/a", "", "other/a", "", "work/beside/skill", "")
	top, l := p.Dir, p.Launch
	l.Dir, l.Args = top+"/work/sub", []string{"--add", "../../lib", top + "/docs", "--model", top + "/other"}
	want := func(shown, reason string) {
		t.Helper()
		shown = strings.ReplaceAll(shown, "TOP", top)
		if d := profile.Decide(l, dialogOf(screen.KindTrust, shown)); d.Proceed != (reason == "") || !strings.Contains(d.Reason, reason) {
			t.Errorf("%s: got %+v, want the reason %q", shown, d, reason)
		}
	}
	for _, shown := range []string{"TOP/work/sub", "TOP/work", "TOP/main", "TOP/lib", "- TOP/lib - TOP/docs"} {
		want(shown, "")
	}
	for _, shown := range []string{"TOP", "TOP/other", "- TOP/lib - TOP/other", "work"} {
		want(shown, "the dialog is about")
	}
	p.add("main/hook", "")
	want("TOP/main", "not trusted: hook;")
	want("TOP/work", "")
	p.add("lib/skill", "")
	want("TOP/lib", "lib/skill; review them, then pass --trust")
	want("TOP/lib", "'"+top+"/lib'")
}

func TestTheShortFormsReplaceTheRulesOfTheProfileThatIsExtended(t *testing.T) {
	p := newProject(t, ".claude/settings.json", `{"hooks": 1}`, ".mcp.json", "{", "mine", "")
	p.wantError(parse(t, "extends = 'claude'\nstartup_files = ['mine']"), agent.ErrBlocked, `trusted: \.mcp\.json \(.*\), mine;`)
	p.wantError(parse(t, "extends = 'claude'\nstartup_files = []\nparent_files = []"), nil, "")
}

func TestAShortFormTakesNoGuardFromAnotherList(t *testing.T) {
	// Each file is under the list that held it when the built-in profiles had only the lists.
	for name, lists := range map[string]map[string][]string{
		"claude": {
			"startup_files": {".claude/settings.json", ".claude/skills/a/.claude-plugin/plugin.json"},
			"repo_files":    {".claude/settings.local.json"},
			"parent_files":  {".mcp.json"},
			"none":          {".claude/skills/a/SKILL.md", "svc/.claude/skills/a/SKILL.md"},
		},
		"codex": {"startup_files": {".codex/config.toml", ".codex/hooks.json", ".codex/rules/a.rules"}, "none": {".codex/agents/a.toml"}},
		"gemini": {
			"startup_files": {".gemini/settings.json", ".gemini/policies/a", ".gemini/extensions/a"},
			"parent_files":  {".gemini/.env", ".env"},
			"none":          {".gemini/sandbox.bashrc", ".gemini/agents/a.md"},
		},
		"opencode": {
			"repo_files": {
				"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/plugins/a.ts", ".opencode/tools/a.js",
			},
			"parent_files": {"tui.json", "tui.jsonc", ".opencode/tui.json", ".opencode/tui.jsonc"},
			"none":         {".opencode/package.json"},
		},
	} {
		for _, given := range []string{"startup_files", "repo_files", "parent_files"} {
			profile := parse(t, "extends = '"+name+"'\n"+given+" = ['mine']")
			for list, files := range lists {
				for _, file := range files {
					newProject(t, file, "---\n{").wantError(profile, map[bool]error{true: agent.ErrBlocked}[list != given], regexp.QuoteMeta(file))
				}
			}
		}
	}
}

func TestAPathThatAShortFormRepeatsKeepsItsReach(t *testing.T) {
	p := newProject(t, ".claude/settings.json", `{"hooks": 1}`)
	p.Dir = mkdir(t, p.Dir, "sub")
	p.wantError(parse(t, "extends = 'claude'\nstartup_files = ['.claude/settings.json', 'mine']"), agent.ErrBlocked, `settings\.json \(hooks\)`)
}

func TestTrustingForOneAgentKeepsTheRecordsOfOthers(t *testing.T) {
	const settings, first, second = ".claude/settings.json", `{"hooks": 1}`, `{"hooks": 2}`
	claude, codex, mine := agent.Claude(), agent.Codex(), parse(t, "startup_files = ['mine', '.claude/settings.json']")
	p := newProject(t, settings, first, ".codex/rules/a.rules", "", "mine", "")
	for _, profile := range []*agent.Profile{claude, codex, mine} {
		p.grant(profile)
	}
	p.wantError(claude, nil, "")
	p.wantError(codex, nil, "")
	p.wantError(mine, nil, "")

	// Another agent's changed file is not recorded in passing, and a shared one is trusted only as it was last recorded.
	p.add(settings, second, ".codex/rules/a.rules", "changed")
	p.grant(mine)
	p.wantError(claude, nil, "")
	p.wantError(codex, agent.ErrBlocked, "changed since")
	p.add(settings, first)
	p.wantError(mine, agent.ErrBlocked, "changed since")

	p.add(settings, second)
	p.grant(parse(t, "startup_files = []"))
	p.wantError(claude, nil, "")
	p.wantError(mine, agent.ErrBlocked, "trusted: mine;")
}

func TestTheMessageAdvisesIgnoringAFileThatAHookWrites(t *testing.T) {
	p := newProject(t, ".claude/settings.json", `{"hooks": 1}`)
	p.grant(agent.Claude())
	p.add(".claude/data/session.json", "")
	p.wantError(agent.Claude(), agent.ErrBlocked, `session\.json changed since it was trusted.*have git ignore it`)
}

func TestAStoredProfileKeepsItsStartupRules(t *testing.T) {
	var stored agent.Profile
	data, err := json.Marshal(agent.OpenCode())
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
		t.Fatal(err)
	}
	newProject(t, "opencode.json", `{"model": "{env:a b}"}`).wantError(&stored, agent.ErrBlocked, `opencode\.json \(line 1\)`)
}

func TestAMessageHoldsNoValueAndNoControlCharacterOfTheProjects(t *testing.T) {
	p := newProject(t, ".claude/settings.json", `{"apiKeyHelper": "hunter2", "\u001b[2J": 1}`)
	if _, err := agent.Claude().Spec(p.Launch); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), `("\x1b[2J", apiKeyHelper)`) {
		t.Errorf("got %v", err)
	}
}

func TestADirectoryInWhichTheAgentCannotWriteIsRefused(t *testing.T) {
	p := newProject(t)
	p.Dir = mkdir(t, p.Dir, `say "hi"`)
	p.wantError(agent.Gemini(), backend.ErrInvalid, "as that path holds `\"`")
	p.wantError(agent.Claude(), nil, "")
	p.Headless = true
	if p.wantError(agent.Gemini(), nil, ""); len(p.warnings) != 1 {
		t.Errorf("warnings = %q", p.warnings)
	}
}

func TestADirectoryThatTheAgentWouldTakeForAnotherIsRefused(t *testing.T) {
	p := newProject(t)
	p.Dir = mkdir(t, p.Dir, "100% sure")
	p.wantError(agent.OpenCode(), nil, "")
	p.Dir = mkdir(t, p.Dir, "a%20b")
	for _, p.Headless = range []bool{false, true} {
		p.wantError(agent.Gemini(), backend.ErrInvalid, "another directory.*`%20`")
		p.wantError(agent.OpenCode(), backend.ErrInvalid, "another directory.*`%20`")
	}
}

func TestStartupRulesThatWouldGuardNothingAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"startup.files.a = {paths = ['../b']}":                               "startup.files.a.paths",
		"startup.files.a = {paths = ['b'], reach = 'far'}":                   "startup.files.a.reach",
		"startup.files.a = {paths = ['b'], inert = ['c']}":                   "format is missing",
		"startup.files.a = {paths = ['b'], format = 'env', inert = ['c=(']}": "startup.files.a.inert",
		"startup.files.a = {path = ['b']}":                                   "path",
		"versions.tested = ['v1']":                                           "versions",
	} {
		if _, err := agent.ParseProfile("mine.toml", []byte(text)); !errors.Is(err, agent.ErrProfile) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func BenchmarkSpecInAProjectWithSkills(b *testing.B) {
	l, profile := agent.Launch{Dir: b.TempDir(), Private: b.TempDir()}, agent.Claude()
	for i := range 50 {
		dir := filepath.Join(l.Dir, ".claude/skills", strings.Repeat("a", i+1))
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/SKILL.md", []byte("---\nname: a\n---\n"), 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if _, err := profile.Spec(l); err != nil {
			b.Fatal(err)
		}
	}
}
