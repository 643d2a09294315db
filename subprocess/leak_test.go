package subprocess_test

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/subprocess"
)

// childrenOf includes the children that have exited and not been reaped.
func childrenOf(t *testing.T, parent int) (children []proctree.Process) {
	t.Helper()
	for _, text := range childPIDs(parent) {
		pid, err := strconv.Atoi(text)
		ok(t, err)
		if child, err := proctree.Identify(pid); err == nil {
			children = append(children, child)
		}
	}
	return children
}

// leakCheck returns a function that fails the test if a goroutine, a descriptor or a child has been added.
func leakCheck(t *testing.T) func() {
	check := awaittest.LeakCheck(t)
	return func() {
		t.Helper()
		check()
		if children := childrenOf(t, os.Getpid()); children != nil {
			t.Errorf("children are left: %v", children)
		}
	}
}

func TestNothingIsLeftAfter200Panes(t *testing.T) {
	check := leakCheck(t)
	b := newBackend(t, subprocess.Options{})
	for i := range 100 {
		pane := open(t, b, "one after another", [][]string{{"true"}, {"cat"}}[i%2])
		ok(t, pane.Destroy(t.Context()))
	}
	check()
	for i := range 100 {
		open(t, b, strconv.Itoa(i), [][]string{{"true"}, {"cat"}}[i%2])
	}
	ok(t, b.Close())
	check()
}

func TestNothingIsLeftAfterHeadlessRuns(t *testing.T) {
	check := leakCheck(t)
	base := t.TempDir()
	for range 20 {
		_, err := subprocess.Run(t.Context(), subprocess.Job{Argv: []string{"cat"}, Stdin: "text", BaseDir: base})
		ok(t, err)
	}
	check()
	if left, _ := os.ReadDir(base); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestBackendOutlivesItsKilledGuard(t *testing.T) {
	check := leakCheck(t)
	b := newBackend(t, subprocess.Options{})
	first := open(t, b, "first", []string{"cat"})
	info, err := first.Info(t.Context())
	ok(t, err)
	for _, child := range childrenOf(t, os.Getpid()) {
		if child.PID != info.PID {
			ok(t, syscall.Kill(child.PID, syscall.SIGKILL))
			awaittest.Eventually(t, "it has died", func() bool { return treetest.Running(child) == nil })
		}
	}
	await(t, open(t, b, "second", sh("echo second")), "second")
	if got := first.Liveness(t.Context()); got.State != backend.Alive {
		t.Errorf("the first pane is %+v", got)
	}
	ok(t, b.Close())
	check()
}
