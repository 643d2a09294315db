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
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

func TestSealedRunIsReturnedWithNoLaunch(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	res := r.run(task)
	r.wantSealed(res, 1)
	r.restart()
	task.Retry, task.Prompt = true, strings.ReplaceAll(prompt+"\n", "\n", "\r\n")
	r.wantReused(task, res)
	r.wantAgents(1)
}

func TestCallersWithOneIDShareOneAgent(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	results := make([]worker.Result, 6)
	var callers sync.WaitGroup
	for i := range results {
		w := r.worker(r.memory.Reopen())
		callers.Go(func() { results[i] = r.checked(w.Run(r.ctx, task)) })
	}
	callers.Wait()
	for _, res := range results {
		r.wantSealed(res, 1)
	}
	r.wantAgents(1)
	r.wantPrompts(prompt)
}

func TestWaitingCallerLeavesOrTakesOver(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	first, second, third := r.working(task), r.start(task), r.start(task)
	r.await(second, worker.EventWaiting, 1)
	r.wantFailure(second.Stop(), worker.Cancelled, context.Canceled)
	r.wantFailure(first.Detach(), worker.Detached, worker.ErrDetach)
	r.await(third, worker.EventReattached, 1)
	r.open("go")
	r.wantSealed(r.wait(third), 1)
	r.wantPrompts(prompt)
}

func TestIDOfAnotherTaskIsRefused(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	run := r.working(task)
	for field, change := range map[string]func(*worker.Task){
		"agent":      func(t *worker.Task) { t.Agent, t.Command = agent.Generic(), task.Agent.Command },
		"program":    func(t *worker.Task) { t.Command = []string{"other"} },
		"directory":  func(t *worker.Task) { t.Dir = r.scratch },
		"prompt":     func(t *worker.Task) { t.Prompt += "!" },
		"permission": func(t *worker.Task) { t.Permission = agent.Full },
	} {
		other := task
		change(&other)
		other.Retry = field != "program" && field != "permission" // a retry may change those
		err := errOf(r.w.Start(r.ctx, other))
		r.is(err, worker.ErrConflict)
		r.is(r.w.Check(other), worker.ErrConflict)
		r.contains("the error", err.Error(), field)
	}
	run.Detach()
	r.opts.Connect = nil
	r.is(errOf(r.worker(backendtest.NewMemory(backendtest.MemoryOptions{})).Start(r.ctx, task)), worker.ErrConflict)
	r.open("go")
	r.wantSealed(r.run(task), 1)
}

func TestDirectoryIsTheSameByAnyName(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	task.Dir = filepath.Join(r.dir, "caf\xe9")
	if os.Mkdir(task.Dir, 0o700) != nil { // not every file system takes it
		task.Dir = r.dir
	}
	r.wantSealed(r.run(task), 1)
	link := filepath.Join(r.scratch, "link")
	r.ok(os.Symlink(task.Dir, link))
	task.Dir = link
	r.wantSealed(r.run(task), 1)
}

func TestRetryStartsAFreshAttempt(t *testing.T) {
	r := newRig(t)
	failing := r.task(script{Default: steps{noEndLine, {Fail: "500"}}})
	failing.Timeout, failing.Keep = time.Hour, true
	first := r.run(failing)
	r.wantFailure(first, worker.AgentFailed, worker.ErrTurnFailed)
	deadline := r.receipt().Deadline

	task := r.task(script{Default: steps{{Say: "${PANEKIT_REPORT}"}, r.gate("go"), {Report: backendtest.Whole}}})
	task.Timeout, task.Retry = time.Hour, true
	run := r.working(task)
	r.wantPanes(1)
	if later := r.receipt().Deadline; !later.After(deadline) {
		t.Errorf("the deadline went from %v to %v", deadline, later)
	}
	// The first attempt's file is finished only now, with its own end line.
	r.write(first.File, "Stale.\n"+r.endLine()+"\n")
	r.open("go")
	res := r.wait(run)
	r.wantSealed(res, 1)
	r.equal("the attempt", res.Attempt, 2)
	r.contains("the first attempt's file", r.read(first.File), "Stale.\nPANEKIT-END-")
}

func TestRefusedRetryLeavesTheStoredOutcome(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{{Fail: "500"}}})
	res := r.run(task)
	bad := task
	bad.Retry, bad.Env = true, map[string]string{"a=b": "c"}
	r.is(errOf(r.w.Start(r.ctx, bad)), backend.ErrInvalid)
	r.wantReused(task, res)
}

