package worker_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/report"
)

func TestDamagedReceiptFailsThatRunAloneAndDestroysNothing(t *testing.T) {
	t.Parallel()
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, with, 1) }
	}
	for name, c := range map[string]struct {
		file, says string
		damage     func(string) string
	}{
		"cut short":        {"receipt.json", "corrupt", func(text string) string { return text[:len(text)/2] }},
		"empty":            {"receipt.json", "corrupt", func(string) string { return "" }},
		"bare":             {"receipt.json", "corrupt", func(string) string { return `{"version":1}` }},
		"another run's":    {"receipt.json", "corrupt", replace(`"id":"job"`, `"id":"other"`)},
		"with no result":   {"receipt.json", "corrupt", replace(`"running"`, `"finished"`)},
		"unknown delivery": {"receipt.json", "corrupt", replace(`"entered"`, `"mailed"`)},
		"newer":            {"receipt.json", "upgrade", replace(`"version":2`, `"version":3`)},
		"newer progress":   {"progress.json", "upgrade", replace(`"version":2`, `"version":3`)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			r.working(task).Detach()
			good := r.read(r.stored(c.file))
			r.write(r.stored(c.file), c.damage(good))
			task.Retry = true
			res := r.run(task)
			r.wantFailure(res, worker.Errored, worker.ErrState)
			r.contains("the error", res.Error.Message, c.says)
			r.contains("the error", res.Error.Message, r.stored(c.file))

			other := r.task(script{})
			other.ID = "other"
			r.wantSealed(r.run(other), 1)
			o := r.operator()
			list, err := o.List()
			r.is(err, worker.ErrState)
			r.equal("the runs listed", len(list), 1)
			r.is(errOf(o.Stop(r.ctx, "job")), worker.ErrState)
			r.is(errOf(o.GC(r.ctx, time.Nanosecond)), worker.ErrState)

			r.equal("the damaged file", r.read(r.stored(c.file)), c.damage(good))
			r.write(r.stored(c.file), good)
			r.open("go")
			r.wantSealed(r.run(task), 1)
			r.wantAgents(2)
		})
	}
}

func TestPowerCutNeverRepeatsThePrompt(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task).Detach()
	r.ok(r.pane().Destroy(r.ctx))
	r.write(r.stored("progress.json"), "")
	r.equal("the code", r.run(task).Error.Code, "backend-lost")
	r.wantAgents(1)
}

func TestRemovedReceiptFreesTheID(t *testing.T) {
	r := newRig(t)
	r.wantSealed(r.run(r.task(script{})), 1)
	r.ok(os.Remove(r.stored("receipt.json")))
	remove := r.memory.Inject(backendtest.Fault{Calls: backendtest.CallOpen, Hang: time.Hour, After: true})
	result := make(chan worker.Result)
	go func() { result <- r.run(r.task(script{})) }()
	r.saw(backendtest.Started, 2)
	phase := r.receipt().Phase
	remove()
	r.wantSealed(<-result, 1)
	r.equal("the phase beside the old progress", phase, worker.Opening)
}

func TestTamperedReportIsNeverReturned(t *testing.T) {
	t.Parallel()
	for name, tamper := range map[string]func(*rig, string){
		"edited":  func(r *rig, path string) { r.write(path, "Report on turn 2.\n") },
		"removed": func(r *rig, path string) { r.ok(os.Remove(path)) },
		"unsealed": func(r *rig, path string) {
			r.ok(os.RemoveAll(filepath.Dir(path)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{})
			tamper(r, r.run(task).Report.Path)
			task.Retry = true
			r.wantFailure(r.run(task), worker.Errored, report.ErrTampered)
			r.is(errOf(r.operator().Verify("job")), report.ErrTampered)
			r.wantAgents(1)
		})
	}
}

func TestFullDiskFailsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, at := range []crashtest.Moment{crashtest.Begin, crashtest.Paste, crashtest.Work} {
		t.Run(string(at), func(t *testing.T) {
			r := newRealRig(t)
			config := r.config(r.busy())
			config.FullAt = at
			s := crashtest.Start(t, config)
			if at == crashtest.Work {
				s.Await(worker.EventSent)
			}
			r.open("go")
			res, _ := s.Wait()
			r.wantFailure(res, worker.Errored, worker.ErrState)
			r.contains("the error", res.Error.Message, "file too large")
			r.wantSealed(r.run(config.Task()), 1)
			r.wantPrompts(prompt)
			r.wantNothingLeft()
		})
	}
}

func TestReadOnlyStateDirectoryStartsNothing(t *testing.T) {
	r := newRealRig(t)
	config := r.config(script{})
	config.Unprivileged, config.Dir = true, "/"
	r.ok(os.Chmod(r.opts.StateDir, 0o555))
	res, _ := crashtest.Start(t, config).Wait()
	r.wantFailure(res, worker.Errored, worker.ErrState)
	r.contains("the error", res.Error.Message, "permission denied")
	r.wantAgents(0)
}

