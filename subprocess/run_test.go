package subprocess_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/subprocess"
)

type (
	job    = subprocess.Job
	result = subprocess.Result
)

func run(t *testing.T, j job) result {
	t.Helper()
	if j.BaseDir == "" {
		j.BaseDir = t.TempDir()
	}
	res, err := subprocess.Run(t.Context(), j)
	ok(t, err)
	return res
}

func TestRunReturnsWhatTheProgramDid(t *testing.T) {
	t.Setenv("LISTED", "ours")
	t.Setenv("UNLISTED", "ours")
	repo, prompt := t.TempDir(), strings.Repeat("$(a) 日本\x00\n", 100_000)
	ok(t, os.WriteFile(filepath.Join(repo, "file"), []byte("in the repo"), 0o600))
	asText := cmp.Transformer("text", func(b []byte) string { return string(b) })
	varying := cmpopts.IgnoreFields(result{}, "Tail", "TailDropped", "WorkDir", "Duration")
	for name, tc := range map[string]struct {
		job  job
		want result
	}{
		"a large prompt comes back": {job{Argv: []string{"cat"}, Stdin: prompt}, result{Stdout: []byte(prompt)}},
		"the prompt is not read":    {job{Argv: []string{"true"}, Stdin: prompt}, result{}},
		"a failure is a result":     {job{Argv: sh("printf out; printf err >&2; exit 3")}, result{Exit: 3, Stdout: []byte("out")}},
		"a signal is 128+n":         {job{Argv: sh("kill -KILL $$")}, result{Exit: 137}},
		"message in, result out":    {job{Argv: sh("cp message.json result.json"), Message: []byte(`{"a":1}`)}, result{JSON: []byte(`{"a":1}`)}},
		"stdout is at its limit":    {job{Argv: sh("printf 12345"), MaxResult: 5}, result{Stdout: []byte("12345")}},
		"stdout is past its limit":  {job{Argv: sh("printf 123456"), MaxResult: 5}, result{StdoutTooLarge: true}},
		"a late writer finishes":    {job{Argv: sh("printf late | cat &")}, result{Stdout: []byte("late")}},
		"the directories differ": {
			job{Argv: sh(`cat file; printf 1 >"$PANEKIT_RUN_DIR/result.json"`), Dir: repo},
			result{Stdout: []byte("in the repo"), JSON: []byte("1")},
		},
		"variables are layered": {
			job{
				ID: "id", Argv: sh(`echo "$LISTED,$UNLISTED,$SET,$PANEKIT_RUN_ID,$PANEKIT_PANE"`), Marker: "0123456789abcdef",
				Inherit: []string{"LISTED"}, Env: map[string]string{"SET": "set", "PANEKIT_RUN_ID": "forged"},
			},
			result{Stdout: []byte("ours,,set,id,0123456789abcdef\n")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, tc.job)
			if diff := cmp.Diff(tc.want, got, asText, varying); diff != "" {
				t.Error(diff)
			}
			if kept := got.WorkDir != ""; kept != (got.Exit != 0) {
				t.Errorf("after %v the work directory is %q", got.Exit, got.WorkDir)
			}
		})
	}
}

