package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

const (
	// cleanupBound bounds each step of ending a run, which goes on when the run's context has ended.
	cleanupBound = 30 * time.Second
	// cleanupRetry is the pause before a failed clean-up is tried again. It doubles each time.
	cleanupRetry = time.Second
)

// finish stores the run's result and cleans up. Whatever the cause of stopping, a finished report wins.
func (h *holder) finish(ctx context.Context, rep *report.Report, cause error) (Result, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	res := h.newResult()
	var last agent.Status
	if h.conv != nil {
		last = h.conv.Status()
		_ = h.conv.Close()
		res.Session = cmp.Or(last.Session, res.Session)
	}
	if rep == nil && h.slot != nil {
		if sealed, err := h.slot.Seal(ctx); err == nil {
			rep = &sealed
		} else if !nothingToSeal(err) {
			return Result{}, h.abandon(stateError(err))
		}
	}
	if rep != nil {
		res.Outcome = Sealed
	} else {
		h.describeFailure(ctx, &res, last, cause)
	}
	return h.conclude(ctx, res, rep)
}

func (h *holder) newResult() Result {
	return Result{ID: h.rec.ID, Attempt: h.rec.Attempt, Started: h.rec.Started, Finished: time.Now(), Session: h.rec.Session}
}

// conclude stores a result, which has no report in it yet, and cleans up.
func (h *holder) conclude(ctx context.Context, res Result, rep *report.Report) (Result, error) {
	keep := h.rec.Keep && h.pane != nil && res.Outcome != Cancelled && res.Outcome != TimedOut
	// A sealed report is durable itself, and a later holder would find it.
	safety := statefile.Durable
	if rep != nil {
		safety = statefile.Atomic
	}
	if err := h.amend(safety, func(r *record) {
		r.Phase, r.Result, r.Session, r.State, r.Question, r.Cleanup = Finished, new(res), res.Session, "", nil, CleanupPending
		if rep != nil {
			r.Digest = rep.Digest
		}
		if keep {
			r.Cleanup = CleanupKept
		}
	}); err != nil {
		if rep == nil {
			// The agent must not run on, though why it was stopped is lost.
			return Result{}, errors.Join(err, h.release(ctx))
		}
		h.warn("the report is sealed, but the receipt does not say so", err)
	}
	if slices.ContainsFunc(h.rec.Letters, func(l letter) bool { return l.ID != reminderID && l.Delivery.unsent() }) {
		h.warn("a message", backend.ErrNotSent)
	}
	if keep {
		_, _ = h.slot.Cleanup() // the final clean-up tries again
		_ = h.pane.Detach()
	} else if err := h.cleanUp(ctx); err != nil {
		h.warn("clean-up is pending", err)
		h.w.retryCleanup(h.rec.ID)
	}
	res = *h.rec.Result
	res.Report = rep
	return res, nil
}

// abandon lets go of the pane, leaving the run for a later holder.
func (h *holder) abandon(err error) error {
	if h.pane != nil {
		_ = h.pane.Detach()
	}
	return err
}

func (h *holder) describeFailure(ctx context.Context, res *Result, last agent.Status, cause error) {
	res.Error, res.Outcome = classify(cause)
	res.Error.Message = h.mask.Mask(res.Error.Message)
	res.Question, res.Reset = last.Question, last.Reset
	if errors.Is(cause, agent.ErrBlocked) && res.Error.Code == "login" {
		res.Outcome = Blocked
	}
	if h.rec.Delivery.unsent() && h.task != nil && h.task.Resume == "" {
		res.Session = "" // the id that we chose names no conversation
	}
	if last.State == screen.Exited {
		res.Exit = &last.Exit
	}
	if h.pane == nil {
		return
	}
	// A backend that is lost may not answer.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if snap, err := h.pane.Snapshot(ctx); err == nil {
		res.Screen = h.mask.Mask(snap.Text())
	}
}

// cleanUp releases what a finished attempt holds, and records how that went.
func (h *holder) cleanUp(ctx context.Context) error {
	err := h.release(ctx)
	h.note(func(r *record) {
		r.Cleanup, r.CleanupError = CleanupDone, ""
		if err != nil {
			r.Cleanup, r.CleanupError = CleanupPending, h.masked(err).Message
		}
	})
	return err
}

// release ends the attempt's pane and processes, then removes its files.
func (h *holder) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	var err error
	if h.pane == nil {
		err = h.attach(ctx)
	}
	if err == nil {
		err = h.pane.Destroy(ctx)
		_ = h.pane.Detach()
		h.pane = nil
		if err == nil {
			return h.tidy()
		}
	}
	if errors.Is(err, backend.ErrGone) {
		err = nil
	}
	// Without the pane, only the marker says which processes are ours.
	if h.rec.Headless {
		err = reapHeadless(ctx, h.rec.Marker)
	} else if reaper, ok := h.backend.(backend.Reaper); ok {
		err = errors.Join(err, reaper.Reap(ctx, h.rec.Marker))
	}
	return errors.Join(err, h.tidy())
}

func (h *holder) tidy() error {
	return errors.Join(h.tidyReport(), os.RemoveAll(h.private()))
}

// tidyReport removes the attempt's folder, or names in the result the file that must stay.
func (h *holder) tidyReport() error {
	slot, err := h.w.sealer.Lookup(h.rec.slotID())
	if errors.Is(err, report.ErrNoSlot) {
		return nil
	} else if err != nil {
		return err
	}
	kept, err := slot.Cleanup()
	if h.rec.Result != nil && kept != "" {
		h.rec.Result.File = kept
	}
	if err != nil {
		return fmt.Errorf("remove the report's folder: %w", err)
	}
	return nil
}

// keptInVain says that a kept pane's program has ended, or the pane gone.
func (h *holder) keptInVain(ctx context.Context) bool {
	if err := h.attach(ctx); err != nil {
		return errors.Is(err, backend.ErrGone)
	}
	if h.pane.Liveness(ctx).State == backend.Dead {
		return true
	}
	_ = h.pane.Detach()
	return false
}

// retryCleanup tries a pending clean-up again, until it works or the worker closes.
func (w *Worker) retryCleanup(id string) {
	w.spawn(func() {
		for pause := cleanupRetry; ; pause = min(2*pause, time.Hour) {
			select {
			case <-time.After(pause):
			case <-w.life.Done():
				return
			}
			if rec, err := w.store.load(id); err != nil || rec.Cleanup != CleanupPending {
				return
			}
			if lock, _ := w.store.tryLock(id); lock != nil {
				<-w.begin(w.life, id, job{sweep: true}, lock).done
			}
		}
	})
}
