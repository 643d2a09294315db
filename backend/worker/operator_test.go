package worker_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// withAndWithoutHolder runs test on the run "job" once it has had an event.
func withAndWithoutHolder(t *testing.T, play func(*rig) script, until worker.EventType, test func(r *rig, o *worker.Operator, held bool)) {
	t.Parallel()
	t.Run("held by another process", func(t *testing.T) {
		r := newRealRig(t)
		s := crashtest.Start(t, r.config(play(r)))
		s.Await(until)
		o := r.operator()
		test(r, o, true)
		r.ok(errOf(o.Stop(r.ctx, "job")))
		res, _ := s.Wait()
		r.equal("the owner's outcome", res.Outcome, r.receipt().Result.Outcome)
		r.equal("the requests left", r.glob(r.stored("requests"), "*"), []string{})
	})
	t.Run("held by nobody", func(t *testing.T) {
		r := newRig(t)
		r.await(r.start(r.task(play(r))), until, 1)
		r.restart()
		test(r, r.operator(), false)
	})
}

func (r *rig) follow(o *worker.Operator) worker.Result {
	r.Helper()
	run, err := o.Follow(r.ctx, "job")
	r.ok(err)
	return r.wait(run)
}

func (r *rig) wantGC(olderThan time.Duration, want worker.Collected) {
	r.Helper()
	got, err := r.operator().GC(r.ctx, olderThan)
	r.ok(err)
	r.equal("what GC did", got, want)
}

func TestOperatorListsFollowsAndVerifies(t *testing.T) {
	withAndWithoutHolder(t, (*rig).busy, worker.EventSent, func(r *rig, o *worker.Operator, held bool) {
		list, err := o.List()
		r.ok(err)
		r.equal("the receipt", []any{len(list), list[0].Held, list[0].Phase, list[0].Delivery, list[0].Objective},
			[]any{1, held, worker.Running, worker.Accepted, "Describe this directory."})
		r.is(errOf(o.Verify("job")), report.ErrNoReport)
		r.wantGC(time.Nanosecond, worker.Collected{})

		ctx, cancel := context.WithCancel(r.ctx)
		run, err := o.Follow(ctx, "job")
		cancel()
		r.ok(err)
		r.wantFailure(r.wait(run), worker.Detached, worker.ErrDetach)

		r.open("go")
		res := r.follow(o)
		r.wantSealed(res, 1)
		rep, err := o.Verify("job")
		r.ok(err)
		r.equal("the verified report", &rep, res.Report)
		r.is(errOf(o.Snapshot(r.ctx, "job")), worker.ErrFinished)
		r.is(o.Interrupt(r.ctx, "job"), worker.ErrFinished)
		r.wantNothingLeft()
	})
}

func TestOperatorAnswers(t *testing.T) {
	play := func(r *rig) script { return script{Default: steps{permission("it"), r.gate("go"), whole}} }
	withAndWithoutHolder(t, play, worker.EventBlocked, func(r *rig, o *worker.Operator, _ bool) {
		q := r.receipt().Question
		r.is(o.Answer(r.ctx, "job", q.ID, "Perhaps"), backend.ErrInvalid)
		r.ok(o.Answer(r.ctx, "job", q.ID, "Yes"))
		r.is(o.Answer(r.ctx, "job", q.ID, "Yes"), agent.ErrQuestionGone)
		r.open("go")
		r.wantSealed(r.follow(o), 1)
		r.equal("the choices", r.texts(backendtest.Chose), []string{"Yes"})
	})
}

func TestOperatorsAnswerMayEndTheRun(t *testing.T) {
	play := func(*rig) script { return script{Default: steps{permission("it"), whole}} }
	withAndWithoutHolder(t, play, worker.EventBlocked, func(r *rig, o *worker.Operator, _ bool) {
		r.ok(o.Answer(r.ctx, "job", r.receipt().Question.ID, "Yes"))
		r.wantSealed(r.follow(o), 1)
	})
}

func TestOperatorQueuesMessages(t *testing.T) {
	withAndWithoutHolder(t, (*rig).busy, worker.EventSent, func(r *rig, o *worker.Operator, _ bool) {
		r.wantDelivery(worker.Queued)(o.Send(r.ctx, "job", "first"))
		r.wantDelivery(worker.Queued)(o.Send(r.ctx, "job", "second"))
		r.is(errOf(o.Send(r.ctx, "job", "\x03")), backend.ErrInvalid, backend.ErrNotSent)
		r.open("go")
		r.wantSealed(r.follow(o), 3)
		r.wantPrompts(prompt, "first", "second")
		r.is(errOf(o.Send(r.ctx, "job", "late")), worker.ErrFinished, backend.ErrNotSent)
	})
}

func TestOperatorInterruptsAndSends(t *testing.T) {
	withAndWithoutHolder(t, (*rig).busy, worker.EventSent, func(r *rig, o *worker.Operator, held bool) {
		r.ok(o.Interrupt(r.ctx, "job"))
		r.equal("the turn's end", r.saw(backendtest.TurnEnded, 1)[0].Text, "interrupted")
		r.eventually("the supervisor knows", func() bool { return !held || r.receipt().State == screen.Ready })
		r.wantDelivery(worker.Accepted)(o.Send(r.ctx, "job", "this instead"))
		r.wantSealed(r.follow(o), 2)
		r.wantPrompts(prompt, "this instead")
	})
}

