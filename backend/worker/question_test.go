package worker_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

func dialog(question string, options ...string) backendtest.Step {
	return backendtest.Step{Ask: &backendtest.Dialog{Question: question, Options: options}}
}

var trust = dialog("Trust ${PWD}?", "No, exit", "Yes")

func TestStartUpDialogsAreAnsweredBeforeThePrompt(t *testing.T) {
	r := newRig(t)
	run := r.start(r.task(script{Start: steps{
		trust, dialog("New MCP server found", "Use it", "Continue without it"), dialog("Update available", "Update now", "Skip"),
	}}))
	r.wantSealed(r.wait(run), 1)
	r.equal("the choices", r.texts(backendtest.Chose), []string{"Yes", "Continue without it", "Skip"})
	r.equal("dialog and blocked events", []int{len(r.messages(run, worker.EventDialog)), len(r.messages(run, worker.EventBlocked))}, []int{3, 0})
	r.wantPrompts(prompt)
}

func TestDialogLeftToTheCallerGetsNoKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ask  backendtest.Step
		code string
	}{
		"a login":           {dialog("Log in to continue", "Browser", "Key"), "login"},
		"an unknown menu":   {dialog("Pick a colour", "Red", "Green"), "blocked"},
		"another directory": {dialog("Trust /elsewhere?", "Yes", "No"), "blocked"},
		"a bypass":          {dialog("Bypass permissions?", "Yes", "No"), "blocked"},
		"an inherited key":  {dialog("Use this API key?", "Yes", "No"), "blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Start: steps{c.ask}})
			task.BlockedTimeout = brief
			res := r.run(task)
			r.wantFailure(res, worker.Blocked, agent.ErrBlocked)
			r.equal("the code and the options", []any{res.Error.Code, res.Question.Options}, []any{c.code, c.ask.Ask.Options})
			r.contains("the screen", res.Screen, "Enter to confirm")
			r.equal("the keys", r.texts(backendtest.DialogInput), []string{})
			r.wantPanes(0)
		})
	}
}

func TestLaunchThatWouldTrustUnaskedIsRefusedUntilTrusted(t *testing.T) {
	r := newRig(t)
	r.ok(os.MkdirAll(filepath.Join(r.dir, ".scripted", "hooks"), 0o700))
	task := r.task(script{})
	task.Agent.Interactive.Trusts = true
	r.wantFailure(r.run(task), worker.Blocked, agent.ErrBlocked)
	task.Trust = true
	r.wantSealed(r.run(task), 1)
	r.wantAgents(1)
}

func TestQuestionHoldsTheReminderAndIsAnswered(t *testing.T) {
	r := newRig(t)
	run := r.start(r.hasty(script{Default: steps{permission("rm"), whole}}))
	q := r.await(run, worker.EventBlocked, 1).Question
	r.equal("the stored question", r.receipt().Question, q)
	time.Sleep(6 * brief) // past both of the report's clocks
	r.is(run.Answer(r.ctx, "q0", "Yes"), agent.ErrQuestionGone)
	r.is(run.Answer(r.ctx, q.ID, "Perhaps"), backend.ErrInvalid)
	r.equal("the keys", r.texts(backendtest.DialogInput), []string{})
	r.ok(run.Answer(r.ctx, q.ID, "yes"))
	r.equal("the question withdrawn", r.await(run, worker.EventUnblocked, 1).Question, q)
	r.wantSealed(r.wait(run), 1)
	r.wantPrompts(prompt)
	r.is(run.Answer(r.ctx, q.ID, "yes"), worker.ErrFinished)
}

func TestQuestionIsWithdrawnWhenItGoesOrTheRunEnds(t *testing.T) {
	r := newRig(t)
	first := permission("one")
	first.Ask.Until = r.gate("go").Await
	run := r.start(r.task(script{Default: steps{first, permission("two")}}))
	q := r.await(run, worker.EventBlocked, 1).Question
	r.open("go")
	next := r.await(run, worker.EventBlocked, 2).Question
	r.is(run.Answer(r.ctx, q.ID, "Yes"), agent.ErrQuestionGone)
	run.Stop()
	r.equal("the questions withdrawn",
		[]*agent.Question{r.await(run, worker.EventUnblocked, 1).Question, r.await(run, worker.EventUnblocked, 2).Question}, []*agent.Question{q, next})
	r.equal("the keys", r.texts(backendtest.DialogInput), []string{})
}

