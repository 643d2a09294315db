package worker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
)

func TestCancelStopsTheAgentWhateverItsCause(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]error{
		"none": nil,
		// As when errgroup cancels its context.
		"another run's refusal": fmt.Errorf("task 7: %w", backend.ErrInvalid),
		"another run's limit":   worker.ErrLimited,
	} {
		for when, call := range map[string]backendtest.Calls{"at work": 0, "opening": backendtest.CallOpen, "reattaching": backendtest.CallAttach} {
			t.Run(name+" "+when, func(t *testing.T) {
				r := newRig(t)
				task := r.task(r.busy())
				if task.Keep = true; call == backendtest.CallAttach {
					r.working(task).Detach()
				}
				r.memory.Inject(backendtest.Fault{Calls: call, Times: 1, Hang: time.Hour, After: true})
				ctx, cancel := context.WithCancelCause(r.ctx)
				defer cancel(nil)
				result := make(chan worker.Result)
				go func() { result <- r.checked(r.w.Run(ctx, task)) }()
				r.saw(backendtest.Started, 1)
				r.eventually("the run is held", func() bool { return r.receipt().Held })
				time.Sleep(brief) // to get further in, though any moment will do
				cancel(cause)
				res := <-result
				r.wantFailure(res, worker.Cancelled, context.Canceled)
				r.wantNothingLeft()
				r.wantReused(task, res)
			})
		}
	}
}

func TestDetachLeavesTheAgent(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*rig, *worker.Run, context.CancelCauseFunc){
		"Detach":             func(_ *rig, run *worker.Run, _ context.CancelCauseFunc) { run.Detach() },
		"the cause":          func(_ *rig, _ *worker.Run, cancel context.CancelCauseFunc) { cancel(worker.ErrDetach) },
		"the worker closed":  func(r *rig, _ *worker.Run, _ context.CancelCauseFunc) { r.ok(r.w.Close()) },
		"the backend closed": func(r *rig, _ *worker.Run, _ context.CancelCauseFunc) { r.ok(r.b.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ctx, cancel := context.WithCancelCause(r.ctx)
			defer cancel(nil)
			task := r.task(r.busy())
			run, err := r.w.Start(ctx, task)
			r.ok(err)
			r.await(run, worker.EventSent, 1)
			leave(r, run, cancel)
			r.wantFailure(r.wait(run), worker.Detached, worker.ErrDetach)
			r.restart()
			r.open("go")
			r.wantSealed(r.run(task), 1)
			r.wantPrompts(prompt)
		})
	}
}

func TestWaitEndsAloneOrWithItsRun(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(r.ctx)
	run, err := r.w.Start(ctx, r.task(r.busy()))
	r.ok(err)
	impatient, stop := context.WithTimeout(r.ctx, 0)
	defer stop()
	r.wantFailure(r.checked(run.Wait(impatient)), worker.Detached, context.DeadlineExceeded)
	r.wantPanes(1)
	cancel()
	r.wantFailure(r.checked(run.Wait(ctx)), worker.Cancelled, context.Canceled)
	r.wantPanes(0)
}

func TestNothingStartsOnceTheCallerHasLeft(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancelCause(r.ctx)
	cancel(worker.ErrLimited)
	r.wantFailure(r.checked(r.w.Run(ctx, r.task(script{}))), worker.Cancelled, context.Canceled)
	r.ok(r.w.Close())
	r.is(errOf(r.w.Start(r.ctx, r.task(script{}))), worker.ErrDetach)
	r.equal("the state directory", r.glob(r.opts.StateDir, "*/*"), []string{})
}

func TestStubbornTreeEndsWithTheRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ headless, finish bool }{
		"cancelled": {}, "finished": {finish: true}, "headless cancelled": {headless: true}, "headless finished": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			if c.headless && c.finish && runtime.GOOS != "linux" {
				t.Skip("an orphan is found by its environment")
			}
			task := r.task(script{Default: steps{{IgnoreSignals: true}, {Spawn: true}, r.gate("go"), whole}})
			task.Headless = c.headless
			run := r.start(task)
			var tree []proctree.Process
			for _, event := range []backendtest.Event{backendtest.Started, backendtest.Spawned} {
				p, err := proctree.Identify(r.saw(event, 1)[0].PID)
				r.ok(err)
				tree = append(tree, p)
			}
			if c.finish {
				r.open("go")
				r.equal("the outcome", r.wait(run).Outcome, worker.Sealed)
			} else {
				r.wantFailure(run.Stop(), worker.Cancelled, context.Canceled)
			}
			r.equal("the processes left", treetest.Running(tree...), []proctree.Process{})
			r.wantNothingLeft()
		})
	}
}

func TestHeadlessRunHasNoPaneToUseOrLeave(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	task.Headless = true
	run := r.start(task)
	r.is(errOf(run.Send(r.ctx, "more")), errors.ErrUnsupported, backend.ErrNotSent)
	r.is(errOf(r.operator().Snapshot(r.ctx, "job")), errors.ErrUnsupported)
	r.wantFailure(run.Detach(), worker.Cancelled, context.Canceled)
}

func TestKeptPaneStaysUntilItIsStopped(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	task.Keep = true
	r.wantSealed(r.run(task), 1)
	r.wantSealed(r.run(task), 1)
	r.equal("the workspace", r.glob(r.dir, "*"), []string{})
	r.wantGC(0, worker.Collected{})
	o := r.operator()
	snap, err := o.Snapshot(r.ctx, "job")
	r.ok(err)
	r.contains("the screen", snap.Text(), "Done.")
	res, err := o.Stop(r.ctx, "job")
	r.ok(err)
	r.equal("the outcome", res.Outcome, worker.Sealed)
	r.wantNothingLeft()
}

func TestFailedCloseIsTriedAgain(t *testing.T) {
	t.Parallel()
	for name, again := range map[string]func(*rig, worker.Task){
		"by the worker": func(r *rig, _ worker.Task) {
			o := r.operator()
			r.eventually("it is done", func() bool {
				receipt, err := o.Find("job")
				return err == nil && receipt.Cleanup == worker.CleanupDone
			})
		},
		"by the next run": func(r *rig, task worker.Task) { r.wantSealed(r.run(task), 1) },
		"by GC":           func(r *rig, _ worker.Task) { r.wantGC(0, worker.Collected{Cleaned: []string{"job"}}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			remove := r.memory.Inject(backendtest.Fault{Calls: backendtest.CallDestroy})
			task := r.task(script{})
			run := r.start(task)
			r.wantSealed(r.wait(run), 1)
			r.contains("the warning", r.await(run, worker.EventWarning, 1).Message, "clean-up is pending")
			r.contains("the receipt's clean-up error", r.receipt().CleanupError, backendtest.ErrInjected.Error())
			r.wantPanes(1)
			if name != "by the worker" {
				r.restart()
			}
			remove()
			again(r, task)
			r.wantNothingLeft()
		})
	}
}

func TestAgentThatCannotBeClosedIsNotCalledStoppedOrDoubled(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task).Detach()
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallDestroy})
	o := r.operator()
	if res, err := o.Stop(r.ctx, "job"); err == nil || res.Outcome != worker.Cancelled {
		t.Errorf("Stop gave %s, %v", res.Outcome, err)
	}
	run, err := o.Follow(r.ctx, "job")
	r.ok(err)
	r.wantFailure(r.wait(run), worker.Cancelled, context.Canceled)
	task.Retry = true
	r.wantFailure(r.run(task), worker.Errored, backendtest.ErrInjected)
	r.wantAgents(1)
}

func TestStrangerWithOurPanesNameIsLeftAlone(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task).Detach()
	ours := r.pane()
	r.ok(ours.Destroy(r.ctx))
	stranger, err := r.b.Open(r.ctx, backend.Spec{Name: ours.Ref().Name, Argv: script{Journal: r.journalFile()}.Argv()})
	r.ok(err)
	res := r.run(task)
	r.wantFailure(res, worker.Errored, backend.ErrLost)
	r.equal("the screen, and the stranger", []any{res.Screen, stranger.Liveness(r.ctx).State}, []any{"", backend.Alive})
	r.wantPrompts(prompt)
}
