package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
)

// launch starts a new attempt, with the given deadline or else a new one.
func (s *supervisor) launch(ctx context.Context, deadline time.Time) (Result, error) {
	if err := whyEnded(ctx); err != nil {
		return Result{}, err
	}
	previous := s.store.current()
	rec := s.starter().newRecord(previous, deadline)
	if previous != nil {
		rec.Earlier = s.worker.keepAttempt(previous)
	}
	if err := s.store.replace(rec); err != nil {
		return Result{}, err
	}
	run := s.runInPane
	if rec.Headless {
		run = s.runHeadless
	}
	res, err := run(ctx)
	if s.store.current().Phase != Opening || !isRefusal(err) {
		return res, err
	}
	// Nothing started, so the id is left as it was found.
	_ = s.files.remove()
	_ = s.worker.sealer.Remove(rec.slotID())
	if previous == nil {
		s.store.forget()
		return Result{}, err
	}
	return Result{}, errors.Join(err, s.store.replace(previous))
}

func (s *supervisor) runInPane(ctx context.Context) (Result, error) {
	spec, opts, err := s.starter().preparePane()
	if err != nil {
		return Result{}, err
	}
	opening, cancel := s.store.current().untilDeadline(ctx)
	defer cancel()
	err = s.link.open(opening, s.worker.backend, spec)
	switch cause := cmp.Or(whyEnded(opening), err); {
	case err == nil:
		return s.follow(ctx, opts, EventStarted)
	case errors.Is(cause, ErrDetach):
		return Result{}, cause
	case isRefusal(cause):
		// The backend's wording has the pane's name, which means nothing to the caller.
		return Result{}, cmp.Or(s.worker.checkLaunch(s.task), cause)
	default:
		return s.finish(ctx, ending{cause: cause})
	}
}

func (s *supervisor) runHeadless(ctx context.Context) (Result, error) {
	job, err := s.starter().prepareHeadless()
	if err != nil {
		return Result{}, err
	}
	if err := s.store.commit(statefile.Durable, func(r *record) { r.Phase, r.Delivery = Running, Entered }); err != nil {
		return Result{}, err
	}
	ctx, cancel := s.store.current().untilDeadline(ctx)
	defer cancel()
	s.events.emit(Event{Type: EventStarted})
	end, err := headlessRun{s.parts, s.task.Agent, s.starter().agentLaunch()}.run(ctx, job)
	if err != nil {
		return Result{}, err
	}
	return s.finish(ctx, end)
}

// keepAttempt returns the attempts to keep when another follows r's. It forgets the slot of one that left nothing.
func (w *Worker) keepAttempt(r *record) []keptAttempt {
	if r.Result == nil || r.Digest == "" && r.Result.File == "" {
		_ = w.sealer.Remove(r.slotID()) // it holds no report, and its folder is dealt with
		return r.Earlier
	}
	kept := Attempt{Number: r.Attempt, Outcome: r.Result.Outcome, Digest: r.Digest, File: r.Result.File}
	if rep, err := w.sealer.Load(r.slotID()); err == nil {
		kept.Path = rep.Path
	}
	return append(slices.Clone(r.Earlier), keptAttempt{kept, r.slotID()})
}

// isRefusal says that err, from a launch, stopped it before anything was started.
func isRefusal(err error) bool {
	return !errors.Is(err, ErrState) &&
		isAny(err, backend.ErrInvalid, backend.ErrUnavailable, errors.ErrUnsupported, ErrConflict, agent.ErrBlocked)
}

// untilDeadline returns a context that also ends at the attempt's deadline.
func (r *record) untilDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, r.Deadline, errDeadline)
}
