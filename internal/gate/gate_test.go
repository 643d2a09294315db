package gate_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/gate"
)

func install(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), `it's a "[dir]" *`)
	if err := errors.Join(os.Mkdir(dir, 0o700), gate.Install(dir), gate.Expect(dir)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// serve passes the commands that begin with "read", and sends the unanswered ones to its result.
func serve(t testing.TB, dir string) <-chan string {
	unanswered := make(chan string, 1)
	t.Cleanup(gate.Serve(dir, gate.Handler{
		Judge: func(command string) error {
			if !strings.HasPrefix(command, "read") {
				return fmt.Errorf("not\npass %s", command)
			}
			return nil
		},
		Unanswered: func(command string) { unanswered <- command },
	}).Close)
	return unanswered
}

// ask runs the script as a hook does, and returns its refusal or "passed".
func ask(t testing.TB, dir, input string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{gate.Script(dir)}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err == nil {
		return "passed" + string(out)
	}
	return string(out)
}

func TestEachOfManyHooksGetsItsOwnAnswer(t *testing.T) {
	dir := install(t)
	serve(t, dir)
	var hooks sync.WaitGroup
	for i := range 20 {
		hooks.Go(func() {
			command, want := fmt.Sprint("read ", i), "passed"
			if i%2 == 1 {
				command = fmt.Sprintf(`write %d $(x) \n %%s`, i)
				want = "Only commands that read may run. not pass " + command + "\n"
			}
			if got := ask(t, dir, command, "60"); got != want {
				t.Errorf("%s: got %q, want %q", command, got, want)
			}
		})
	}
	hooks.Wait()
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("more is left than the script and the bell: %v", left)
	}
}

func TestACommandIsTakenFromItsPlaceInJSON(t *testing.T) {
	dir := install(t)
	serve(t, dir)
	for input, want := range map[string]string{
		`{"input": {"command": "\u0072ead"}}`:                "passed",
		`{"command": "read", "input": {"command": "write"}}`: "not pass write",
		`{"input": {"command": ["read"]}}`:                   "no shell command",
		`{"input": 1}`:                                       "no shell command",
		`read`:                                               "not JSON",
		strings.Repeat(" ", 5<<20):                           "larger than",
	} {
		if got := ask(t, dir, input, "60", "input.command"); !strings.Contains(got, want) {
			t.Errorf("%.60s: got %q, want %q", input, got, want)
		}
	}
}

func TestAHookWaitsForALaterServer(t *testing.T) {
	dir := install(t)
	gate.Serve(dir, gate.Handler{}).Close()
	answer := make(chan string)
	go func() { answer <- ask(t, dir, "read", "60") }()
	select {
	case got := <-answer:
		t.Fatalf("with no server: %q", got)
	case <-time.After(300 * time.Millisecond):
	}
	serve(t, dir)
	if got := <-answer; got != "passed" {
		t.Errorf("got %q", got)
	}
}

func TestAHookThatNobodyAnswersRefusesAndIsRecorded(t *testing.T) {
	for _, abandoned := range []bool{false, true} {
		dir, seconds := install(t), "1"
		if abandoned {
			seconds = "3600"
			if err := gate.Abandon(dir); err != nil {
				t.Fatal(err)
			}
		}
		if got := ask(t, dir, "read this", seconds); !strings.Contains(got, "No panekit supervisor") {
			t.Errorf("got %q", got)
		}
		if got := <-serve(t, dir); got != "read this" {
			t.Errorf("recorded %q", got)
		}
	}
}

func TestAServerOutlastsTheRemovalOfItsDirectory(t *testing.T) {
	dir := install(t)
	serve(t, dir)
	before := ask(t, dir, "read", "60")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	without := ask(t, dir, "read", "60")
	if err := errors.Join(os.Mkdir(dir, 0o700), gate.Install(dir), gate.Expect(dir)); err != nil {
		t.Fatal(err)
	}
	if after := ask(t, dir, "read", "60"); before != "passed" || strings.HasPrefix(without, "passed") || after != "passed" {
		t.Errorf("before: %q, without: %q, after: %q", before, without, after)
	}
}

func BenchmarkAsk(b *testing.B) {
	dir := install(b)
	serve(b, dir)
	for b.Loop() {
		if got := ask(b, dir, "read", "60"); got != "passed" {
			b.Fatal(got)
		}
	}
}
