package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

const (
	// pulse is the time between heartbeats, whose replies are what brings a cancel.
	pulse = time.Second
	// maxReaches is the try at which a pane that is out of reach is given up. Tries that end
	// in a late heartbeat or a restart are not limited, since the agent is still at work.
	maxReaches = 100
)

// Progress is what a heartbeat carries.
type Progress struct {
	State screen.State `json:"state,omitempty"`
	// Watch is the command that shows the pane, on its host.
	Watch    []string        `json:"watch,omitempty"`
	Question *agent.Question `json:"question,omitempty"`
}

// Claim is the activity on the shared queue: it pins the task to this host, then runs it.
func (h *Host) Claim(ctx context.Context, job Job) (Result, error) { return h.attend(ctx, job, true) }

// Run is the activity on the host's own queue. The run's id is the same as in
// Claim, so it reattaches to the agent, or returns the stored outcome.
func (h *Host) Run(ctx context.Context, job Job) (Result, error) { return h.attend(ctx, job, false) }

// Answer answers the question that blocks the workflow's agent.
func (h *Host) Answer(ctx context.Context, a Answer) error {
	return h.operator.Answer(ctx, runID(activity.GetInfo(ctx).WorkflowExecution), a.Question, a.Option)
}

func (h *Host) attend(ctx context.Context, job Job, pin bool) (Result, error) {
	flow := activity.GetInfo(ctx).WorkflowExecution
	// The run gets a context of its own, since most ends of ctx must not stop the agent.
	running, end := context.WithCancelCause(context.WithoutCancel(ctx))
	var progress atomic.Pointer[Progress]
	var beating sync.WaitGroup
	beating.Go(func() { end(beat(ctx, running.Done(), &progress)) })
	defer beating.Wait()
	defer end(worker.ErrDetach)

	if pin {
		if err := update(running, h.client, flow, pinUpdate, h.name); err != nil {
			return Result{}, err
		}
	}
	if job.Again {
		h.sweep(running) // the last attempt's agent may be here, in the same directory
	}
	var res worker.Result
	if run, err := h.start(running, runID(flow), job.Task); err != nil {
		res = worker.Failure(err)
	} else {
		h.follow(running, run, &progress)
		res, _ = run.Wait(context.WithoutCancel(ctx)) // the error is in res too
	}
	undecided := res.Finished.IsZero() && res.Error.Retryable
	if undecided && (res.Outcome == worker.Detached || activity.GetInfo(ctx).Attempt < maxReaches) {
		// The agent may live on, so Temporal tries this host again.
		h.sweepSoon()
		return Result{}, temporal.NewApplicationError(res.Error.Message, res.Error.Code)
	}
	return h.result(job, res), nil
}

// beat sends heartbeats until done closes, or returns why the run must end.
// Only a cancel from the workflow stops the agent. A shutdown, a heartbeat that
// came too late and a server out of reach all leave it for the next try.
func beat(ctx context.Context, done <-chan struct{}, progress *atomic.Pointer[Progress]) error {
	for {
		activity.RecordHeartbeat(ctx, progress.Load())
		select {
		case <-time.After(pulse):
		case <-done:
			return nil
		case <-activity.GetWorkerStopChannel(ctx):
			return worker.ErrDetach
		case <-ctx.Done():
			if temporal.IsCanceledError(context.Cause(ctx)) {
				return context.Canceled
			}
			return worker.ErrDetach
		}
	}
}

// start never sets Task.Retry: whether to run a prompt again is for the workflow to say.
func (h *Host) start(ctx context.Context, id string, t Task) (*worker.Run, error) {
	task := worker.Task{
		ID: id, Prompt: t.Prompt, Dir: t.Dir, Command: t.Command, Permission: t.Permission, Model: t.Model,
		// An agent gets no secret of the worker's unless its task names it.
		Inherit: []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TMPDIR", "TZ"},
		Env:     map[string]string{},
	}
	for _, name := range t.Env {
		value, ok := os.LookupEnv(name)
		if !ok {
			return nil, fmt.Errorf("%w: $%s is not set on host %s", backend.ErrInvalid, name, h.name)
		}
		task.Env[name], task.Secrets = value, append(task.Secrets, value)
	}
	var err error
	if task.Timeout, err = t.timeout(); err == nil {
		task.Agent, err = t.profile()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	return h.worker.Start(ctx, task)
}

func (t Task) profile() (*agent.Profile, error) {
	if !t.hasProfileFile() {
		return agent.Builtin(t.Agent)
	}
	text, err := os.ReadFile(t.Agent)
	if err != nil {
		return nil, err
	}
	return agent.ParseProfile(t.Agent, text)
}

// follow passes the run's state to the heartbeats, and its questions to the workflow.
func (h *Host) follow(ctx context.Context, run *worker.Run, progress *atomic.Pointer[Progress]) {
	flow := activity.GetInfo(ctx).WorkflowExecution
	var now Progress
	for e := range run.Events(ctx) {
		asked := now.Question
		switch e.Type {
		case worker.EventStarted, worker.EventReattached:
			now.Watch = e.Watch
		case worker.EventState:
			now.State = e.State
		case worker.EventBlocked:
			now.Question = e.Question
		case worker.EventUnblocked:
			now.Question = nil
		}
		progress.Store(new(now))
		// While we were away, a person may have answered in the pane.
		if ctx.Err() == nil && (now.Question != asked || e.Type == worker.EventReattached) {
			if h.client.SignalWorkflow(ctx, flow.ID, flow.RunID, questionSignal, now.Question) != nil && ctx.Err() == nil {
				run.Detach() // the next try meets the question again
			}
		}
	}
}

// result returns what the workflow is told of a run.
func (h *Host) result(job Job, res worker.Result) Result {
	told := Result{Outcome: res.Outcome}
	if res.Error != nil {
		told = failure(res.Outcome, *res.Error)
	}
	if res.Report != nil {
		told.Report = h.report(job, res)
	}
	told.Reused = res.Reused
	return told
}

// report describes a sealed report. A report is never masked, so that of an
// agent which was given secrets stays out of the history, however small.
func (h *Host) report(job Job, res worker.Result) *Report {
	body := res.Report.Body
	rep := &Report{Place: h.name + ":" + res.ID, Digest: res.Report.Digest, Size: len(body)}
	if len(job.Task.Env) == 0 && len(body) <= job.Inline && utf8.Valid(body) {
		if encoded, _ := json.Marshal(string(body)); len(encoded) <= job.Inline {
			rep.Body = string(body)
		}
	}
	return rep
}
