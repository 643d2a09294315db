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
	return h.w.stored(h.rec)
}

// stored returns a finished run's result, with its report checked against the receipt.
func (w *Worker) stored(rec *record) (Result, error) {
	res := *rec.Result
	if res.Outcome != Sealed {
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
			h.learn(secret.OfProcess(info.PID))
		}
	}
	var end ending
	switch left := whyEnded(ctx); {
	case errors.Is(err, ErrConflict):
		return Result{}, err
	case h.stop:
		end.cause = errStopped
	case errors.Is(left, ErrDetach), left != nil && h.task == nil:
		return Result{}, left
	case left != nil:
		end.cause = left
	case !h.rec.Deadline.IsZero() && !time.Now().Before(h.rec.Deadline):
		end.cause = errDeadline
	case h.isSealed(), !alive && h.slot != nil && h.slot.State().Kind == report.Complete:
		end.cause = report.ErrNoReport // only if finish then finds none
	case alive && h.sweep:
		return Result{}, ErrDetach
	case alive:
		return h.rejoin(ctx)
	case err != nil && !errors.Is(err, backend.ErrGone):
		// The agent may well be alive, so nothing is decided.
		return Result{}, lost(err)
	case h.rec.Delivery.unsent():
		return h.relaunch(ctx)
	case err != nil:
		end.cause = fmt.Errorf("%w: the agent went while nobody was supervising it, after it may have had its prompt", backend.ErrLost)
	default:
		end.cause, end.last = exitError(life.Exit), agent.Status{State: screen.Exited, Exit: life.Exit}
	}
	if res, err := h.finish(ctx, end); err != nil || h.task == nil || !h.task.Retry || ctx.Err() != nil {
		return res, err
	}
	return h.revisit(ctx)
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
		opts.Profile, opts.Launch = h.task.Agent, h.agentLaunch()
		h.rec.terms = h.terms()
	} else {
		var stored storedProfile
		if err := statefile.ReadJSON(h.private(profileFile), formatVersion, &stored); err != nil {
			return Result{}, stateError(err)
		}
		opts.Profile = &stored.Profile
		opts.Launch = agent.Launch{Dir: h.rec.Dir, Permission: h.rec.Permission, Trust: h.rec.Trust, StateDir: h.w.opts.StateDir, Env: map[string]string{}}
		for _, name := range opts.Profile.KeyVariables {
			if slices.Contains(h.rec.Passed, name) {
				opts.Launch.Env[name] = "passed" // the policy asks only whether it has a value
			}
		}
	}
	opts.Launch.Secrets = slices.Concat(opts.Launch.Secrets, h.learnt)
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
	h.pane, err = findPane(ctx, h.backend, h.rec.Ref)
	return err
}

// findPane attaches to ref, which has only a name if the holder died while opening the pane.
func findPane(ctx context.Context, b backend.Backend, ref backend.Ref) (backend.Pane, error) {
	if ref.Pane == "" {
		refs, err := b.List(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(refs, func(r backend.Ref) bool { return r.Name == ref.Name })
		if i < 0 {
			return nil, backend.ErrGone
		}
		ref = refs[i]
	}
	return b.Attach(ctx, ref)
}
