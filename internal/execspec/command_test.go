package execspec_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/screen"
)

const marker = "0123456789abcdef"

func resolve(t *testing.T, spec backend.Spec) execspec.Command {
	t.Helper()
	spec.Name = "job"
	if spec.Argv == nil {
		spec.Argv = []string{"sh"}
	}
	cmd, err := execspec.Resolve(spec)
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

// inWorkshop moves to a directory that holds bin/tool, bin/sub, a link to that, and a plain file.
func inWorkshop(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(dir)
	err = errors.Join(err, os.MkdirAll("bin/sub", 0o700), os.Symlink("bin/sub", "link"),
		os.WriteFile("bin/tool", []byte("#!/bin/sh\n"), 0o700), os.WriteFile("plain", nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBadSpecIsRefusedWithItsCause(t *testing.T) {
	inWorkshop(t)
	const secret = "hunter2hunter2"
	type spec = backend.Spec
	variable := func(name, value string) func(*spec) {
		return func(s *spec) { s.Env = map[string]string{name: value} }
	}
	for _, tc := range []struct {
		spoil func(*spec)
		says  string
		cause error
	}{
		{func(s *spec) { s.Name = "" }, "name is empty", nil},
		{func(s *spec) { s.Name = strings.Repeat("n", 257) }, "limit is 256", nil},
		{func(s *spec) { s.Name = "\xff" }, "name is not UTF-8", nil},
		{func(s *spec) { s.Label = "a\x00" }, "label holds a NUL", nil},
		{func(s *spec) { s.Placement = 7 }, "placement 7", nil},
		{func(s *spec) { s.Argv = nil }, "no program", nil},
		{func(s *spec) { s.Argv = []string{"sh", secret + "\x00"} }, "argument 1 holds a NUL", nil},
		{func(s *spec) { s.Argv = []string{"sh", strings.Repeat("x", 128<<10)} }, "in a file", nil},
		{func(s *spec) { s.Argv = []string{"no-such-program"} }, "no-such-program", exec.ErrNotFound},
		{func(s *spec) { s.Argv = []string{"./absent"} }, "./absent", fs.ErrNotExist},
		{func(s *spec) { s.Argv = []string{"./absent"} }, "./absent", exec.ErrNotFound},
		{func(s *spec) { s.Argv = []string{"./plain"} }, "plain", fs.ErrPermission},
		{func(s *spec) { s.Argv = []string{"./bin"} }, "is a directory", nil},
		{func(s *spec) { s.Argv, s.Env = []string{"tool"}, map[string]string{"PATH": "bin:.:"} }, "tool", exec.ErrNotFound},
		{func(s *spec) { s.Dir = "absent" }, "absent", fs.ErrNotExist},
		{func(s *spec) { s.Dir = "absent/.." }, "absent", fs.ErrNotExist},
		{func(s *spec) { s.Dir = "bin/tool" }, "not a directory", nil},
		{func(s *spec) { s.Size = screen.Size{Cols: 80} }, "80x0", screen.ErrInvalidSize},
		{func(s *spec) { s.Marker = "short" }, "marker", nil},
		{func(s *spec) { s.Marker = marker + "-" + marker }, "marker", nil},
		{func(s *spec) { s.Inherit = []string{"A=" + secret} }, `"A"`, nil},
		{variable("A.B", secret), "A.B", nil},
		{variable("1A", secret), "1A", nil},
		{variable("", secret), "variable name", nil},
		{variable("IFS", secret), "IFS", nil},
		{variable("UID", secret), "UID", nil},
		{variable("A", secret+"\x00"), "variable A holds a NUL", nil},
		{variable(execspec.MarkerVar, marker), "reserved", nil},
	} {
		s := spec{Name: "job", Argv: []string{"sh"}}
		tc.spoil(&s)
		_, err := execspec.Resolve(s)
		switch {
		case !errors.Is(err, backend.ErrInvalid) || tc.cause != nil && !errors.Is(err, tc.cause):
			t.Errorf("%s: got %v, want ErrInvalid and %v", tc.says, err, tc.cause)
		case !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), secret):
			t.Errorf("got %q, want it to say %q and to quote no value", err, tc.says)
		}
	}
}

func TestDefaultsAreFilledIn(t *testing.T) {
	dir := inWorkshop(t)
	cmd := resolve(t, backend.Spec{})
	if cmd.Dir != dir || cmd.Size != (screen.Size{Cols: 120, Rows: 40}) || execspec.CheckMarker(cmd.Marker) != nil {
		t.Errorf("got directory %q, size %v and marker %q", cmd.Dir, cmd.Size, cmd.Marker)
	}
	if cmd.Marker == resolve(t, backend.Spec{}).Marker {
		t.Error("two panes have one marker")
	}
}

func TestProgramIsFoundInThePanesPathOrFromOurDirectory(t *testing.T) {
	dir := inWorkshop(t)
	for _, spec := range []backend.Spec{
		{Argv: []string{"tool"}, Env: map[string]string{"PATH": "/absent:" + dir + "/bin/"}},
		{Argv: []string{"bin/tool"}, Dir: "/"},
		{Argv: []string{"link/../tool"}},
	} {
		if cmd := resolve(t, spec); cmd.Path != dir+"/bin/tool" || !slices.Equal(cmd.Argv, spec.Argv) {
			t.Errorf("%q became %q, run as %q", spec.Argv, cmd.Path, cmd.Argv)
		}
	}
	if got := resolve(t, backend.Spec{Dir: "link/.."}).Dir; got != dir+"/bin" {
		t.Errorf("link/.. is %q, want the directory that cd -P would enter", got)
	}
}

func TestMarkersAreScrubbedAndLoginsKept(t *testing.T) {
	scrubbed := strings.Fields(`CLAUDECODE CLAUDE_CODE_ENTRYPOINT CODEX_THREAD_ID GEMINI_CLI OPENCODE TMUX TMUX_PANE HERDR_ENV
		HERDR_PANE_ID PANEKIT_PANE PANEKIT_REPORT PANEKIT_REPORT_END PANEKIT_STATUS_DIR PANEKIT_RUN_DIR TERM COLUMNS LINES PWD a.b`)
	kept := strings.Fields(`CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK CLAUDE_CONFIG_DIR CODEX_HOME CODEX_API_KEY GEMINI_API_KEY
		GEMINI_CLI_HOME OPENCODE_CONFIG TMUX_TMPDIR HERDR_CONFIG_PATH PANEKIT_STATE_DIR PANEKIT_RUNTIME_DIR TERMINFO`)
	for _, name := range slices.Concat(scrubbed, kept) {
		t.Setenv(name, "outer")
	}
	env := resolve(t, backend.Spec{}).Env
	for _, name := range slices.Concat(scrubbed, kept) {
		if got, want := slices.Contains(env, name+"=outer"), slices.Contains(kept, name); got != want {
			t.Errorf("%s inherited: %v, want %v", name, got, want)
		}
	}
}

func TestLaterLayersOfTheEnvironmentWin(t *testing.T) {
	for _, name := range []string{"LISTED", "UNLISTED", "BOTH", "TMUX"} {
		t.Setenv(name, "ours")
	}
	cmd := resolve(t, backend.Spec{
		Dir: "/", Marker: marker,
		Inherit: []string{"LISTED", "BOTH", "TMUX", "NOT_SET"},
		Env:     map[string]string{"BOTH": "set", "TERM": "set", "CLAUDECODE": ""},
	}).WithDefaults("TERM=default", "TER=default")
	want := []string{"BOTH=set", "CLAUDECODE=", "LISTED=ours", "PANEKIT_PANE=" + marker, "PWD=/", "TERM=set", "TER=default"}
	if diff := cmp.Diff(want, cmd.Env); diff != "" {
		t.Error(diff)
	}
}

func TestLimitTagStaysTheSameAndIsNoOrdinaryLimit(t *testing.T) {
	if got := execspec.LimitTagOf("0123456789abcdef"); got != 6890315092512111224 || !got.Valid() {
		t.Errorf("got %d", got)
	}
	for _, limit := range []execspec.LimitTag{0, 1024, 1<<32 - 1, 1<<64 - 1} {
		if limit.Valid() {
			t.Errorf("%d passes for a brand", limit)
		}
	}
}

func TestOnlyScriptsThatExecWouldRefuseAreRefused(t *testing.T) {
	for text, runs := range map[string]bool{
		"#!/bin/sh": true, "#! /bin/sh\t-e\n": true, "\x7fELF\n\x00": true,
		"": false, "echo\n": false, "#!\n": false, "#!/absent\n": false, "#!/bin/sh\r\n": false, "\ufeff#!/bin/sh\n": false,
	} {
		path := filepath.Join(t.TempDir(), "program")
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
		if _, err := execspec.Resolve(backend.Spec{Name: "job", Argv: []string{path}}); (err == nil) != runs || !runs && !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