func TestUnwritableReportStoreIsAFaultOfTheStateDirectory(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(r.opts.StateDir, "reports")
	r.write(path, "")
	r.wantFailure(r.run(r.task(script{})), worker.Errored, worker.ErrState)
	r.ok(os.Remove(path))
	r.wantSealed(r.run(r.task(script{})), 1)
	r.wantAgents(1)
}

func TestStopEndsTheAgentEvenIfItsReportCannotBeStored(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	run := r.working(task)
	mend := r.obstruct(filepath.Join(r.glob(r.opts.StateDir, "reports/*")[0], "report.md"))
	r.open("go")
	r.wantFailure(r.wait(run), worker.Errored, worker.ErrState)
	r.wantPanes(1)
	r.is(errOf(r.operator().Stop(r.ctx, "job")), worker.ErrState)
	r.wantPanes(0)
	mend()
	r.wantSealed(r.run(task), 1)
}

func TestHeadlessAnswerOutlastsAFaultOfTheStateDirectory(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	task.Headless = true
	run := r.start(task)
	mend := r.obstruct(filepath.Join(r.glob(r.opts.StateDir, "reports/*")[0], "report.md"))
	r.open("go")
	r.wantFailure(r.wait(run), worker.Errored, worker.ErrState)
	mend()
	r.wantSealed(r.run(task), 1)
	r.wantAgents(1)
	r.wantNothingLeft()
}

func TestStopEndsTheAgentEvenIfThatCannotBeRecorded(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	r.obstruct(r.stored("receipt.json"))
	r.wantFailure(run.Stop(), worker.Errored, worker.ErrState)
	r.wantPanes(0)
}

func TestPreflightTriesTheStateDirectory(t *testing.T) {
	r := newRig(t)
	dir, err := r.operator().Preflight()
	r.ok(err)
	r.equal("the directory, and what is left in it", append(r.glob(dir, "*/*"), dir), []string{r.opts.StateDir})
	r.opts.StateDir = filepath.Join(os.DevNull, "state")
	r.is(errOf(r.operator().Preflight()), worker.ErrState)
	r.equal("a cancel as a result", worker.Failure(context.Canceled).Outcome, worker.Cancelled)
}

func TestLiveAgentIsTakenUpWithEitherOfItsRecordsLost(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"receipt.json", "progress.json"} {
		t.Run(file, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			r.working(task).Detach()
			r.ok(os.Remove(r.stored(file)))
			r.ok(errOf(r.operator().GC(r.ctx, 0)))
			run := r.start(task)
			r.eventually("the prompt is settled", func() bool { return r.receipt().Delivery != worker.Entered })
			r.open("go")
			r.wantSealed(r.wait(run), 1)
			r.wantSealed(r.run(task), 1)
			r.wantPrompts(prompt)
			r.wantAgents(1)
			r.wantNothingLeft()
		})
	}
}

func TestStopEndsTheAgentEvenIfItsSlotIsCorrupt(t *testing.T) {
	r := newRig(t)
	r.working(r.task(r.busy())).Detach()
	r.write(r.glob(r.opts.StateDir, "reports/*/slot.json")[0], "{")
	r.is(errOf(r.operator().Stop(r.ctx, "job")), worker.ErrState)
	r.wantPanes(0)
}

// A straggler is a backend whose panes have gone, and whose agents still have a last word.
type straggler struct {
	backend.Backend
	lastWord func()
}

func (straggler) Attach(context.Context, backend.Ref) (backend.Pane, error) {
	return nil, backend.ErrGone
}

func (s straggler) Reap(context.Context, string) error {
	s.lastWord()
	return nil
}

func TestReportFinishedByAnAgentThatOutlivedItsPaneIsAttached(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task).Detach()
	r.w = r.worker(straggler{r.b, sync.OnceFunc(func() {
		r.open("go")
		r.eventually("the report is finished", func() bool {
			files := r.glob(r.dir, ".panekit/*/report.md")
			return len(files) == 1 && strings.Contains(r.read(files[0]), "PANEKIT-END")
		})
	})})
	res := r.run(task)
	r.wantFailure(res, worker.Errored, backend.ErrLost)
	r.wantAttached(res, firstReport)
}

func TestLogsOfAFailedHeadlessRunAreMasked(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	task.Headless, task.Env = true, map[string]string{"API_KEY": "0123456789abcdef"}
	task.Command = []string{"sh", "-c", `echo "out $API_KEY"; echo "err $API_KEY" >&2; exit 1`}
	logs := r.run(task).File
	r.equal("stdout", r.read(filepath.Join(logs, "stdout.log")), "out ****************\n")
	r.equal("stderr", r.read(filepath.Join(logs, "stderr.log")), "err ****************\n")
	r.equal("the private files", len(r.glob(r.opts.StateDir, "runs/*/private")), 0)
}
