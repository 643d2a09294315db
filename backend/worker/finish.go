package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/gate"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// An ending is why an attempt is over: a report if it succeeded, or else a cause.
type ending struct {
	report *report.Report
	cause  error
	// last is the agent's status at the end, and screen what it showed if it has no pane.
	last   agent.Status
	screen string
	// file is for [Result.File].
	file string
	// warning, if any, names the shell jobs that end with the agent.
	warning string
}

// A finisher turns an ending into a stored result.
type finisher struct {
	worker *Worker
	parts
}

// finish stores the result, and cleans up unless the pane is to be kept.
//
// A success is sealed before it is stored, and a failure is stored before its report is
// sealed. So a later supervisor that finds a seal with no result knows that the run succeeded.
func (f finisher) finish(ctx context.Context, end ending, keep bool) (Result, error) {
	ctx, cancel := await.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	res, cleanup := f.result(ctx, end), CleanupPending
	if keep {
		cleanup = CleanupKept
	}
	if end.report != nil {
		// The seal is durable itself.
		f.store.update(func(r *record) { r.finish(res, end.report.Digest, cleanup) })
	} else {
		if err := f.storeFailure(ctx, res, cleanup); err != nil {
			return Result{}, err
		}
		f.cleaner().attachReport(ctx)
	}
	f.events.unsentMessages(f.store.current())
	f.leave(ctx, end)
	if end.report == nil {
		return f.worker.stored(f.store.current())
	}
	final := *f.store.current().Result
	final.Report = end.report
	return final, nil
}

// storeFailure stores a failed attempt's result. If the disk is full it ends the agent
// all the same, and tries again in the room that the attempt's private files took.
func (f finisher) storeFailure(ctx context.Context, res Result, cleanup Cleanup) error {
	err := f.store.commit(statefile.Durable, func(r *record) { r.finish(res, "", cleanup) })
	if err == nil {
		return nil
	}
	if endErr := f.link.endAgent(ctx, f.store.current()); endErr != nil {
		return errors.Join(err, endErr)
	}
	_ = f.files.removePrivate() // the second try tells whether that helped
	if err := f.store.commit(statefile.Durable, func(r *record) { r.finish(res, "", CleanupPending) }); err != nil {
		return fmt.Errorf("the agent has been ended, but the run's outcome could not be stored: %w", err)
	}
	return nil
}

// leave closes the pane and removes the attempt's files, or only the report's folder if the pane is kept.
func (f finisher) leave(ctx context.Context, end ending) {
	if f.store.current().Cleanup == CleanupKept {
		_ = f.files.removeFolder() // the final clean-up tries again
		if err := gate.Abandon(f.files.private()); err != nil {
			f.events.warn("a shell command in the kept pane will wait for a supervisor", err)
		}
		return
	}
	if end.warning != "" {
		f.events.warning(end.warning)
	}
	if f.cleaner().cleanUp(ctx) != nil {
		f.worker.retryCleanup(f.store.id)
	}
}

func isStop(err error) bool {
	return isAny(err, context.Canceled, context.DeadlineExceeded)
}

// result describes an ending, but for its report.
func (f finisher) result(ctx context.Context, end ending) Result {
	rec := f.store.current()
	res := Result{
		ID: rec.ID, Outcome: Sealed, Attempt: rec.Attempt, Started: rec.Started, Finished: time.Now(),
		Session: cmp.Or(end.last.Session, rec.Session), Delivery: rec.Delivery,
	}
	for _, kept := range rec.Earlier {
		res.Earlier = append(res.Earlier, kept.Attempt)
	}
	unsent := rec.Delivery.unsent()
	if end.report != nil {
		if !unsent {
			res.Delivery = Accepted
		}
		return res
	}
	if certainlyUnsent(end.cause) && !unsent {
		end.cause = fmt.Errorf("%w: the run ended at the prompt's Enter", agent.ErrUncertain)
	}
	res.Error, res.Outcome = classify(f.secrets.mask.Error(end.cause))
	res.Question, res.Reset, res.File = end.last.Question, f.secrets.text(end.last.Reset), end.file
	if errors.Is(end.cause, ErrLogin) && errors.Is(end.cause, agent.ErrBlocked) {
		res.Outcome = Blocked
	}
	if unsent && !rec.Resumed {
		res.Session = "" // the id that we chose names no conversation
	}
	if end.last.State == screen.Exited {
		res.Exit = &end.last.Exit
	}
	res.Screen = f.secrets.text(cmp.Or(f.lastScreen(ctx), end.screen))
	return res
}

// lastLook bounds a look at a pane whose backend may be lost, and so may not answer.
const lastLook = 3 * time.Second

// lastScreen is empty if there is no pane to read, or if we could not mask what it shows.
func (f finisher) lastScreen(ctx context.Context) string {
	if f.link.pane == nil || !f.secrets.knowsAll(f.store.current()) {
		return ""
	}
	ctx, cancel := await.WithTimeout(ctx, lastLook)
	defer cancel()
	snap, err := f.link.pane.Snapshot(ctx)
	if err != nil {
		return ""
	}
	return snap.Text()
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
