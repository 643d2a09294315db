package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// errNoTask means that an operator met a run that only its task can start again.
var errNoTask = fmt.Errorf("%w: the agent has gone, and never had its prompt; run the task again", backend.ErrNotSent)

// revisit deals with a run that has finished.
func (h *holder) revisit(ctx context.Context) (Result, error) {
	retry := h.task != nil && h.task.Retry && h.rec.Result.Outcome != Sealed
	if h.rec.Cleanup == CleanupPending || h.rec.Cleanup == CleanupKept && (retry || h.stop || h.sweep && h.keptInVain(ctx)) {
		// Two attempts must never have an agent at once.
		if err := h.cleanUp(ctx); err != nil && retry {
			return Result{}, fmt.Errorf("end the last attempt: %w", err)
		}
	}
	switch {
	case retry:
		return h.launch(ctx, time.Time{})
	case h.sweep, h.stop:
		return *h.rec.Result, nil
	}
	res, err := h.w.stored(h.rec)
	if err == nil && h.task != nil {
		res.Reused = true
		h.run.emit(Event{Type: EventReused, Message: "the task finished at " + res.Finished.Format(time.RFC3339)})
	}
	return res, err
}

// stored returns a finished run's result, with its report checked against the receipt.
func (w *Worker) stored(rec *record) (Result, error) {
	res := *rec.Result
	if rec.Digest == "" {
		return res, nil
	}
	rep, err := w.sealer.Load(rec.slotID())
	switch {
	case errors.Is(err, report.ErrNoReport), err == nil && rep.Digest != rec.Digest:
		return Result{}, fmt.Errorf("%w: run %q sealed %s, which is no longer stored", report.ErrTampered, rec.ID, rec.Digest)
	case errors.Is(err, report.ErrTampered):
		return Result{}, fmt.Errorf("run %q: %w", rec.ID, unnamed(err))
	case err != nil:
		return Result{}, stateError(unnamed(err))
	}
	res.Report = &rep
	return res, nil
}

