package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// A Run is a task under way. It is safe for concurrent use.
type Run struct {
	w  *Worker
	id string
	// given is the context that governs the run.
	given  context.Context
	cancel context.CancelCauseFunc
	events eventLog

	// started closes once the run has an agent, has ended, or waits for another owner.
	started     chan struct{}
	markStarted func()
	// refusal is why the task was refused, if that was before started closed.
	refusal error
	control *controlServer

	done   chan struct{}
	result Result
}

// begin starts supervising a run. With a nil lock it first waits for one.
func (w *Worker) begin(given context.Context, id string, j job, lock *statefile.Lock) *Run {
	ctx, cancel := context.WithCancelCause(given)
	r := &Run{w: w, id: id, given: given, cancel: cancel, started: make(chan struct{}), done: make(chan struct{})}
	r.markStarted = sync.OnceFunc(func() { close(r.started) })
	r.control = &controlServer{onStart: r.markStarted, stopRun: func() { cancel(errStopped) }}
	unlink := context.AfterFunc(w.life, func() { cancel(ErrDetach) })
	if w.life.Err() != nil {
		cancel(ErrDetach)
	}
	w.spawn(func() {
		defer r.markStarted()
		defer close(r.done)
		defer cancel(nil)
		defer unlink()
		var err error
		if lock == nil {
			r.emit(Event{Type: EventWaiting})
			r.markStarted()
			lock, err = r.awaitLock(ctx)
		}
		if err == nil {
			r.result, err = newSupervisor(r, j, lock).supervise(ctx)
		}
		if err != nil {
			r.result, _ = failed(id, err)
		}
		if isRefusal(err) && !await.Closed(r.started) {
			r.refusal = err
		}
		// In JSON the event's own Question hides the result's.
		r.emit(Event{Type: EventResult, Result: r.result, Question: r.result.Question})
	})
	return r
}

// whyEnded returns the end of ctx as a cancel, a timeout or a detach, or nil. Any other
// cause is only quoted: under errgroup it is some other run's failure, not this one's.
func whyEnded(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(cause, ErrDetach):
		return ErrDetach
	case errors.Is(err, cause) && errors.Is(err, context.Canceled):
		return errStopped
	case errors.Is(err, cause):
		return because(err, "the caller's time ran out")
	}
	return because(err, "%v", cause)
}

func (r *Run) emit(e Event) {
	e.ID, e.Time = r.id, time.Now()
	attrs := []any{"run", r.id}
	switch {
	case e.Type == EventResult:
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

// Wait returns the run's result, and its Error if it has one. The end of ctx ends
// only the wait, as Detached, unless the run's own context has ended too.
func (r *Run) Wait(ctx context.Context) (Result, error) {
	select {
	case <-r.done:
	case <-ctx.Done():
		if !await.Closed(r.done) && r.given.Err() == nil {
			return failed(r.id, fmt.Errorf("%w: stopped waiting: %w", ErrDetach, whyEnded(ctx)))
		}
		<-r.done
	}
	return r.result, r.result.err()
}

// Stop ends the agent, and returns the result: cancelled, unless the run had ended already.
// A whole report is sealed and attached. A run that another owner holds is only left.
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
// The message asks for the report to be brought up to date, and the run succeeds only with one written after it.
// If the agent is free now, Send waits and returns Accepted; if not it returns Queued at once.
// An error matches [backend.ErrNotSent] or [agent.ErrUncertain].
func (r *Run) Send(ctx context.Context, text string) (Delivery, error) {
	if err := r.w.checkText("message", text); err != nil {
		return delivered(reply{}, err)
	}
	return delivered(r.do(ctx, request{Verb: verbSend, Text: text}))
}

// Interrupt stops the agent's turn. The run goes on: send a message, or the reminder follows.
func (r *Run) Interrupt(ctx context.Context) error {
	_, err := r.do(ctx, request{Verb: verbInterrupt})
	return err
}

// Snapshot returns the agent's screen, with nothing masked.
func (r *Run) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	rep, err := r.do(ctx, request{Verb: verbPeek, Unmasked: true})
	return rep.Screen, err
}

func (r *Run) do(ctx context.Context, req request) (reply, error) {
	req.ID = rand.Text()
	if rep, served, err := r.control.serve(ctx, req); served {
		return rep, err
	}
	return r.w.request(ctx, r.id, req)
}