func TestWorkDirIsPrivateAndNeverShared(t *testing.T) {
	base := t.TempDir()
	first := run(t, job{ID: "../x", BaseDir: base, Keep: true, Message: []byte("1"), Argv: sh("umask 77; echo 1 >result.json")})
	second := run(t, job{ID: "../x", BaseDir: base, Argv: []string{"true"}})
	if filepath.Dir(first.WorkDir) != base || second.JSON != nil {
		t.Errorf("the first ran in %q, and the second has the result %q", first.WorkDir, second.JSON)
	}
	got := map[string]fs.FileMode{}
	ok(t, fs.WalkDir(os.DirFS(first.WorkDir), ".", func(path string, entry fs.DirEntry, err error) error {
		ok(t, err)
		info, err := entry.Info()
		got[path] = info.Mode().Perm()
		return err
	}))
	want := map[string]fs.FileMode{".": 0o700, "message.json": 0o600, "result.json": 0o600, "stdout.log": 0o600, "stderr.log": 0o600}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLogsAreCapped(t *testing.T) {
	res := run(t, job{Argv: sh("printf 1234567; printf abc >&2"), MaxLog: 4, Keep: true})
	for name, want := range map[string]string{"stdout.log": "1234\n[3 more bytes were not logged]\n", "stderr.log": "abc"} {
		if got, err := os.ReadFile(filepath.Join(res.WorkDir, name)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestTailIsInOrderAndOfWholeCharacters(t *testing.T) {
	// Each piece is printed once the one before has been read, as its log shows.
	const say = `say() { printf "$3" >&$1; until [ $(wc -c <$2.log) -ge $4 ]; do sleep 0.01; done; }; `
	res := run(t, job{MaxTail: 9, Argv: sh(say + `say 1 stdout '日本a' 7; say 2 stderr b 1; say 1 stdout 'c\350' 9; say 2 stderr d 2; say 1 stdout '\252\236' 11`)})
	if res.Tail != "abcd語" || res.TailDropped != 6 {
		t.Errorf("got %q after %d bytes", res.Tail, res.TailDropped)
	}
}

func TestBadResultIsAnErrorAndIsKept(t *testing.T) {
	for script, says := range map[string]string{
		"echo '{' >result.json":                "unexpected end",
		": >result.json":                       "unexpected end",
		"echo 123456 >result.json":             "MaxResult is 6",
		"echo 1 >real; ln -s real result.json": "symbolic link",
		"ln -s absent result.json":             "symbolic link",
		"mkfifo result.json":                   "not a plain file",
		"mkdir result.json":                    "not a plain file",
	} {
		res, err := subprocess.Run(t.Context(), job{Argv: sh(script), MaxResult: 6, BaseDir: t.TempDir()})
		if !errors.Is(err, subprocess.ErrBadResult) || !strings.Contains(err.Error(), says) || res.JSON != nil || res.WorkDir == "" {
			t.Errorf("%s: got %+v, %v", script, res, err)
		}
	}
}

func TestBadJobIsRefusedAndLeavesNothing(t *testing.T) {
	base, argv := t.TempDir(), []string{"true"}
	for _, tc := range []struct {
		job   job
		cause error
	}{
		{job{BaseDir: base}, backend.ErrInvalid},
		{job{BaseDir: base, Argv: []string{"no-such-program"}}, exec.ErrNotFound},
		{job{BaseDir: base, Argv: argv, Dir: base + "/absent"}, fs.ErrNotExist},
		{job{BaseDir: base + "/absent", Argv: argv}, fs.ErrNotExist},
		{job{BaseDir: base, Argv: argv, Message: []byte("text")}, backend.ErrInvalid},
		{job{BaseDir: base, Argv: argv, Budget: -1}, backend.ErrInvalid},
		{job{BaseDir: base, Argv: argv, MaxTail: -1}, backend.ErrInvalid},
	} {
		res, runErr := subprocess.Run(t.Context(), tc.job)
		for _, err := range []error{runErr, tc.job.Preflight()} {
			if !errors.Is(err, backend.ErrInvalid) || !errors.Is(err, tc.cause) || res.Exit != backend.ExitUnknown {
				t.Errorf("%+v: got %v, %v; want ErrInvalid and %v", tc.job, res.Exit, err, tc.cause)
			}
		}
	}
	ok(t, job{BaseDir: base, Argv: []string{"touch", base + "/ran"}}.Preflight())
	if left, _ := os.ReadDir(base); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestBudgetCanBeToldFromTheCallersContext(t *testing.T) {
	why := errors.New("the caller's reason")
	const soon = 300 * time.Millisecond
	for _, want := range []error{subprocess.ErrBudget, context.DeadlineExceeded, context.Canceled} {
		j := job{Argv: []string{"sleep", "300"}, Budget: time.Hour, BaseDir: t.TempDir()}
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		switch {
		case errors.Is(want, subprocess.ErrBudget):
			j.Budget = soon
		case errors.Is(want, context.Canceled):
			time.AfterFunc(soon, func() { cancel(why) })
		default:
			var stop func()
			ctx, stop = context.WithTimeoutCause(ctx, soon, why)
			defer stop()
		}
		res, err := subprocess.Run(ctx, j)
		for _, kind := range []error{subprocess.ErrBudget, context.DeadlineExceeded, context.Canceled} {
			if errors.Is(err, kind) != errors.Is(want, kind) {
				t.Errorf("got %v, want %v alone", err, want)
			}
		}
		if errors.Is(err, why) == errors.Is(err, subprocess.ErrBudget) || res.Exit != 143 || res.WorkDir == "" {
			t.Errorf("got %+v, %v; want the cause, an end by TERM and the directory", res, err)
		}
	}
}

func TestGrandchildThatHoldsThePipesIsEnded(t *testing.T) {
	for then, want := range map[string]error{"exec sleep 300": subprocess.ErrBudget, "exit 0": nil} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			garden := treetest.New(t)
			j := job{Grace: 50 * time.Millisecond, BaseDir: t.TempDir(), Argv: garden.Script(fmt.Sprintf(
				"printf before; (env -i /bin/sh stay holder &); until [ -e seen ]; do sleep 0.01; done; %s", then))}
			if want != nil {
				j.Budget = 3 * time.Second
			}
			var res result
			done := make(chan error, 1)
			go func() {
				var err error
				res, err = subprocess.Run(t.Context(), j)
				done <- err
			}()
			holder := garden.Await("holder")
			ok(t, os.WriteFile(filepath.Join(garden.Dir, "seen"), nil, 0o600))
			if err := <-done; !errors.Is(err, want) || string(res.Stdout) != "before" {
				t.Errorf("got %+v, %v; want the output and %v", res, err, want)
			}
			if treetest.Running(holder...) != nil {
				t.Error("the grandchild outlived the run")
			}
		})
	}
}

func TestWhatIsLeftRunningIsEndedAndNamed(t *testing.T) {
	// The server holds both outputs open, and the writer before it ends by itself.
	res := run(t, job{Argv: sh("printf late | cat & sleep 603 &")})
	if len(res.Ended) != 1 || res.Ended[0].Command != "sleep 603" || string(res.Stdout) != "late" {
		t.Fatalf("got %+v, want the output and the one process that was left", res)
	}
	left, _ := proctree.Identify(res.Ended[0].PID)
	if running, _ := left.Running(); running {
		t.Error("the process that was left still runs")
	}
}
