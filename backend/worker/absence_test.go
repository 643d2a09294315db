package worker_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
)

// These tests take something away from a run: its supervisor's time, its state directory, or room on the disk.

func TestSuspendedSupervisorDoesNotBlameTheAgent(t *testing.T) {
	r := newRealRig(t)
	config := r.config(script{Start: steps{r.gate("ready")}})
	config.StartTimeout = 6 * time.Second
	s := crashtest.Start(t, config)
	s.Await(worker.EventState)
	s.Signal(syscall.SIGSTOP)
	r.open("ready")
	time.Sleep(config.StartTimeout + 2*time.Second) // the passing of this time is what is tested
	s.Signal(syscall.SIGCONT)
	res, _ := s.Wait()
	r.wantSealed(res, 1)
	r.wantPrompts(prompt)
}

func TestWorkFinishedInTimeSucceedsThoughNobodyLookedUntilAfterTheDeadline(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	task.Timeout = 4 * time.Second
	r.working(task)
	r.restart()
	r.open("go")
	r.saw(backendtest.TurnEnded, 1)
	deadline := r.receipt().Deadline
	r.eventually("the deadline has passed", func() bool { return time.Now().After(deadline) })
	r.wantSealed(r.run(task), 1)
}

// removeState removes the state directory, which a supervisor may be writing to.
func (r *rig) removeState() {
	away := filepath.Join(r.scratch, "removed")
	r.ok(os.Rename(r.opts.StateDir, away))
	r.ok(os.RemoveAll(away))
}

func TestRunOutlivesTheRemovalOfItsStateDirectory(t *testing.T) {
	t.Parallel()
	for name, headless := range map[string]bool{"in a pane": false, "headless": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			task.Headless = headless
			run := r.start(task)
			r.saw(backendtest.Prompted, 1)
			r.removeState()
			r.open("go")
			res := r.wait(run)
			r.equal("the outcome", res.Outcome, worker.Sealed)
			r.contains("the warnings", strings.Join(r.messages(run, worker.EventWarning), "\n"), "stored again")
			r.wantReused(task, res)
			r.wantAgents(1)
			r.wantNothingLeft()
		})
	}
}

func TestQueuedMessagesOutliveTheRemovalOfTheStateDirectory(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "one"))
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "two"))
	r.removeState()
	r.open("go")
	r.wantSealed(r.wait(run), 3)
	r.wantPrompts(prompt, "one", "two")
}

func TestRunWhoseStateDirectoryWasRemovedCanBeStopped(t *testing.T) {
	t.Parallel()
	for name, headless := range map[string]bool{"in a pane": false, "headless": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			task.Headless = headless
			run := r.start(task)
			r.saw(backendtest.Prompted, 1)
			r.removeState()
			o := r.operator()
			r.eventually("the run is found again", func() bool { return errOf(o.Find("job")) == nil })
			r.ok(errOf(o.Stop(r.ctx, "job")))
			r.wantFailure(r.wait(run), worker.Cancelled, context.Canceled)
			r.wantNothingLeft()
		})
	}
}

func TestHeldRunIsStoppedThoughNothingCanBeWritten(t *testing.T) {
	r := newRealRig(t)
	config := r.config(r.busy())
	config.FullAt = crashtest.Work
	s := crashtest.Start(t, config)
	s.Await(worker.EventSent)
	r.write(r.stored("requests"), "") // so that no request can be left either
	res, err := r.operator().Stop(r.ctx, "job")
	r.ok(err)
	r.wantFailure(res, worker.Cancelled, context.Canceled)
	s.Wait()
	r.wantEnded(r.saw(backendtest.Started, 1)[0].PID)
}
