package worker_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/crashtest"
)

func TestStressMixedRunsHarmNoOtherAndLeaveNothing(t *testing.T) {
	runs, atOnce := 24, 8
	if os.Getenv("PANEKIT_STRESS") == "1" {
		runs, atOnce = 200, 50
	}
	b, err := newSubprocess(backend.Address{})
	if err != nil {
		t.Fatal(err)
	}
	r := rigOn(t, b)
	r.write(r.gate("poller").Await, "") // the first file opened starts the runtime's poller
	checkLeaks := awaittest.LeakCheck(t)

	kinds := []struct {
		turn steps
		want worker.Outcome
	}{
		{nil, worker.Sealed},
		{steps{{Exit: new(1)}}, worker.AgentFailed},
		{steps{permission("it"), whole}, worker.Sealed},
		{steps{{Limit: "7pm"}}, worker.Limited},
		{steps{r.gate("never")}, worker.Cancelled},
		{steps{whole}, worker.Sealed},
	}
	o := r.operator()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range runs {
		group.Go(func() error {
			kind := kinds[i%len(kinds)]
			task := r.task(script{Default: kind.turn, Tells: backendtest.ByOSC})
			task.ID, task.Headless, task.Env = fmt.Sprint(i), i%len(kinds) == 5, map[string]string{"SCRATCH": r.scratch}
			run, err := r.w.Start(r.ctx, task)
			if err != nil {
				return err
			}
			for e := range run.Events(r.ctx) {
				if e.Type == worker.EventWarning {
					t.Errorf("run %d: %s", i, e.Message)
				} else if e.Type == worker.EventBlocked {
					err = o.Answer(r.ctx, task.ID, e.Question.ID, "Yes")
				} else if e.Type == worker.EventSent && kind.want == worker.Cancelled {
					_, err = o.Stop(r.ctx, task.ID)
				}
			}
			if res := r.wait(run); res.Outcome != kind.want {
				t.Errorf("run %d ended as %s, not %s: %v", i, res.Outcome, kind.want, res.Error)
			}
			return err
		})
	}
	r.ok(group.Wait())
	r.equal("the prompts", len(r.texts(backendtest.Prompted)), runs)
	r.wantNothingLeft()
	r.equal("the processes left", crashtest.ProcessesWith(r.scratch), []string{})
	r.ok(r.w.Close())
	checkLeaks()
}

func TestStalledEventReaderHoldsUpNothing(t *testing.T) {
	r := newRig(t)
	run := r.start(r.task(script{}))
	var last worker.Event
	for last = range run.Events(r.ctx) {
		r.wantSealed(r.wait(run), 1)
	}
	r.equal("the last event", last.Type, worker.EventResult)
}

func TestEventsEndWithTheirContext(t *testing.T) {
	r := newRig(t)
	run := r.start(r.task(r.busy()))
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	for range run.Events(ctx) {
		cancel()
	}
	r.equal("the phase", r.receipt().Phase, worker.Running)
}
