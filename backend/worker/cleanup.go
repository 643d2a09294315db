package worker

import (
	"context"
	"errors"
	"time"

	"github.com/panekit/panekit/internal/await"
)

const (
	// cleanupBound bounds each step of ending a run, which goes on when the run's context has ended.
	cleanupBound = 30 * time.Second
	// cleanupRetry is the pause before a failed clean-up is tried again. It doubles each time.
	cleanupRetry = time.Second
)

// A cleaner ends what an attempt started, and removes its files.
type cleaner struct{ parts }

func (p parts) cleaner() cleaner { return cleaner{p} }

// cleanUp clears away a finished attempt, and records how that went.
func (c cleaner) cleanUp(ctx context.Context) error {
	err := c.clear(ctx)
	state, why := CleanupDone, ""
	if err != nil {
		c.events.warn("clean-up is pending", err)
		state, why = CleanupPending, c.secrets.error(err).Message
	}
	c.store.update(func(r *record) { r.Cleanup, r.CleanupError = state, why })
	return err
}

// clear ends the attempt's agent and removes its files.
func (c cleaner) clear(ctx context.Context) error {
	if err := c.link.endAgent(ctx, c.store.current()); err != nil {
		// The private files stay: an agent may read its permissions from them for as long as it lives.
		return errors.Join(err, c.files.removeFolder())
	}
	// The agent may have finished its file as it was ended, or an earlier supervisor may have died before sealing it.
	c.attachReport(context.WithoutCancel(ctx))
	return c.files.remove()
}

// attachReport seals the whole file of an attempt that has failed, if there is one.
// If that cannot be done the file stays where it is, and the result names it.
func (c cleaner) attachReport(ctx context.Context) {
	if rec := c.store.current(); rec.Result == nil || rec.Digest != "" {
		return
	}
	slot, _ := c.files.storedSlot() // removing the folder reports a slot that is damaged
	if slot == nil {
		return
	}
	rep, err := sealedOrNil(c.files.collect(ctx, slot))
	if err != nil {
		c.events.warn("the report is not sealed", err)
	} else if rep != nil {
		c.store.update(func(r *record) { r.Digest = rep.Digest })
	}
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
				<-w.begin(w.life, id, job{goal: goalSweep}, lock).done
			}
		}
	})
}
