package proctree_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
)

// never is a grace that would time the test out, were it waited for.
const never = time.Hour

// spawn returns a child, and a function that reaps it.
func spawn(t testing.TB, argv []string) (*proctree.Child, func() backend.Exit) {
	t.Helper()
	cmd, err := execspec.Resolve(backend.Spec{Name: "tree", Argv: argv})
	if err != nil {
		t.Fatal(err)
	}
	child, err := proctree.Spawn(cmd, false)
	if err != nil {
		t.Fatal(err)
	}
	reap := sync.OnceValue(child.Reap)
	t.Cleanup(func() { end(t, child.Tree(), 0); reap() })
	return child, reap
}

func end(t testing.TB, tree proctree.Tree, grace time.Duration, gone ...proctree.Process) {
	t.Helper()
	if err := proctree.End(context.Background(), tree, grace); err != nil {
		t.Error(err)
	}
	if left := treetest.Running(gone...); left != nil {
		t.Errorf("%v of %v outlived End", left, gone)
	}
}

func TestEndDoesNotWaitOutTheGraceEvenForAStoppedProcess(t *testing.T) {
	garden := treetest.New(t)
	child, reap := spawn(t, garden.Script("sh rest a & trap 'exit 7' TERM; echo $$ >root; wait"))
	all := garden.Await("a", "root")
	child.SignalGroup(syscall.SIGSTOP)
	end(t, child.Tree(), never, all...)
	if exit := reap(); exit != 7 {
		t.Errorf("got %v, want the 7 of its TERM handler", exit)
	}
}

func TestEndKillsAStubbornTreeAndNoOther(t *testing.T) {
	ours, theirs := treetest.New(t), treetest.New(t)
	argv, names := ours.Stubborn()
	child, _ := spawn(t, argv)
	argv, _ = theirs.Stubborn()
	spawn(t, argv)
	strangers := theirs.Await(names...)
	end(t, child.Tree(), 50*time.Millisecond, ours.Await(names...)...)
	if got := treetest.Running(strangers...); !slices.Equal(got, strangers) {
		t.Errorf("of the other tree %v, only %v run", strangers, got)
	}
}

func TestCancellingEndKillsAtOnce(t *testing.T) {
	garden := treetest.New(t)
	child, reap := spawn(t, garden.Script("exec sh stay root"))
	garden.Await("root")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := proctree.End(ctx, child.Tree(), never); err != nil || reap() != 137 {
		t.Errorf("got %v and %v, want a kill", err, reap())
	}
}

func TestEndSparesAPidThatIsNotProvablyOurs(t *testing.T) {
	garden := treetest.New(t)
	child, _ := spawn(t, garden.Script("sh rest a & exec sh rest root"))
	all := garden.Await("a", "root")
	for _, tree := range []proctree.Tree{
		{},
		{PID: child.PID},
		{PID: child.PID, Start: child.Start + 1},
		{PID: child.PID, Marker: execspec.NewMarker()},
		{Marker: child.Tree().Marker[:20]},
	} {
		end(t, tree, 0)
		if len(treetest.Running(all...)) != len(all) {
			t.Fatalf("End(%+v) ended a stranger", tree)
		}
	}
	end(t, proctree.Tree{PID: child.PID, Marker: child.Tree().Marker}, never, all...)
}

func TestCleaningUpIsLeftToFinish(t *testing.T) {
	garden := treetest.New(t)
	child, _ := spawn(t, garden.Script(`sh rest a & trap 'sleep 0.1 && touch clean; exit' TERM; echo $$ >root; wait`))
	end(t, child.Tree(), never, garden.Await("a", "root")...)
	if _, err := os.Stat(filepath.Join(garden.Dir, "clean")); err != nil {
		t.Error(err)
	}
}

func TestConcurrentEndsEachFindTheirOwn(t *testing.T) {
	var scanner proctree.Scanner
	var all sync.WaitGroup
	for range 20 {
		garden := treetest.New(t)
		child, _ := spawn(t, garden.Script("sh rest a & exec sh rest root"))
		processes := garden.Await("a", "root")
		all.Go(func() {
			if err := scanner.End(t.Context(), child.Tree(), never); err != nil || treetest.Running(processes...) != nil {
				t.Errorf("got %v, with %v running", err, treetest.Running(processes...))
			}
		})
	}
	all.Wait()
}

func TestWaitEndsWithTheProcessOrTheContext(t *testing.T) {
	child, reap := spawn(t, []string{"sleep", "300"})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := child.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Wait on a running process = %v", err)
	}
	earlier := proctree.Process{PID: child.PID, Start: child.Start - 1}
	err := earlier.Wait(t.Context())
	child.SignalGroup(syscall.SIGKILL)
	err = errors.Join(err, child.Wait(t.Context()))
	reap()
	if err = errors.Join(err, child.Wait(t.Context())); err != nil {
		t.Errorf("Wait on an exited process = %v", err)
	}
	if _, err := proctree.Identify(child.PID); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("Identify after the exit = %v", err)
	}
}

func TestAncestorsStartAtTheParent(t *testing.T) {
	garden := treetest.New(t)
	child, _ := spawn(t, garden.Script("sh rest a & wait"))
	got, err := proctree.Ancestors(garden.Await("a")[0].PID)
	if want := []int{child.PID, os.Getpid()}; err != nil || len(got) < 2 || !slices.Equal(got[:2], want) {
		t.Errorf("got %v, %v; want it to start %v", got, err, want)
	}
}

func BenchmarkEnd(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		child, _ := spawn(b, []string{"sleep", "300"})
		b.StartTimer()
		end(b, child.Tree(), never)
	}
}
