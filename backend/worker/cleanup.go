package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/report"
)

const (
	// cleanupBound bounds each step of ending a run, which goes on when the run's context has ended.
	cleanupBound = 30 * time.Second
	// cleanupRetry is the pause before a failed clean-up is tried again. It doubles each time.
	cleanupRetry = time.Second
)

// cleanUp releases what a finished attempt holds, and records how that went.
func (h *holder) cleanUp(ctx context.Context) error {
	err := h.release(ctx)
	state, why := CleanupDone, ""
	if err != nil {
		h.warn("clean-up is pending", err)
		state, why = CleanupPending, h.masked(err).Message
	}
	h.note(func(r *record) { r.Cleanup, r.CleanupError = state, why })
	return err
}

// keep leaves a finished attempt's pane open.
func (h *holder) keep() {
	_ = h.tidyReport() // the final clean-up tries again
	if h.rec.Result.File != "" {
		h.note(func(*record) {})
	}
}

// release ends the attempt's agent and removes its files.
func (h *holder) release(ctx context.Context) error {
	if err := h.endAgent(ctx); err != nil {
		// The private files stay: an agent may read its permissions from them for as long as it lives.
		return errors.Join(err, h.tidyReport())
	}
	// The agent may have finished its file as it was ended, or an earlier holder may have died before sealing it.
	h.attachReport(context.WithoutCancel(ctx))
	return h.tidy()
}

// endAgent ends the attempt's pane and processes.
func (h *holder) endAgent(ctx context.Context) error {
	ctx, cancel := await.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	if h.rec.Headless {
		return reapHeadless(ctx, h.rec.Marker)
	}
	err := h.destroyPane(ctx)
	if err == nil {
		return nil
	}
	// Without the pane, only the marker says which processes are ours.
	if reaper, ok := h.backend.(backend.Reaper); ok {
		if reapErr := reaper.Reap(ctx, h.rec.Marker); reapErr != nil {
			return errors.Join(unlessGone(err), reapErr)
		}
		if errors.Is(err, backend.ErrLost) && !errors.Is(err, backend.ErrGone) {
			// A backend can close a pane that it cannot reach, once the program has ended.
			err = h.destroyPane(ctx)
		}
	}
	return unlessGone(err)
}

func (h *holder) destroyPane(ctx context.Context) error {
	if h.pane == nil {
		if err := h.attach(ctx); err != nil {
			return err
		}
	}
	defer h.detach()
	return h.pane.Destroy(ctx)
}

func unlessGone(err error) error {
	if errors.Is(err, backend.ErrGone) {
		return nil
	}
	return err
}

func (h *holder) tidy() error { return errors.Join(h.tidyReport(), h.removePrivate()) }

func (h *holder) removePrivate() error {
	h.closeBridge() // or it could put its shim back while the folder is being removed
	return stateError(os.RemoveAll(h.private()))
}

// tidyReport removes the attempt's folder, or names in the result the file that must stay.
func (h *holder) tidyReport() error {
	slot, err := h.w.sealer.Lookup(h.rec.slotID())
	if errors.Is(err, report.ErrNoSlot) {
		return nil
	} else if err != nil {
		return stateError(unnamed(err))
	}
	kept, err := slot.Cleanup()
	if res := h.rec.Result; res != nil && (kept != "" || res.File == slot.Path()) {
		res.File = kept
	}
	if err != nil {
		return fmt.Errorf("remove the report's folder: %w", err)
	}
	return nil
}

// keptInVain says that a kept pane is too old, has gone, or has no program left.
func (h *holder) keptInVain(ctx context.Context) bool {
	if h.rec.Result.Finished.Before(h.keptUntil) {
		return true
	}
	if err := h.attach(ctx); err != nil {
		return errors.Is(err, backend.ErrGone)
	}
	return h.pane.Liveness(ctx).State == backend.Dead
}

// retryCleanup tries a pending clean-up again, until it works or the worker closes.
func (w *Worker) retryCleanup(id string) {
	w.spawn(func() {
		for pause := cleanupRetry; ; pause = min(2*pause, time.Hour) {
			if !await.Pause(w.life, pause) {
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
