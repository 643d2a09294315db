package main

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

// The messages that a task's workflow takes.
const (
	pinUpdate      = "pin"
	questionSignal = "question"
	statusQuery    = "status"
	answerUpdate   = "answer"
)

// A Job is the input of [RunTask].
type Job struct {
	Task     Task     `json:"task"`
	Patience Patience `json:"patience"`
	// Inline is how large a report's body may be, as JSON, to go in the result.
	Inline int `json:"inline"`
	// Again says that there was an earlier attempt.
	Again bool `json:"again,omitempty"`
}

// Status is what a task's workflow knows. With no Host the task is still queued.
type Status struct {
	Task     string          `json:"task"`
	Host     string          `json:"host,omitempty"`
	Question *agent.Question `json:"question,omitempty"`
}

// An Answer holds what [agent.Conversation.Answer] takes.
type Answer struct {
	Question string `json:"question"`
	Option   string `json:"option"`
}

// RunBatch runs each task in a child workflow named BATCH/TASK, and returns their
// results in order. If it is cancelled, they are the details of its error.
func RunBatch(ctx workflow.Context, b Batch) ([]Result, error) {
	if err := b.check(); err != nil {
		return nil, temporal.NewNonRetryableApplicationError(err.Error(), "invalid", nil)
	}
	var children []workflow.Future
	for _, t := range b.Tasks {
		ctx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:          workflow.GetInfo(ctx).WorkflowExecution.ID + "/" + t.ID,
			RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 3},
			ParentClosePolicy:   enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
			WaitForCancellation: true,
		})
		children = append(children, workflow.ExecuteChildWorkflow(ctx, RunTask, Job{Task: t, Patience: b.Patience, Inline: inlineBytes / len(b.Tasks)}))
	}
	results := make([]Result, len(children))
	for i, child := range children {
		if err := child.Get(ctx, &results[i]); err != nil && !details(err, &results[i]) {
			results[i] = interrupted(ctx, err)
		}
		results[i].ID = b.Tasks[i].ID
	}
	if ctx.Err() != nil {
		return nil, temporal.NewCanceledError(results)
	}
	return results, nil
}

// RunTask is one attempt at a task, on one host. Temporal makes the next attempt
// as a new run of this workflow, so an agent is wanted only while its run is open.
func RunTask(ctx workflow.Context, job Job) (Result, error) {
	info := workflow.GetInfo(ctx)
	status := &Status{Task: info.WorkflowExecution.ID}
	if err := status.serve(ctx); err != nil {
		return Result{}, err
	}
	job.Again = info.Attempt > 1
	res, err := status.run(ctx, job)
	if err != nil {
		res = interrupted(ctx, err)
	}
	res.ID, res.Host, res.Attempt, status.Question = job.Task.ID, status.Host, info.Attempt, nil
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
	switch {
	case res.Error == nil:
		return res, nil
	case ctx.Err() != nil:
		return Result{}, temporal.NewCanceledError(res)
	}
	// A usage limit lasts for hours, and only "not-sent" proves that no agent had the prompt.
	again := res.Error.Retryable && res.Outcome != worker.Limited && (job.Task.Rerun || res.Error.Code == worker.CodeNotSent)
	return Result{}, temporal.NewApplicationErrorWithOptions(res.Error.Message, res.Error.Code,
		temporal.ApplicationErrorOptions{NonRetryable: !again, Details: []any{res}})
}

// run offers the job to any host with a free slot. That host pins it before it
// launches anything, and from then on only that host's queue gets it.
func (s *Status) run(ctx workflow.Context, job Job) (res Result, err error) {
	opts := workflow.ActivityOptions{
		StartToCloseTimeout: 365 * 24 * time.Hour, // Task.Timeout is the real bound
		HeartbeatTimeout:    job.Patience.Heartbeat,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		WaitForCancellation: true,
	}
	for s.Host == "" {
		err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, opts), (*Host).Claim, job).Get(ctx, &res)
		if err == nil || ctx.Err() != nil {
			return res, err
		}
		if err := workflow.Sleep(ctx, pulse); err != nil {
			return res, err
		}
	}
	// A host's own queue has no limit on slots, so a job waits there only if no worker is up.
	opts.TaskQueue, opts.ScheduleToStartTimeout = s.Host, job.Patience.Host
	opts.RetryPolicy = &temporal.RetryPolicy{MaximumInterval: 10 * time.Second}
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, opts), (*Host).Run, job).Get(ctx, &res)
	return res, err
}

// serve sets up the handlers through which the host and people reach the workflow.
func (s *Status) serve(ctx workflow.Context) error {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for questions := workflow.GetSignalChannel(ctx, questionSignal); ; {
			var q *agent.Question
			questions.Receive(ctx, &q)
			s.Question = q
		}
	})
	return errors.Join(
		workflow.SetQueryHandler(ctx, statusQuery, func() (Status, error) { return *s, nil }),
		workflow.SetUpdateHandler(ctx, pinUpdate, s.pin),
		workflow.SetUpdateHandlerWithOptions(ctx, answerUpdate, s.answer, workflow.UpdateHandlerOptions{Validator: s.checkAnswer}),
	)
}

func (s *Status) pin(ctx workflow.Context, host string) error {
	// A host would hear of the cancel only at a later heartbeat, when its agent has the prompt.
	if ctx.Err() != nil {
		return errors.New("the task is cancelled")
	}
	if s.Host != "" && s.Host != host {
		return fmt.Errorf("the task is pinned to %s", s.Host)
	}
	s.Host = host
	return nil
}

// checkAnswer runs before an answer is recorded, so a password never enters the history.
func (s *Status) checkAnswer(a Answer) error {
	switch {
	case s.Question == nil || s.Question.ID != a.Question:
		return agent.ErrQuestionGone
	case s.Question.Kind == screen.KindLogin:
		return fmt.Errorf("an answer would be recorded; log in at the pane, on host %s", s.Host)
	}
	return nil
}

func (s *Status) answer(ctx workflow.Context, a Answer) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: s.Host, ScheduleToCloseTimeout: requestTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	err := workflow.ExecuteActivity(ctx, (*Host).Answer, a).Get(ctx, nil)
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(refusal.Message()) // without Temporal's event ids
	}
	return err
}

// interrupted returns the result of an attempt for which no host gave one.
func interrupted(ctx workflow.Context, err error) Result {
	timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
	switch {
	case ctx.Err() != nil:
		return failure(worker.Cancelled, worker.Error{Code: "cancelled", Message: "cancelled; if an agent was started, its host stops it once it is in touch"})
	case timedOut && timeout.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START:
		return failure(worker.Errored, worker.Error{Code: "host-lost", Retryable: true,
			Message: `host lost: its worker did not come back in time, and the agent may have had the prompt; only a task with "rerun" moves`})
	}
	return failure(worker.Errored, worker.Error{Code: "internal", Message: err.Error()})
}

// details reads what a failed or cancelled workflow put in its error.
func details(err error, into any) bool {
	if e, ok := errors.AsType[*temporal.CanceledError](err); ok {
		return e.Details(into) == nil
	}
	e, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && e.Details(into) == nil
}
