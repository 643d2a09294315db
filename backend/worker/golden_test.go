package worker_test

import (
	"context"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

var writeGolden = flag.String("write-golden", "", "write a state directory in the present format to this new `folder`")

// The golden directory is never rewritten. A new format gets another beside it.
const golden, workspaceMark = "testdata/state-v1", "$WORKSPACE"

func (r *rig) goldenTask(id string, a script) worker.Task {
	task := r.task(a)
	task.ID, task.Agent.Command[0] = id, "scripted"
	return task
}

// copyState copies the plain files of a state directory, with one text replaced by another.
func (r *rig) copyState(from, to, old, with string) {
	r.ok(fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "lock" && !strings.Contains(path, "/status/") {
			err = os.MkdirAll(filepath.Dir(filepath.Join(to, path)), 0o700)
			r.write(filepath.Join(to, path), strings.ReplaceAll(r.read(filepath.Join(from, path)), old, with))
		}
		return err
	}))
}

func (r *rig) makeGolden(to string) {
	r.run(r.goldenTask("sealed", script{}))
	r.run(r.goldenTask("failed", script{Start: steps{{Say: "No settings."}, {Exit: new(3)}}}))
	run := r.start(r.goldenTask("running", script{Default: steps{permission("it")}}))
	r.await(run, worker.EventBlocked, 1)
	r.await(run, worker.EventSent, 1)
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "And the tests?"))
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallOpen, Hang: time.Hour, After: true})
	go func() { _, _ = r.w.Run(r.ctx, r.goldenTask("opening", script{})) }()
	r.saw(backendtest.Started, 4)
	r.ok(r.w.Close())
	r.copyState(r.opts.StateDir, to, r.dir, workspaceMark)
}

// onePane is a backend on which every Ref names the same pane.
type onePane struct {
	backend.Backend
	ref backend.Ref
}

func (b onePane) Attach(ctx context.Context, _ backend.Ref) (backend.Pane, error) {
	return b.Backend.Attach(ctx, b.ref)
}

func TestStateOfFormatOneStillOpens(t *testing.T) {
	r := newRig(t)
	if *writeGolden != "" {
		r.makeGolden(*writeGolden)
		return
	}
	r.copyState(golden, r.opts.StateDir, workspaceMark, r.dir)
	list, err := r.operator().List()
	r.ok(err)
	var got [][]any
	for _, c := range list {
		got = append(got, []any{c.ID, c.Phase, c.Delivery, c.Cleanup, c.Question != nil, c.Ref.Pane != ""})
	}
	r.equal("the receipts", got, [][]any{
		{"sealed", worker.Finished, worker.Accepted, worker.CleanupDone, false, true},
		{"failed", worker.Finished, worker.Queued, worker.CleanupDone, false, true},
		{"running", worker.Running, worker.Accepted, worker.Cleanup(""), true, true},
		{"opening", worker.Opening, worker.Queued, worker.Cleanup(""), false, false},
	})

	r.wantSealed(r.run(r.goldenTask("sealed", script{})), 1)
	failed := r.run(r.goldenTask("failed", script{}))
	r.wantFailure(failed, worker.AgentFailed, backend.ErrExited)
	r.equal("the exit status", failed.Exit, new(backend.Exit(3)))
	r.wantAgents(0)
	r.wantSealed(r.run(r.goldenTask("opening", script{})), 1)

	// An operator takes up the running one by its stored rules, slot and message.
	var slot struct {
		Attempt string `json:"attempt"`
		End     string `json:"end_line"`
	}
	r.ok(json.Unmarshal([]byte(r.read(r.glob(r.opts.StateDir, "reports/running-*/slot.json")[0])), &slot))
	pane, err := r.b.Open(r.ctx, backend.Spec{
		Name: "running", Argv: r.task(script{Start: steps{permission("it")}}).Agent.Command,
		Env: map[string]string{"PANEKIT_REPORT": filepath.Join(r.dir, ".panekit", slot.Attempt, "report.md"), "PANEKIT_REPORT_END": slot.End},
	})
	r.ok(err)
	r.opts.Connect = func(backend.Address) (backend.Backend, error) { return onePane{r.memory.Reopen(), pane.Ref()}, nil }
	run, err := r.operator().Follow(r.ctx, "running")
	r.ok(err)
	r.ok(run.Answer(r.ctx, r.await(run, worker.EventBlocked, 1).Question.ID, "Yes"))
	r.wantSealed(r.wait(run), 1)
	r.wantPrompts(prompt, "And the tests?")
}