// unnamed drops the opening words of a sealer's error, which name the slot by an id that no caller knows.
func unnamed(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// recover deals with an attempt whose last holder left before it finished.
func (h *holder) recover(ctx context.Context) (Result, error) {
	var err error
	if h.slot, err = h.w.sealer.Lookup(h.rec.slotID()); err != nil && !errors.Is(err, report.ErrNoSlot) {
		if err = stateError(unnamed(err)); h.stop {
			// Its file stays, for a later run to seal.
			err = errors.Join(err, h.endAgent(ctx))
		}
		return Result{}, err
	}
	var life backend.Liveness
	if err = h.attach(ctx); err == nil {
		life = h.pane.Liveness(ctx)
	} else if errors.Is(err, backend.ErrGone) {
		// The agent can outlive its pane, and finish its report after we have looked. The clean-up tries again.
		_ = h.endAgent(ctx)
	}
	alive := err == nil && life.State != backend.Dead
	if alive {
		if info, err := h.pane.Info(ctx); err == nil {
			h.learn(secret.InProcess(info.PID, h.rec.PassEnv, h.rec.Dir))
		}
	}
	left := whyEnded(ctx)
	f := h.storedFacts(life)
	expired := !h.rec.Deadline.IsZero() && !time.Now().Before(h.rec.Deadline)
	var end ending
	switch {
	case errors.Is(err, ErrConflict):
		return Result{}, err
	case errors.Is(left, ErrDetach) && !h.stop, left != nil && h.task == nil && !h.stop:
		return Result{}, left
	case h.hasSucceeded(f):
		return h.finishSuccess(ctx)
	case h.stop:
		end.cause = errStopped
	case left != nil:
		end.cause = left
	case alive && h.sweep && !expired:
		return Result{}, ErrDetach
	case alive && (!expired || f.finished()):
		// Past the deadline, the plan looks only whether the agent has ended its turn.
		return h.rejoin(ctx)
	case err != nil && !errors.Is(err, backend.ErrGone) && (!expired || f.finished()):
		// The agent may well be alive, so nothing is decided.
		return Result{}, lost(err)
	case expired:
		end.cause = errDeadline
	case h.rec.Delivery.unsent():
		return h.relaunch(ctx)
	case err != nil:
		end.cause = fmt.Errorf("%w: the agent went while nobody was supervising it, after it may have had its prompt", backend.ErrLost)
	default:
		end.cause, end.last = afterExit(f).cause, f.status
	}
	if res, err := h.finish(ctx, end); err != nil || h.task == nil || !h.task.Retry || ctx.Err() != nil {
		return res, err
	}
	return h.revisit(ctx)
}

// storedFacts returns what is known of an attempt without a look at its screen.
func (h *holder) storedFacts(life backend.Liveness) facts {
	f := facts{deliveries: h.rec.deliveries()}
	if life.State == backend.Dead {
		f.status = agent.Status{State: screen.Exited, Exit: life.Exit}
	}
	if h.slot != nil {
		f.file = h.slot.State()
		f.outdated = h.rec.outdates(f.file)
	}
	return f
}

// hasSucceeded says that only storing the result is left to do.
func (h *holder) hasSucceeded(f facts) bool {
	switch {
	case h.slot == nil:
		return false
	case h.isSealed(), f.finished() && h.hasSuccessMark(f.file):
		return true
	case h.rec.Headless:
		return f.finished() // only we write that file, with an answer that could not be sealed
	}
	return f.status.State == screen.Exited && afterExit(f).action == seal
}

// finishSuccess stores the result of an attempt that succeeded while nobody could store it.
func (h *holder) finishSuccess(ctx context.Context) (Result, error) {
	if h.task != nil {
		if err := h.rec.isSameTask(h.task); err != nil {
			return Result{}, err
		}
	}
	rep, err := h.sealed(h.collect(context.WithoutCancel(ctx), h.slot))
	switch {
	case err != nil && h.stop:
		// The agent's file stays, for a later run to seal.
		return Result{}, errors.Join(err, h.endAgent(ctx))
	case err != nil:
		return Result{}, err
	case rep == nil:
		return h.finish(ctx, ending{cause: fmt.Errorf("%w: the file changed after the agent had gone", report.ErrNoReport)})
	}
	return h.finish(ctx, ending{report: rep})
}

// relaunch replaces an agent that went before it had its prompt, under the same deadline.
func (h *holder) relaunch(ctx context.Context) (Result, error) {
	if err := h.release(ctx); err != nil {
		return Result{}, err
	}
	h.warnOfUnsent()
	if h.task != nil {
		return h.launch(ctx, h.rec.Deadline)
	}
	h.note(func(r *record) { r.Cleanup, r.State, r.Question, r.Letters = CleanupDone, "", nil, nil })
	return Result{}, errNoTask
}

// isSealed counts a report that has been tampered with: the agent's part is over.
func (h *holder) isSealed() bool {
	_, err := h.w.sealer.Load(h.rec.slotID())
	return err == nil || errors.Is(err, report.ErrTampered)
}

// rejoin follows an agent that an earlier holder launched.
func (h *holder) rejoin(ctx context.Context) (Result, error) {
	if h.slot == nil {
		return Result{}, fmt.Errorf("%w: the report's slot has been removed; stop the run", ErrState)
	}
	var opts agent.Options
	if h.task != nil {
		// A retry may change the task, but not while its agent lives.
		if err := h.rec.isSameTask(h.task); err != nil {
			return Result{}, err
		}
		opts.Profile, opts.Launch = h.task.Agent, h.agentLaunch()
		h.rec.terms = h.terms()
	} else {
		var stored storedProfile
		if err := statefile.ReadJSON(h.private(profileFile), formatVersion, &stored); err != nil {
			return Result{}, stateError(err)
		}
		opts.Profile = &stored.Profile
		opts.Launch = h.inRun(agent.Launch{Dir: h.rec.Dir, Permission: h.rec.Permission, Trust: h.rec.Trust, Env: map[string]string{}})
		for _, name := range opts.Profile.KeyVariables {
			if slices.Contains(h.rec.Passed, name) {
				opts.Launch.Env[name] = "passed" // the policy asks only whether it has a value
			}
		}
	}
	opts.Launch.Secrets = slices.Concat(opts.Launch.Secrets, h.learnt)
	h.rec.assumeOutdated(h.slot.State())
	if h.rec.PromptAt.IsZero() {
		h.rec.PromptAt = h.w.store.syncedAt(h.rec.ID) // format version 1 lacks it, but was last synced at that Enter
	}
	h.closeAnswered(ctx, opts.Profile.Rules)
	opts.Reports = h.openBridge()
	h.rejoined = true
	return h.supervise(ctx, opts, EventReattached)
}

// closeAnswered retires a question that was answered in the pane while nobody was
// supervising. Otherwise the next like it would get its id, and a late answer with that.
func (h *holder) closeAnswered(ctx context.Context, rules *screen.ScreenRules) {
	if h.rec.Question == nil || rules == nil {
		return
	}
	if snap, err := h.pane.Snapshot(ctx); err == nil {
		if state := rules.Classify(snap).State; state == screen.Working || state == screen.Ready {
			h.rec.ask(nil)
		}
	}
}

// attach sets h.pane, or fails with backend.ErrGone if there certainly is none.
func (h *holder) attach(ctx context.Context) (err error) {
	if h.rec.Headless {
		return backend.ErrGone
	}
	if h.backend == nil {
		b, hangUp, err := h.w.connect(h.rec.Ref.Address)
		if err != nil {
			return err
		}
		h.backend, h.hangUp = b, hangUp
	}
	h.pane, err = backend.Find(ctx, h.backend, h.rec.Ref)
	return err
}