func TestOperatorReadsScreenAndOutput(t *testing.T) {
	play := func(r *rig) script {
		return script{Default: steps{r.gate("go"), {Say: "News."}, r.gate("never")}}
	}
	withAndWithoutHolder(t, play, worker.EventSent, func(r *rig, o *worker.Operator, _ bool) {
		snap, err := o.Snapshot(r.ctx, "job")
		r.ok(err)
		r.contains("the screen", snap.Text(), "Describe this directory.")
		var pieces []worker.Output
		for out, err := range o.Output(r.ctx, "job", "") {
			r.ok(err)
			r.open("go")
			if pieces = append(pieces, out); strings.Contains(out.Text, "News.") {
				r.ok(errOf(o.Stop(r.ctx, "job")))
			}
		}
		r.contains("the first piece", pieces[0].Text, "Describe this directory.")
		r.equal("that the last is closed", pieces[len(pieces)-1].Closed, true)
	})
}

func TestOperatorStops(t *testing.T) {
	withAndWithoutHolder(t, (*rig).busy, worker.EventSent, func(r *rig, o *worker.Operator, _ bool) {
		for range 2 {
			res, err := o.Stop(r.ctx, "job")
			r.ok(err)
			r.wantFailure(res, worker.Cancelled, context.Canceled)
			r.wantNothingLeft()
		}
	})
}

func TestStopReachesACallerWhoWasWaitingToRetry(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	r.working(task)
	task.Retry = true
	waiting := r.start(task)
	res, err := r.operator().Stop(r.ctx, "job")
	r.ok(err)
	r.wantFailure(res, worker.Cancelled, context.Canceled)
	waiting.Stop()
	r.wantPanes(0)
}

func TestOperatorFindsByUniquePrefix(t *testing.T) {
	r := newRig(t)
	o := r.operator()
	for _, id := range []string{"job-1", "job-10", "other"} {
		task := r.task(r.busy())
		task.ID = id
		r.start(task)
	}
	for prefix, want := range map[string]string{"job-1": "job-1", "job-10": "job-10", "o": "other"} {
		receipt, err := o.FindPrefix(prefix)
		r.ok(err)
		r.equal("the run found", receipt.ID, want)
	}
	r.is(errOf(o.FindPrefix("job")), backend.ErrInvalid)
	for _, err := range []error{
		errOf(o.FindPrefix("")), errOf(o.Find("othe")), errOf(o.Find("x")), errOf(o.Verify("x")), errOf(o.Follow(r.ctx, "x")), errOf(o.Stop(r.ctx, "job")),
		errOf(o.Send(r.ctx, "x", "hello")), errOf(o.Snapshot(r.ctx, "x")), o.Answer(r.ctx, "x", "q", "a"), o.Interrupt(r.ctx, "x"),
	} {
		r.is(err, worker.ErrNoRun)
	}
	for range 2 {
		r.ok(errOf(o.Stop(r.ctx, "job-1")))
	}
	r.wantPanes(2)
	r.equal("the runs stored", len(r.glob(r.opts.StateDir, "runs/*")), 3)
}

func TestGCRemovesReportsOnlyByAge(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	task.Keep = true
	r.wantSealed(r.run(task), 1)
	r.write(r.stored(".receipt.json123"), "left by a crash")
	r.ok(os.Mkdir(r.stored("../husk"), 0o700))
	r.wantGC(0, worker.Collected{})
	r.wantGC(time.Hour, worker.Collected{})
	r.ok(errOf(r.operator().Verify("job")))
	r.wantPanes(1)
	r.wantGC(time.Nanosecond, worker.Collected{Cleaned: []string{"job"}, Removed: []string{"job"}})
	r.equal("the state directory", r.glob(r.opts.StateDir, "*/*"), []string{})
	r.wantNothingLeft()
}

func TestGCFinishesAnUnheldRunThatIsOver(t *testing.T) {
	t.Parallel()
	for want, c := range map[worker.Outcome]struct {
		turn    steps
		timeout time.Duration
	}{
		worker.Sealed:      {turn: steps{whole, {Exit: new(0)}}},
		worker.AgentFailed: {turn: steps{{Exit: new(1)}}},
		worker.TimedOut:    {timeout: 3 * time.Second},
	} {
		t.Run(string(want), func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: append(steps{r.gate("go")}, c.turn...)})
			if task.Timeout = c.timeout; c.timeout > 0 {
				r.start(task).Detach()
				time.Sleep(time.Until(r.receipt().Deadline))
			} else {
				r.working(task).Detach()
				r.open("go")
				r.ok(errOf(r.pane().Wait(r.ctx)))
			}
			r.ok(errOf(r.operator().GC(r.ctx, 0)))
			r.equal("the outcome", r.receipt().Result.Outcome, want)
			r.wantNothingLeft()
		})
	}
}

func TestOperatorNeverLaunches(t *testing.T) {
	r := newRig(t)
	r.start(r.task(script{Start: steps{r.gate("never")}})).Detach()
	r.saw(backendtest.Started, 1)
	r.ok(r.pane().Destroy(r.ctx))
	r.wantGC(0, worker.Collected{Cleaned: []string{"job"}})
	r.wantGC(0, worker.Collected{})
	r.wantFailure(r.follow(r.operator()), worker.Errored, backend.ErrNotSent)
	r.wantNothingLeft()
	r.wantAgents(1)
	r.wantGC(time.Nanosecond, worker.Collected{Removed: []string{"job"}})
}
