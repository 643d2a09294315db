package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// A Run is a task under way. It is safe for concurrent use.
type Run struct {
	w      *Worker
	id     string
	cancel context.CancelCauseFunc
	events eventLog

	// started closes once the run has an agent, has ended, or waits for another owner.
	started     chan struct{}
	markStarted func()
	// refusal is why the task was refused, if that was before started closed.
	refusal error
	// holder is set while we hold the run and its agent can be reached.
	holder atomic.Pointer[holder]

	done   chan struct{}
	result Result
}

// A job says what a holder of a run is to do with it.
type job struct {
	// task is nil for an operator, who can take a run up but cannot launch it.
	task *Task
	// sweep leaves a live agent alone, and stop ends it.
	sweep, stop bool
}

// begin starts holding a run. With a nil lock it first waits for one.
func (w *Worker) begin(ctx context.Context, id string, j job, lock *statefile.Lock) *Run {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &Run{w: w, id: id, cancel: cancel, started: make(chan struct{}), done: make(chan struct{})}
	r.markStarted = sync.OnceFunc(func() { close(r.started) })
	unlink := context.AfterFunc(w.life, func() { cancel(ErrDetach) })
	if w.life.Err() != nil {
		cancel(ErrDetach)
	}
	w.spawn(func() {
		defer close(r.done)
		defer r.markStarted()
		defer cancel(nil)
		defer unlink()
		var err error
		if lock == nil {
			r.emit(Event{Type: EventWaiting})
			r.markStarted()
			lock, err = w.store.waitLock(ctx, id)
		}
		if err == nil {
			r.result, err = (&holder{w: w, run: r, job: j}).hold(ctx, lock)
		}
		if err != nil {
			r.result, _ = failed(id, stopCause(ctx, err))
		}
		r.emit(Event{Type: EventResult, Result: &r.result})
	})
	return r
}

// stopCause gives the end of ctx, whatever its cause, the meaning of a cancel, a timeout or a detach.
func stopCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, cause) && !errors.Is(err, ErrDetach) && !errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w: %s", ctx.Err(), err.Error())
	}
	return err
}

func (r *Run) emit(e Event) {
	e.ID, e.Time = r.id, time.Now()
	attrs := []any{"run", r.id}
	switch {
	case e.Result != nil:
		attrs = append(attrs, "outcome", e.Outcome)
	case e.Question != nil:
		attrs = append(attrs, "question", e.Question.ID, "kind", e.Question.Kind)
	case e.State != "":
		attrs = append(attrs, "state", e.State, "evidence", e.Evidence)
	case e.Message != "":
		attrs = append(attrs, "message", e.Message)
	}
	r.w.opts.Logger.Info(string(e.Type), attrs...)
	r.events.add(e)
}

// ID returns the task's id.
func (r *Run) ID() string { return r.id }

// Events yields the run's events from its first to its result, or until ctx ends.
// Any number may read. One that falls over 1,024 events behind gets [EventMissed].
func (r *Run) Events(ctx context.Context) iter.Seq[Event] { return r.events.all(ctx) }

// Wait returns the run's result, and its Error if it has one. The end of ctx
// ends only the wait.
func (r *Run) Wait(ctx context.Context) (Result, error) {
	select {
	case <-r.done:
		return r.result, r.result.err()
	case <-ctx.Done():
		return Result{ID: r.id, Outcome: Detached}, context.Cause(ctx)
	}
}

// Stop ends the agent, and returns the result: cancelled, unless the report was
// finished. A run that another owner holds is only left.
func (r *Run) Stop() Result { return r.leave(context.Canceled) }

// Detach leaves the agent for a later run of the same id. A subprocess pane
// still ends with its backend.
func (r *Run) Detach() Result { return r.leave(ErrDetach) }

func (r *Run) leave(cause error) Result {
	r.cancel(cause)
	<-r.done
	return r.result
}

// Answer answers a question as [agent.Conversation.Answer] does.
func (r *Run) Answer(ctx context.Context, question, option string) error {
	_, err := r.do(ctx, request{Verb: verbAnswer, Question: question, Text: option})
	return err
}

// Send stores a follow-up message, which the agent gets once, in order, when it is free.
// The report is not sealed while a message waits. If the agent is free now,
// Send waits and returns Accepted; if not it returns Queued at once.
func (r *Run) Send(ctx context.Context, text string) (Delivery, error) {
	rep, err := r.do(ctx, request{Verb: verbSend, Text: text})
	return rep.Delivery, err
}

// Interrupt stops the agent's turn. The run goes on: send a message, or the reminder follows.
func (r *Run) Interrupt(ctx context.Context) error {
	_, err := r.do(ctx, request{Verb: verbInterrupt})
	return err
}

// Snapshot returns the agent's screen, with nothing masked.
func (r *Run) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	rep, err := r.do(ctx, request{Verb: verbPeek})
	return rep.Screen, err
}

func (r *Run) do(ctx context.Context, req request) (reply, error) {
	req.ID = rand.Text()
	if h := r.holder.Load(); h != nil {
		return h.serve(ctx, req)
	}
	return r.w.request(ctx, r.id, req)
}
