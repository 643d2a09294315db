package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// A goal is what a supervisor is to do with a live agent.
type goal int

const (
	// goalFollow supervises it to the end of the run.
	goalFollow goal = iota
	// goalSweep leaves it alone, and only clears up after one that has gone or is out of time.
	goalSweep
	goalStop
)

// A job says what a supervisor is to do with a run. The zero value follows it.
type job struct {
	// task is nil for an operator, who can take a run up but cannot launch it.
	task *Task
	goal goal
	// keptUntil makes a sweep close the kept pane of a run that finished before then.
	keptUntil time.Time
}

// parts are what every step of a run works with. Each owns its state.
type parts struct {
	store   *runStore
	files   *attemptFiles
	link    *paneLink
	secrets *redactor
	events  *emitter
	control *controlServer
}

// A supervisor takes a run through its steps while it has the run's lock: launch or
// recovery, the loop, and the finish. Only a supervisor writes the receipt or types into the pane.
type supervisor struct {
	worker *Worker
	job
	parts
}

func newSupervisor(run *Run, j job, lock *statefile.Lock) *supervisor {
	w, secrets := run.w, newRedactor(j.task)
	events := &emitter{run: run, secrets: secrets}
	store := &runStore{runs: w.store, id: run.id, lock: lock, onLostProgress: func(err error) {
		w.opts.Logger.Warn("progress not stored", "run", run.id, "error", secrets.error(err))
	}}
	return &supervisor{worker: w, job: j, parts: parts{
		store:   store,
		files:   &attemptFiles{store: store, sealer: w.sealer},
		link:    &paneLink{connect: w.connect},
		secrets: secrets,
		events:  events,
		control: run.control,
	}}
}

// supervise brings the run to a result, or to an error that leaves it as it is, and gives up the lock.
func (s *supervisor) supervise(ctx context.Context) (Result, error) {
	res, err := s.takeUp(ctx)
	s.link.close()
	s.files.closeBridge()
	if s.store.current() == nil && !errors.Is(err, ErrState) {
		_ = removeRun(s.store.dir()) // a sweep finds what is left
	}
	s.store.unlock()
	if err != nil {
		return Result{}, s.secrets.error(err)
	}
	return res, nil
}

// takeUp goes on from wherever the stored run stands.
func (s *supervisor) takeUp(ctx context.Context) (Result, error) {
	rec, err := s.store.load()
	switch {
	case errors.Is(err, ErrNoRun) && s.task != nil:
		return s.launch(ctx, time.Time{})
	case err != nil:
		return Result{}, err
	case s.task != nil:
		if err := rec.admits(s.task); err != nil {
			return Result{}, err
		}
	}
	if rec.salvaged && s.goal != goalStop {
		if err := s.store.commit(statefile.Durable, func(r *record) { r.salvaged = false }); err != nil {
			return Result{}, err
		}
	}
	if rec.Phase == Finished {
		return s.revisit(ctx)
	}
	return s.recover(ctx)
}

// revisit deals with a run that has finished.
func (s *supervisor) revisit(ctx context.Context) (Result, error) {
	rec := s.store.current()
	retry := s.task != nil && s.task.Retry && rec.Result.Outcome != Sealed
	if rec.Cleanup == CleanupPending || rec.Cleanup == CleanupKept && (retry || s.closesKeptPane(ctx)) {
		// Two attempts must never have an agent at once.
		if err := s.cleaner().cleanUp(ctx); err != nil && retry {
			return Result{}, fmt.Errorf("end the last attempt: %w", err)
		}
	}
	switch {
	case retry:
		return s.launch(ctx, time.Time{})
	case s.goal != goalFollow:
		return *s.store.current().Result, nil
	}
	res, err := s.worker.stored(s.store.current())
	if err == nil && s.task != nil {
		res.Reused = true
		s.events.emit(Event{Type: EventReused, Message: "the task finished at " + res.Finished.Format(time.RFC3339)})
	}
	return res, err
}

// closesKeptPane is true for a stop, and for a sweep if the pane is too old or has no program left.
func (s *supervisor) closesKeptPane(ctx context.Context) bool {
	if s.goal != goalSweep {
		return s.goal == goalStop
	}
	rec := s.store.current()
	if rec.Result.Finished.Before(s.keptUntil) {
		return true
	}
	state, _, _ := s.link.probe(ctx, rec)
	return state == paneGone || state == paneExited
}

// follow runs the loop on the pane that s.link has, and finishes the run unless we leave it.
// how is EventStarted or EventReattached.
func (s *supervisor) follow(ctx context.Context, opts agent.Options, how EventType) (Result, error) {
	pane := s.link.pane
	info, err := pane.Info(ctx) // without it there is only no command to watch with
	s.store.update(func(r *record) { r.Phase, r.Ref, r.Watch = Running, pane.Ref(), info.Watch })
	s.events.emit(Event{Type: how, Watch: info.Watch})
	if err == nil && how == EventStarted && s.task.Size != (screen.Size{}) && s.task.Size != info.Size {
		s.events.warn("the pane's size", fmt.Errorf("the backend chose %dx%d", info.Size.Cols, info.Size.Rows))
	}
	s.files.backUp()
	end := newLoop(s.parts, s.worker.opts, opts, how == EventReattached).run(ctx)

	if s.files.wereRemoved() {
		if err := s.restore(); err != nil {
			// Nothing could ever reach the agent again. Its file stays.
			err = fmt.Errorf("%w; the agent has been ended, and any report is in %s", err, s.files.slot.Path())
			return Result{}, errors.Join(err, s.link.endAgent(ctx, s.store.current()))
		}
		if errors.Is(end.cause, ErrState) {
			return s.rejoin(ctx)
		}
	}
	if isAny(end.cause, ErrDetach, ErrState) {
		return Result{}, end.cause
	}
	return s.finish(ctx, end)
}

// finish stores the attempt's result and cleans up.
func (s *supervisor) finish(ctx context.Context, end ending) (Result, error) {
	stopped := isStop(end.cause) || isStop(whyEnded(ctx)) && s.goal != goalSweep
	keep := s.store.current().Keep && s.link.pane != nil && !stopped
	return finisher{s.worker, s.parts}.finish(ctx, end, keep)
}