func TestResizeKeepsTheQuestion(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{permission("a command whose description is long enough to wrap in a narrow pane"), whole}})
	task.Size = screen.Size{Cols: 200, Rows: 40}
	run := r.start(task)
	q := r.await(run, worker.EventBlocked, 1).Question
	r.ok(r.pane().Resize(r.ctx, screen.Size{Cols: 40, Rows: 40}))
	r.eventually("the dialog has wrapped", func() bool {
		snap, err := run.Snapshot(r.ctx)
		return err == nil && task.Agent.Rules.Classify(snap).Dialog != nil && snap.Size.Cols == 40
	})
	r.eventually("it is answered", func() bool {
		q = r.receipt().Question
		return q != nil && run.Answer(r.ctx, q.ID, "Yes") == nil
	})
	r.wantSealed(r.wait(run), 1)
	r.equal("the choices", r.texts(backendtest.Chose), []string{"Yes"})
}

func TestQuestionKeepsItsIDAcrossARestart(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Start: steps{trust}, Default: steps{permission("it"), whole}})
	q := r.await(r.start(task), worker.EventBlocked, 1).Question
	r.restart()
	run := r.start(task)
	r.ok(run.Answer(r.ctx, q.ID, "Yes"))
	r.wantSealed(r.wait(run), 1)
}

func TestLateAnswerMissesALookalikeQuestion(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*rig, string) error{
		"in the pane":    func(r *rig, _ string) error { return r.pane().Keys(r.ctx, backend.Enter) },
		"by an operator": func(r *rig, id string) error { return r.operator().Answer(r.ctx, "job", id, "Yes") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{permission("it"), {Say: "Allowed."}, r.gate("go"), permission("it")}})
			q := r.await(r.start(task), worker.EventBlocked, 1).Question
			r.restart()
			r.ok(answer(r, q.ID))
			r.awaitScreen("Allowed.")
			run := r.start(task)
			r.open("go")
			r.await(run, worker.EventBlocked, 1)
			r.is(run.Answer(r.ctx, q.ID, "Yes"), agent.ErrQuestionGone)
		})
	}
}

func TestOperatorDoesNotOverruleTheOwnersPolicy(t *testing.T) {
	r := newRig(t, func(o *worker.Options) {
		o.Policy = func(context.Context, agent.Question, agent.Decision) agent.Decision {
			return agent.Decision{Reason: "ask first"}
		}
	})
	run := r.start(r.task(script{Start: steps{trust}}))
	r.equal("the reason", r.await(run, worker.EventBlocked, 1).Question.Reason, "ask first")
	run.Detach()
	r.opts.Policy = nil
	run, err := r.operator().Follow(r.ctx, "job")
	r.ok(err)
	q := r.await(run, worker.EventBlocked, 1).Question
	r.equal("the keys", r.texts(backendtest.DialogInput), []string{})
	r.ok(run.Answer(r.ctx, q.ID, "Yes"))
	r.wantSealed(r.wait(run), 1)
}

func TestAWaitingCallerIsToldOfEachQuestion(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{permission("one"), permission("two"), whole}})
	first := r.start(task)
	r.await(first, worker.EventBlocked, 1)
	second := r.start(task)
	for n := 1; n <= 2; n++ {
		q := r.await(second, worker.EventBlocked, n).Question
		r.equal("the question", q, r.await(first, worker.EventBlocked, n).Question)
		r.ok(second.Answer(r.ctx, q.ID, "Yes"))
		r.equal("the question withdrawn", r.await(second, worker.EventUnblocked, n).Question.ID, q.ID)
	}
	r.wantSealed(r.wait(second), 1)
	r.wantPrompts(prompt)
}

func TestSlowPolicyHoldsUpNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout time.Duration
		end     func(*rig, *worker.Run) worker.Result
		outcome worker.Outcome
	}{
		"the timeout": {3 * time.Second, (*rig).wait, worker.TimedOut},
		"a stop":      {0, func(_ *rig, run *worker.Run) worker.Result { return run.Stop() }, worker.Cancelled},
		"a close": {0, func(r *rig, run *worker.Run) worker.Result {
			r.ok(r.w.Close())
			return r.wait(run)
		}, worker.Detached},
	} {
		t.Run(name, func(t *testing.T) {
			asked, over := make(chan struct{}), make(chan struct{})
			defer close(over)
			r := newRig(t, func(o *worker.Options) {
				// It ignores its context, as a careless one would.
				o.Policy = func(_ context.Context, _ agent.Question, d agent.Decision) agent.Decision {
					close(asked)
					<-over
					return d
				}
			})
			task := r.task(script{Default: steps{permission("it")}})
			task.Timeout = c.timeout
			run := r.start(task)
			<-asked
			r.equal("the outcome", c.end(r, run).Outcome, c.outcome)
		})
	}
}
