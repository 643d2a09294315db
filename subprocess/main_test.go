package subprocess_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/subprocess"
)

// roleVar makes the test binary an owner of the program in its arguments.
const roleVar = "SUBPROCESS_TEST_ROLE"

func TestMain(m *testing.M) {
	backendtest.Main()
	if role := os.Getenv(roleVar); role != "" {
		if err := own(role, os.Args[1:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	_ = flag.Set("rapid.seed", "1") // The command line can still set another.
	goleak.VerifyTestMain(m)
}

// own runs argv headless and prints a summary, or runs it in a pane, prints
// "open" and stays until its input ends.
func own(role string, argv []string) error {
	ctx := context.Background()
	if role == "headless" {
		res, err := subprocess.Run(ctx, subprocess.Job{Argv: argv})
		fmt.Println(int(res.Exit), res.StdoutTooLarge, res.TailDropped+int64(len(res.Tail)))
		status, _ := os.ReadFile("/proc/self/status")
		fmt.Print(string(status))
		return err
	}
	b, err := subprocess.New(subprocess.Options{})
	if err != nil {
		return err
	}
	defer b.Close()
	// The second pane comes and goes, which must not end the watch on the first.
	if _, err := b.Open(ctx, backend.Spec{Name: "kept", Argv: argv}); err != nil {
		return err
	}
	brief, err := b.Open(ctx, backend.Spec{Name: "brief", Argv: []string{"true"}})
	if err == nil {
		err = brief.Destroy(ctx)
	}
	if err == nil {
		fmt.Println("open")
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return err
}

func owner(t *testing.T, role string, argv []string) *exec.Cmd {
	self, err := os.Executable()
	ok(t, err)
	cmd := exec.CommandContext(t.Context(), self, argv...)
	cmd.Env = append(os.Environ(), roleVar+"="+role, "TMPDIR="+t.TempDir())
	return cmd
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func newBackend(t testing.TB, opts subprocess.Options) *subprocess.Backend {
	t.Helper()
	b, err := subprocess.New(opts)
	ok(t, err)
	t.Cleanup(func() { ok(t, b.Close()) })
	return b
}

func open(t testing.TB, b backend.Backend, name string, argv []string) backend.Pane {
	t.Helper()
	pane, err := b.Open(t.Context(), backend.Spec{Name: name, Argv: argv})
	ok(t, err)
	return pane
}

func await(t testing.TB, pane backend.Pane, text string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	snap, err := pane.Snapshot(ctx)
	ok(t, err)
	for !strings.Contains(snap.Text(), text) {
		last := snap
		if snap, err = pane.Changed(ctx, snap.Seq); err != nil {
			t.Fatalf("waiting for %q: %v; the screen is\n%s", text, err, last.Text())
		}
	}
}

func stress() bool { return os.Getenv("PANEKIT_STRESS") == "1" }
