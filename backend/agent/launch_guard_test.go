package agent_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

// nestedLaunch is in a folder of a repository under the home directory, with one more file.
func nestedLaunch(t *testing.T, file, text string) agent.Launch {
	t.Helper()
	root := t.TempDir()
	for _, name := range []string{"h[o]me/work/repo/.git/HEAD", file} {
		write(t, mkdir(t, root, filepath.Dir(name)), filepath.Base(name), text)
	}
	return agent.Launch{
		Dir: mkdir(t, root, "h[o]me/work/repo/part/task"), Private: t.TempDir(), StateDir: t.TempDir(),
		Env: map[string]string{"HOME": root + "/h[o]me", "TOOL_HOME": ""},
	}
}

func TestStartupFilesAreSoughtAsFarUpAsTheAgentLooks(t *testing.T) {
	p := parse(t, `command = ["tool"]
		interactive.trusts = true
		startup_files = ["here"]
		repo_files = ["in-repo"]
		parent_files = ["anywhere"]`)
	for file, named := range map[string]string{
		"h[o]me/work/repo/part/task/here":     ": here;",
		"h[o]me/work/repo/part/task/anywhere": ": anywhere;",
		"h[o]me/work/repo/part/here":          "",
		"h[o]me/work/repo/in-repo":            ": ../../in-repo;",
		"h[o]me/work/in-repo":                 "",
		"h[o]me/work/anywhere":                ": ../../../anywhere;",
		"h[o]me/anywhere":                     "",
		"anywhere":                            ": ../../../../../anywhere;",
	} {
		l := nestedLaunch(t, file, "")
		mkdir(t, l.Dir, ".git") // no repository, so it hides nothing
		if _, err := p.Spec(l); named == "" && err != nil || named != "" && (!errors.Is(err, agent.ErrBlocked) || !strings.Contains(err.Error(), named)) {
			t.Errorf("with %s: %v, want it to name %q", file, err, named)
		}
	}
}

func TestAFileThatWouldOverrideALevelIsRefused(t *testing.T) {
	p := parse(t, `command = ["tool"]
		permission.edits.args = []
		permission.ask.conflicts = {"${TOOL_HOME:-$HOME/.tool}/*.rules" = '', ".tool/config" = 'allow\s+all'}`)
	for _, c := range []struct {
		file, text, toolHome string
		refused              bool
	}{
		{"h[o]me/.tool/a.rules", "", "", true},
		{"h[o]me/.tool/a.rules", "", "/other", false},
		{"h[o]me/other/a.rules", "", "/other", true},
		{"h[o]me/work/repo/.tool/config", "a\nallow  all\n", "", true},
		{"h[o]me/work/repo/.tool/config", "allow some", "", false},
	} {
		l := nestedLaunch(t, c.file, c.text)
		if _, err := p.Spec(l); err != nil {
			t.Errorf("%+v under edits: %v", c, err)
		}
		if c.toolHome != "" {
			l.Env["TOOL_HOME"] = l.Env["HOME"] + c.toolHome
		}
		l.Permission, l.Trust = agent.Ask, true
		if _, err := p.Spec(l); !c.refused && err != nil || c.refused && (!errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), c.file)) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAPathThatTheAgentWouldSplitIsRefused(t *testing.T) {
	for _, level := range []agent.Permission{agent.ReadOnly, agent.Ask} {
		l := agent.Launch{Dir: t.TempDir(), Private: mkdir(t, t.TempDir(), "a,b"), Permission: level}
		if _, err := agent.Gemini().Spec(l); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "a,b") {
			t.Errorf("%s: %v", level, err)
		}
	}
}

func TestAPathFromWhichTheAgentWouldLoadNoPluginIsRefused(t *testing.T) {
	l := readOnlyLaunch(t)
	l.Private = mkdir(t, t.TempDir(), "why?")
	if _, err := agent.OpenCode().Spec(l); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), "why?") {
		t.Error(err)
	}
}
