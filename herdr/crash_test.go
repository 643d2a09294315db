package herdr_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

const ownerFlag = "-owner"

// counted adds its pid to the file starts.
const counted = "echo $$ >>starts; " + echo

// ownerMain is the test binary as an owner in a process of its own. It says what
// it is about to do, and then waits to be killed.
func ownerMain() {
	if len(os.Args) < 4 || os.Args[1] != ownerFlag {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	spec := backend.Spec{Name: "job", Argv: []string{"/bin/sh", "-c", counted}, Dir: os.Args[3]}
	if os.Args[2] == "beside" {
		fmt.Println("inside:", herdr.Inside(ctx))
		spec.Placement = backend.Beside
	}
	b, err := herdr.New(herdr.Options{})
	var pane backend.Pane
	if err == nil {
		fmt.Println("opening")
		pane, err = b.Open(ctx, spec)
	}
	if err == nil && os.Args[2] == "destroy" {
		fmt.Println("destroying")
		err = pane.Destroy(ctx)
	}
	fmt.Println("done:", err)
	<-ctx.Done()
	syscall.Exit(1)
}

// owner starts ownerMain, and returns once that has said the word.
func (r *rig) owner(job, word string) (kill func()) {
	r.Helper()
	cmd := exec.Command(must(os.Executable())(r), ownerFlag, job, r.dir)
	cmd.Env = append(os.Environ(), r.Env()...)
	lines := bufio.NewScanner(must(cmd.StdoutPipe())(r))
	r.ok(cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	r.Cleanup(kill)
	for lines.Scan() && lines.Text() != word {
		if strings.HasPrefix(lines.Text(), "done:") {
			r.Fatalf("the owner said %q and not %q", lines.Text(), word)
		}
	}
	return kill
}

func identify(r *rig, pane backend.Pane) proctree.Process {
	r.Helper()
	return must(proctree.Identify(must(pane.Info(r.ctx))(r).PID))(r)
}

// running counts the counted programs that have not ended.
func (r *rig) running() (n int) {
	for _, word := range strings.Fields(r.read("starts")) {
		var pid int
		must(fmt.Sscan(word, &pid))(r)
		process, _ := proctree.Identify(pid)
		if running, _ := process.Running(); running {
			n++
		}
	}
	return n
}

func TestStressOwnerKilledDuringOpenOrDestroyLeavesNothing(t *testing.T) {
	rounds := 12
	if os.Getenv("PANEKIT_STRESS") == "1" {
		rounds = 300
	}
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	random := rand.New(rand.NewPCG(4, 2))
	halfDone := 0
	for round := range rounds {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		r.ctx = ctx
		r.ok(os.RemoveAll(filepath.Join(r.dir, "starts")))
		job, word := "open", "opening"
		if round%3 == 2 {
			job, word = "destroy", "destroying"
		}
		kill := r.owner(job, word)
		time.Sleep(time.Duration(random.Float64() * random.Float64() * float64(40*time.Millisecond)))
		kill()
		records := must(filepath.Glob(filepath.Join(r.runtime, "herdr", "*", "pane.json")))(r)
		if len(records) > 0 {
			record, _ := os.ReadFile(records[0])
			if text := string(record); !strings.Contains(text, `"terminal"`) || strings.Contains(text, `"closing"`) {
				halfDone++
			}
		}

		if round%2 == 0 {
			pane := r.open("job", counted)
			r.echoes(pane, "whole")
			if starts := strings.Fields(r.read("starts")); r.running() != 1 || (job == "open" && len(starts) != 1) {
				t.Fatalf("round %d: of the programs %v, %d run", round, starts, r.running())
			}
			if all := r.Workspaces(); len(all) != 1 || all[0].Label != "job" {
				t.Fatalf("round %d: the workspaces are %+v", round, all)
			}
			r.ok(pane.Destroy(r.ctx))
		} else {
			for _, ref := range must(r.b.List(r.ctx))(r) {
				r.ok(must(r.b.Attach(r.ctx, ref))(r).Destroy(r.ctx))
			}
		}
		r.leftNothing()
		if r.running() != 0 || t.Failed() {
			t.Fatalf("round %d: %d programs run", round, r.running())
		}
		cancel()
	}
	t.Logf("%d of %d kills left a pane half made or half destroyed", halfDone, rounds)
}

func TestWorkspaceMadeAfterItsOwnerDiedIsClosedByList(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", echo)
	slots := must(os.ReadDir(filepath.Join(r.runtime, "herdr")))(r)
	r.ok(pane.Destroy(r.ctx))
	r.Call("workspace.create", map[string]any{"label": "panekit is opening " + slots[0].Name()}, nil)

	r.ok(errOf(r.backend(herdr.Options{Owner: "another"}).List(r.ctx)))
	if len(r.Workspaces()) != 1 {
		t.Error("another owner closed the workspace")
	}
	r.ok(errOf(r.b.List(r.ctx)))
	r.leftNothing()
}

func TestEnvironmentThatADeadOwnerLeftIsDeletedByAnother(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	dir := filepath.Join(r.runtime, "herdr", "owner.job", "launch")
	// An owner's death ends its claim in the same way.
	must(launcher.Prepare(dir, must(execspec.Resolve(r.spec("job", echo)))(r), launcher.Options{}))(r).Release()
	command := filepath.Join(dir, "command.sh")
	must(os.Stat(command))(r)

	r.ok(r.open("other", echo).Destroy(r.ctx))
	r.is("the dead owner's command", errOf(os.Stat(command)), os.ErrNotExist)
}

func TestCorruptRecordFailsOnlyItsOwnName(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	spoilt := r.open("spoilt", counted)
	record := must(filepath.Glob(filepath.Join(r.runtime, "herdr", "*", "pane.json")))(r)[0]
	r.ok(os.WriteFile(record, []byte("{"), 0o600))
	other := r.open("other", echo)

	if _, err := r.b.Open(r.ctx, r.spec("spoilt", counted)); err == nil || !strings.Contains(err.Error(), record) {
		t.Errorf("Open: %v, want an error that names the file", err)
	}
	if refs := must(r.b.List(r.ctx))(r); len(refs) != 1 || refs[0] != other.Ref() {
		t.Errorf("List = %+v, want the other pane", refs)
	}
	r.echoes(spoilt, "alive")
}

func TestCancelledOpenGivesAHandleOrLeavesNothing(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	for after := 250 * time.Microsecond; after < 50*time.Millisecond; after *= 2 {
		ctx, cancel := context.WithTimeout(r.ctx, after)
		pane, err := r.b.Open(ctx, r.spec("job", echo))
		cancel()
		if err == nil {
			r.ok(pane.Destroy(r.ctx))
		} else {
			r.is("Open", err, context.DeadlineExceeded)
		}
		r.leftNothing()
	}
}