func TestDeadlineHoldsAcrossARestart(t *testing.T) {
	t.Parallel()
	for name, away := range map[string]bool{"while supervised": false, "while away": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			task.Timeout, task.Keep = time.Second, true
			r.start(task)
			r.restart()
			deadline := r.receipt().Deadline
			if away {
				time.Sleep(time.Until(deadline))
			}
			task.Timeout = time.Hour
			res := r.run(task)
			r.wantFailure(res, worker.TimedOut, context.DeadlineExceeded)
			if res.Finished.Before(deadline) {
				t.Errorf("it ended at %v, before %v", res.Finished, deadline)
			}
			r.wantNothingLeft()
		})
	}
}

func TestDeadlineBoundsAnOpenThatHangs(t *testing.T) {
	r := newRig(t)
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallOpen, Hang: time.Hour, After: true})
	task := r.task(script{})
	task.Timeout = brief
	r.wantFailure(r.run(task), worker.TimedOut, context.DeadlineExceeded)
	r.wantNothingLeft()
}

func TestReportFinishedWhileAwayIsCollected(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]backendtest.Step{"alive": {Say: "Done."}, "exited": {Exit: new(0)}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{r.gate("go"), whole, then}})
			r.working(task)
			r.restart()
			r.open("go")
			r.saw(backendtest.Reported, 1)
			r.wantSealed(r.run(task), 1)
			r.wantPrompts(prompt)
			r.wantNothingLeft()
		})
	}
}

func TestAgentThatWentWhileAwayIsNotStartedAgain(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{r.gate("go"), {Exit: new(7)}}})
	r.working(task)
	r.restart()
	r.open("go")
	r.ok(errOf(r.pane().Wait(r.ctx)))
	res := r.run(task)
	r.wantFailure(res, worker.AgentFailed, backend.ErrExited)
	r.equal("the exit status", res.Exit, new(backend.Exit(7)))
	r.wantAgents(1)
}

func TestRetryReplacesAKeptAgentThatWentWhileAway(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	task.Keep, task.Retry = true, true
	r.working(task)
	r.restart()
	pane := r.pane()
	r.ok(pane.Keys(r.ctx, "C-c"))
	r.ok(errOf(pane.Wait(r.ctx)))
	r.open("go")
	r.wantSealed(r.run(task), 1)
	r.wantPanes(1)
}

func TestAgentThatWentWithoutItsPromptIsReplaced(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Start: steps{r.gate("go")}})
	task.Timeout = time.Hour
	r.start(task)
	r.restart()
	before := r.receipt()
	r.ok(r.pane().Destroy(r.ctx))
	r.open("go")
	r.wantSealed(r.run(task), 1)
	r.equal("the attempt and its deadline", []any{r.receipt().Attempt, r.receipt().Deadline}, []any{2, before.Deadline})
	r.wantPrompts(prompt)
}

func TestRestartTakesUpAnyStepOfTheStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call  backendtest.Calls
		stage worker.Delivery
	}{"open": {backendtest.CallOpen, worker.Queued}, "paste": {backendtest.CallPaste, worker.Pasted}, "Enter": {backendtest.CallKeys, worker.Entered}} {
		for when, after := range map[string]bool{"before ": false, "after ": true} {
			t.Run(when+name, func(t *testing.T) {
				r := newRig(t)
				remove := r.memory.Inject(backendtest.Fault{Calls: c.call, Hang: time.Hour, After: after})
				task := r.task(r.busy())
				var first sync.WaitGroup
				w := r.w
				first.Go(func() { _, _ = w.Run(r.ctx, task) })
				o := r.operator()
				r.eventually("the step is under way", func() bool {
					receipt, err := o.Find("job")
					return err == nil && receipt.Delivery == c.stage
				})
				r.restart()
				first.Wait()
				remove()
				r.open("go")
				r.wantSealed(r.run(task), 1)
				r.wantPrompts(prompt)
				r.wantAgents(1)
			})
		}
	}
}

func TestUnreachablePaneDecidesNothing(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task)
	r.restart()
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallAttach, Times: 1})
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallLiveness})
	task.Retry = true
	r.wantFailure(r.run(task), worker.Errored, backend.ErrLost)
	run := r.start(task)
	r.open("go")
	r.wantSealed(r.wait(run), 1)
	r.wantAgents(1)
}

func TestSealOutlivesItsResultAndALaterEdit(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	run := r.working(task)
	mend := r.obstruct(r.stored("progress.json"))
	r.open("go")
	r.wantSealed(r.wait(run), 1)
	mend()
	r.equal("the stored phase", r.receipt().Phase, worker.Running)
	r.ok(os.MkdirAll(filepath.Dir(r.reportFile()), 0o700))
	r.write(r.reportFile(), "Second thoughts.\n"+r.endLine()+"\n")
	res := r.run(task)
	r.wantSealed(res, 1)
	r.equal("the file that is kept", res.File, r.reportFile())
	r.ok(errOf(r.operator().GC(r.ctx, time.Nanosecond)))
	r.wantNothingLeft()
}
