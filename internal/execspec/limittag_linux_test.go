package execspec_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

// eachShell gives test a function that returns all that a command prints, run by one of the shells that may be sh.
func eachShell(t *testing.T, test func(t *testing.T, run func(execspec.Command) string)) {
	for _, name := range []string{"dash", "bash", "busybox"} {
		t.Run(name, func(t *testing.T) {
			shell, err := exec.LookPath(name)
			if err != nil {
				t.Skipf("no %s here", name)
			}
			test(t, func(cmd execspec.Command) string {
				out, err := (&exec.Cmd{Path: shell, Args: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir}).CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %.500s", err, out)
				}
				return string(out)
			})
		})
	}
}

func TestTaggedProgramGetsExactlyItsEnvironment(t *testing.T) {
	var everyByte []byte
	for b := 1; b < 256; b++ {
		everyByte = append(everyByte, byte(b))
	}
	env := map[string]string{
		"BYTES": string(everyByte), "LONG": strings.Repeat("'世", 32_000), "EMPTY": "", "CODE": "$(exit 9) `exit 9` $V1\n",
		"V1": "v", "PS1": "p", "PS4": "q", "PWD": "/else", "OLDPWD": "/absent", "LC_ALL": "absent", "BASH": "b", "ENV": "/absent",
	}
	cmd := resolve(t, backend.Spec{Argv: []string{"env", "-0"}, Inherit: []string{}, Env: env})
	tagged := cmd.WithLimitTag()
	if args := strings.Join(tagged.Argv, " "); strings.Contains(args, "/absent") || strings.Contains(args, cmd.Marker) {
		t.Errorf("a value is in the arguments: %s", args)
	}
	eachShell(t, func(t *testing.T, run func(execspec.Command) string) {
		got := strings.Split(strings.TrimSuffix(run(tagged), "\x00"), "\x00")
		slices.Sort(got)
		if diff := cmp.Diff(cmd.Env, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestLimitTagIsTakenUnlessTheHardLimitForbidsIt(t *testing.T) {
	cmd := resolve(t, backend.Spec{Argv: []string{"grep", "locks", "/proc/self/limits"}})
	eachShell(t, func(t *testing.T, run func(execspec.Command) string) {
		for first, limits := range map[string]string{
			"": fmt.Sprint(execspec.LimitTagOf(cmd.Marker), " unlimited"),
			"ulimit -x 70 2>/dev/null || ulimit -w 70\n": "70 70",
		} {
			tagged := cmd.WithLimitTag()
			tagged.Argv[2] = first + tagged.Argv[2]
			if got, want := strings.Join(strings.Fields(run(tagged)), " "), "Max file locks "+limits+" locks"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
