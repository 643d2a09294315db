package agent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
)

// install makes the agent a script, which first notes that it has been started.
func (p *project) install(script string) {
	if err := statefile.WriteScript(p.Command[0], []byte("#!/bin/sh\necho \"$PWD $*\" >>\"$0.log\"\n"+script+"\n")); err != nil {
		p.Fatal(err)
	}
}

func (p *project) wantStarts(want string) {
	p.Helper()
	if log, _ := os.ReadFile(p.Command[0] + ".log"); string(log) != want {
		p.Errorf("the agent's starts are %q, want %q", log, want)
	}
}

func TestALevelIsPromisedOnlyOnATestedMajorVersion(t *testing.T) {
	for _, c := range []struct {
		profile                  *agent.Profile
		script, refusal, warning string
	}{
		{agent.Claude(), "echo 'Now using node v22.1.0'; echo '2.9.1 (Claude Code)'", "", ""},
		{agent.Claude(), "echo '3.0.0 (Claude Code)'", "claude is version 3.0.0, and its profile was tested on 2", ""},
		{agent.Codex(), "echo codex-cli 0.300.0-alpha.1", "", ""},
		{agent.Codex(), "echo codex-cli 1.0.0", "version 1.0.0", ""},
		{agent.Codex(), "echo unknown", "", "printed no version number"},
		{agent.Gemini(), "echo node 22.1.0; exit 1", "", "exit status 1"},
		{agent.OpenCode(), "echo 1.20.0", "", ""},
		{agent.OpenCode(), "echo opencode v2.2.5", "version 2.2.5", ""},
		{agent.OpenCode(), "exit 1", "cannot be read.*version 2 is known", ""},
	} {
		p := newProject(t)
		p.install(c.script)
		p.wantError(c.profile, nil, "")
		p.wantStarts("") // The default level promises nothing.
		for _, p.Permission = range []agent.Permission{agent.ReadOnly, agent.Ask} {
			p.warnings = nil
			p.wantError(c.profile, map[bool]error{true: backend.ErrInvalid}[c.refusal != ""], c.refusal)
			if got := strings.Join(p.warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("%s: warnings = %q, want %q", c.script, got, c.warning)
			}
		}
		p.wantStarts("/ --version\n")
	}
}

func TestAnAgentIsAskedItsVersionOnceUntilItChanges(t *testing.T) {
	p := newProject(t)
	p.install("echo 1.19.5")
	var batch sync.WaitGroup
	for range 5 {
		batch.Go(func() {
			if version, err := agent.OpenCode().InstalledVersion(t.Context(), p.Launch); err != nil || version != "1.19.5" {
				t.Errorf("version = %q, %v", version, err)
			}
		})
	}
	batch.Wait()
	p.Permission = agent.ReadOnly
	p.wantError(agent.OpenCode(), nil, "")
	p.wantStarts("/ --version\n")
	p.install("echo 2.19.5")
	p.wantError(agent.OpenCode(), backend.ErrInvalid, "2.19.5")
}

func TestAnOldAnswerIsNotReliedOn(t *testing.T) {
	p := newProject(t)
	p.install(`cat "$0.version"`) // It is a wrapper, and stays the same.
	p.Permission = agent.ReadOnly
	write(t, filepath.Dir(p.Command[0]), "agent.version", "1.19.5")
	p.wantError(agent.OpenCode(), nil, "")
	write(t, filepath.Dir(p.Command[0]), "agent.version", "2.2.5")
	answers, _ := filepath.Glob(p.StateDir + "/versions/*.json")
	answer, err := os.ReadFile(answers[0])
	if err != nil {
		t.Fatal(err)
	}
	write(t, "", answers[0], regexp.MustCompile(`"\d{4}-`).ReplaceAllString(string(answer), `"2001-`))
	p.wantError(agent.OpenCode(), backend.ErrInvalid, "2.2.5")
}

func TestAnAgentThatDoesNotAnswerIsEndedWithTheContext(t *testing.T) {
	p := newProject(t)
	p.install("sleep 600")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := agent.Claude().InstalledVersion(ctx, p.Launch); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestTheAgentsOwnPackageSparesAskingIt(t *testing.T) {
	for name, want := range map[string]string{"@opencode/cli": "2.2.5", "a-wrapper": "1.0.0"} {
		p := newProject(t, "package/package.json", `{"name": "`+name+`", "version": "2.2.5"}`)
		p.Command[0] = filepath.Join(mkdir(t, p.Dir, "package/bin"), "main")
		p.install("echo 1.0.0")
		p.Env["PATH"], p.Command = mkdir(t, p.Dir, "bin"), nil
		if err := os.Symlink("../package/bin/main", p.Dir+"/bin/opencode"); err != nil {
			t.Fatal(err)
		}
		if version, err := agent.OpenCode().InstalledVersion(t.Context(), p.Launch); err != nil || version != want {
			t.Errorf("in %s: version = %q, %v, want %s", name, version, err, want)
		}
	}
}

func TestAnUntestedVersionIsNotReliedOnToLeaveAServerOut(t *testing.T) {
	p := newProject(t, "opencode.json", `{"mcp": {"mine": {}}}`)
	p.install("echo opencode v2.2.5")
	p.wantError(agent.OpenCode(), agent.ErrBlocked, `opencode\.json.*cannot be left out.*2\.2\.5`)
}
