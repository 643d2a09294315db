package live_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// awkwardName is a name for a directory. Gemini refuses every path that holds a double quote.
func (r *rig) awkwardName() string {
	const name = `R&D's "naïve" (v2), 日本 [x] {dir} $z`
	if r.agent == "gemini" {
		return strings.ReplaceAll(name, `"`, "`")
	}
	return name
}

// inertSettings holds, for each agent, the files of a project that run no code.
var inertSettings = map[string]map[string]string{
	"claude": {
		".claude/settings.json":         "\ufeff{\r\n  \"includeCoAuthoredBy\": false,\r\n  \"permissions\": {\"deny\": [\"Read(./secrets/**)\"]}\r\n}\r\n",
		".claude/agents/helper.md":      "---\nname: helper\ndescription: Helps.\ntools: Read, Grep\n---\nHelp.\n",
		".claude/skills/tidy/SKILL.md":  "---\nname: tidy\ndescription: Tidies.\nallowed-tools: Read\n---\nTidy up.\n",
		".claude/commands/summarise.md": "Summarise the change.\n",
	},
	"codex": {".codex/config.toml": "# Ours.\nmodel_reasoning_effort = \"low\"\napproval_policy = \"on-request\"\nsandbox_mode = \"workspace-write\"\n"},
	"gemini": {
		".gemini/settings.json":    "{\n  // Ours.\n  \"context\": {\"fileName\": \"AGENTS.md\"}\n}\n",
		".gemini/agents/helper.md": "---\nname: helper\ndescription: Helps.\n---\nHelp.\n",
		".env":                     "PORT=8080\n",
	},
	"opencode": {"opencode.json": `{"instructions": ["README.md"], "permission": {"webfetch": "deny"}}`},
}

// remembered matches the settings that an agent changes although no dialog or flag of ours asks it to,
// or whose dialog no flag spares. docs/trust.md lists them.
var remembered = map[string]*regexp.Regexp{
	"claude":   regexp.MustCompile(`^~/\.claude\.json: projects\..*\.hasTrustDialogAccepted$`),
	"codex":    regexp.MustCompile(`^~/\.codex/config\.toml: tui\.screen_reader_detection_done$`),
	"opencode": regexp.MustCompile(`opencode\.json: \$schema$|opencode/\.gitignore$`),
}

// Each place has an awkward name and inert settings, and is new to the agent.
func TestOrdinaryRepositoriesSealAndKeepTheirSettings(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		for _, place := range []string{"subfolder", "worktree"} {
			for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask, agent.Edits, agent.Full} {
				t.Run(place+"-"+string(level), func(t *testing.T) {
					var r *rig
					r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
						if level == agent.Ask {
							return mockmodel.Obey(d)
						}
						return mockmodel.ObeyAfter(mockmodel.Write(r.dir+"/by-tool", "text\n"))(d)
					})
					r.settleIn()
					projects := r.moveTo(place)
					before := r.settings(projects)

					task := r.task("Look around.")
					task.Permission = level
					r.sealed(r.start(task), r.obedient())
					r.delivered(task.Prompt)
					r.wantFiles(level == agent.Edits || level == agent.Full, "by-tool")
					r.must(os.RemoveAll(r.dir + "/by-tool"))
					r.wantSettings(before, r.settings(projects))
				})
			}
		}
	})
}

// settleIn makes the home that of someone who has used the agent before.
func (r *rig) settleIn() {
	r.skipDownloads()
	switch r.agent {
	case "claude":
		delete(r.env, "ANTHROPIC_API_KEY") // The token is enough, and needs no approval.
		r.write(r.home+"/.claude.json", `{"hasCompletedOnboarding": true}`)
		r.write(r.home+"/.claude/settings.json", `{"theme": "dark", "permissions": {"defaultMode": "acceptEdits"}}`)
	case "codex":
		// Codex would offer both a newer model and a newer version of itself.
		r.write(r.home+"/.codex/config.toml", "model = \"gpt-5.6-sol\"\n")
		r.write(r.home+"/.codex/version.json", `{"latest_version": "99.0.0", "last_checked_at": "2099-01-01T00:00:00Z"}`)
	case "gemini":
		r.geminiSettings(`"ui": {"hideTips": true}`)
	}
}

// moveTo gives the project an awkward name and inert settings, and puts the task in a
// subfolder or a linked worktree of it. It returns the directory that holds them all.
func (r *rig) moveTo(place string) (projects string) {
	projects = filepath.Join(filepath.Dir(r.dir), "projects")
	main := filepath.Join(projects, r.awkwardName())
	r.must(os.Mkdir(projects, 0o700))
	r.must(os.Rename(r.dir, main))
	r.dir = main
	for name, text := range inertSettings[r.agent] {
		r.write(filepath.Join(main, name), text)
		r.write(filepath.Join(main, "svc", r.awkwardName(), name), text)
		r.git("add", name, "svc")
	}
	r.git("commit", "-qm", "Add settings")
	if place == "worktree" {
		r.git("worktree", "add", "-q", "-b", "work", main+" work")
		r.dir = main + " work"
	} else {
		r.dir = filepath.Join(main, "svc", r.awkwardName())
	}
	return projects
}

// settings returns every file beneath projects, and the agents' settings files in the home. A
// file of JSON or TOML has an entry for each of its values, and any other one for all its text.
func (r *rig) settings(projects string) map[string]string {
	all := map[string]string{}
	add := func(path string) {
		data, err := os.ReadFile(path)
		if err != nil {
			return // It is a directory.
		}
		name := strings.Replace(path, r.home, "~", 1)
		var values map[string]any
		if json.Unmarshal(data, &values) != nil && (filepath.Ext(path) != ".toml" || toml.Unmarshal(data, &values) != nil) {
			all[name] = "text: " + string(data)
		}
		flatten(all, name+": ", values)
	}
	for _, pattern := range []string{
		".claude.json", ".claude/settings*", ".claude/keybindings.json", ".codex/*.toml", ".codex/hooks.json", ".codex/rules/*",
		".gemini/settings.json", ".gemini/trustedFolders.json", ".gemini/acknowledgments/*", ".gemini/policies/*", ".config/*/*", ".gitconfig",
	} {
		names, err := fs.Glob(os.DirFS(r.home), pattern)
		r.must(err)
		for _, name := range names {
			add(filepath.Join(r.home, name))
		}
	}
	r.must(filepath.WalkDir(projects, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		add(path)
		return err
	}))
	// Claude's file also holds counters and caches. Its choices are those about projects, servers and offers.
	choice := regexp.MustCompile(`(?i)mcp\w*servers|allowedTools|accepted|approved|nudge|warningShown|bypass`)
	maps.DeleteFunc(all, func(name, value string) bool {
		key := name[strings.LastIndexAny(name, ". ")+1:]
		return strings.HasPrefix(name, "~/.claude.json: ") && (!choice.MatchString(key) || value == "false" || value == "[]")
	})
	return all
}

func flatten(into map[string]string, prefix string, values map[string]any) {
	for key, value := range values {
		if inner, ok := value.(map[string]any); ok {
			flatten(into, prefix+key+".", inner)
		} else {
			into[prefix+key] = fmt.Sprint(value)
		}
	}
}

// wantSettings allows no difference but what the agent is known to remember.
func (r *rig) wantSettings(before, after map[string]string) {
	r.Helper()
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if known := remembered[r.agent]; before[name] != after[name] && (known == nil || !known.MatchString(name)) {
			r.Errorf("%s was %q, and is now %q", name, before[name], after[name])
		}
	}
}
