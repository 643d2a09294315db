package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
)

func TestAFileThatReplacesPartOfALevelExtendsTheFirstReleasesLevels(t *testing.T) {
	for text, wantFirst := range map[string]bool{
		"extends = 'codex'\npermission.read-only.args = ['--sandbox', 'read-only']": true,
		"extends = 'Codex'\npermission.ask.headless.args = []":                      true,
		"extends = 'gemini'\npermission.ask.files.'policy.toml' = ''":               true,
		"extends = 'claude'\npermission.read-only.env.PANEKIT_READERS = 'x'":        true,
		"extends = 'opencode'\npermission.read-only.env.OPENCODE_PERMISSION = '{}'": true,
		"extends = 'claude'\npermission.read-only.env.MINE = '1'":                   false,
		"extends = 'claude'\npermission.edits.args = []":                            false,
		"extends = 'claude'\n[restricted]\n[permission.read-only]\nargs = []":       false,
	} {
		p := parse(t, text)
		if isFirst := p.Restricted == nil; isFirst != wantFirst || len(p.Permission) != 4 {
			t.Errorf("%s: first release's levels: %t, %d levels", text, isFirst, len(p.Permission))
		}
	}
}

// An empty expression would match every command.
func TestReplacedArgumentsStillFindTheVariablesThatTheyName(t *testing.T) {
	p := parse(t, "extends = 'claude'\npermission.read-only.args = ['--permission-mode', 'dontAsk']")
	spec, err := p.Spec(agent.Launch{Dir: t.TempDir(), Private: t.TempDir(), StateDir: t.TempDir(), Permission: agent.ReadOnly})
	if err != nil || !strings.Contains(spec.Env["PANEKIT_READERS"], "git (status") || spec.Env["PANEKIT_WRITABLE"] == "" {
		t.Errorf("%v, %q", err, spec.Env)
	}
}

func TestAProjectsAllowRulesNeedTrustUnderTheFirstReleasesLevels(t *testing.T) {
	for name, file := range map[string]struct{ path, text string }{
		"claude":   {".claude/settings.json", `{"permissions":{"allow":["Bash"]}}`},
		"opencode": {"opencode.json", `{"permission":{"edit*":"ask","edit":"allow"}}`},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, file.path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file.text), 0o600)); err != nil {
			t.Fatal(err)
		}
		for more, want := range map[string]error{"": nil, "permission.read-only.args = []": agent.ErrBlocked} {
			p := parse(t, "extends = '"+name+"'\n"+more)
			_, err := p.Spec(agent.Launch{Dir: dir, Private: t.TempDir(), StateDir: t.TempDir(), Permission: agent.ReadOnly})
			if !errors.Is(err, want) {
				t.Errorf("%s with %q: got %v, want %v", name, more, err, want)
			}
		}
	}
}
