package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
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

// finish stores the run's result and cleans up.
//
// A success is sealed before it is stored, and a failure is stored before its report is
// sealed. So a later holder that finds a seal with no result knows that the run succeeded.
func (h *holder) finish(ctx context.Context, end ending) (Result, error) {
	stopped := isStop(end.cause) || isStop(whyEnded(ctx)) && !h.sweep
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	res, cleanup := h.result(ctx, end), CleanupPending
	if h.rec.Keep && h.pane != nil && !stopped {
		cleanup = CleanupKept
	}
	conclude := func(r *record) {
		r.ask(nil)
		r.Phase, r.Result, r.Cleanup = Finished, &res, cleanup
		r.Session, r.Delivery, r.State = res.Session, res.Delivery, ""
		if end.report != nil {
			r.Digest = end.report.Digest
		}
	}
	if end.report != nil {
		h.note(conclude) // the seal is durable itself
	} else {
		if err := h.storeFailure(ctx, conclude); err != nil {
			return Result{}, err
		}
		h.attachReport(ctx)
	}
	h.warnOfUnsent()
	if h.rec.Cleanup == CleanupKept {
		h.keep()
		if err := gate.Abandon(h.private()); err != nil {
			h.warn("a shell command in the kept pane will wait for a supervisor", err)
		}
	} else {
		if end.warning != "" {
			h.run.emit(Event{Type: EventWarning, Message: end.warning})
		}
		if h.cleanUp(ctx) != nil {
			h.w.retryCleanup(h.rec.ID)
		}
	}
	if end.report == nil {
		return h.w.stored(h.rec)
	}
	final := *h.rec.Result
	final.Report = end.report
	return final, nil
}

// storeFailure stores a failed attempt's result. If the disk is full it ends the agent
// all the same, and tries again in the room that the attempt's private files took.
func (h *holder) storeFailure(ctx context.Context, conclude func(*record)) error {
	err := h.commit(statefile.Durable, conclude)
	if err == nil {
		return nil
	}
	if endErr := h.endAgent(ctx); endErr != nil {
		return errors.Join(err, endErr)
	}
	_ = h.removePrivate() // the second try tells whether that helped
	err = h.commit(statefile.Durable, func(r *record) {
		conclude(r)
		r.Cleanup = CleanupPending
	})
	if err != nil {
		return fmt.Errorf("the agent has been ended, but the run's outcome could not be stored: %w", err)
	}
	return nil
}

// attachReport seals the whole file of an attempt that has failed, if there is one.
// If that cannot be done the file stays where it is, and the result names it.
func (h *holder) attachReport(ctx context.Context) {
	if h.rec.Result == nil || h.rec.Digest != "" {
		return
	}
	slot, err := h.w.sealer.Lookup(h.rec.slotID())
	if err != nil {
		return // the clean-up reports a slot that is damaged
	}
	rep, err := h.collect(ctx, slot)
	switch {
	case err == nil:
		h.note(func(r *record) { r.Digest = rep.Digest })
	case !nothingToSeal(err):
		h.warn("the report is not sealed", err)
	}
}

func isStop(err error) bool {
	return isAny(err, context.Canceled, context.DeadlineExceeded)
}

// collect returns the report that is sealed, whatever has become of the agent's file since, or else seals a whole file.
func (h *holder) collect(ctx context.Context, slot *report.Slot) (report.Report, error) {
	rep, err := h.w.sealer.Load(h.rec.slotID())
	if errors.Is(err, report.ErrNoReport) {
		return slot.Seal(ctx)
	}
	return rep, err
}

func nothingToSeal(err error) bool {
	return isAny(err, report.ErrNoReport, report.ErrUnfinished, report.ErrUnusable, report.ErrChanged)
}

// sealed takes the outcome of a seal that makes the run a success. It returns neither report nor error if there was nothing to seal.
func (h *holder) sealed(rep report.Report, err error) (*report.Report, error) {
	switch {
	case err == nil:
		h.tellPromptSent()
		h.run.emit(Event{Type: EventSealed, Message: rep.Digest})
		return &rep, nil
	case nothingToSeal(err):
		return nil, nil
	}
	return nil, stateError(err)
}

// result describes an ending, but for its report.
func (h *holder) result(ctx context.Context, end ending) Result {
	res := Result{
		ID: h.rec.ID, Outcome: Sealed, Attempt: h.rec.Attempt, Started: h.rec.Started, Finished: time.Now(),
		Session: cmp.Or(end.last.Session, h.rec.Session), Delivery: h.rec.Delivery,
	}
	for _, kept := range h.rec.Earlier {
		res.Earlier = append(res.Earlier, kept.Attempt)
	}
	if end.report != nil {
		if !res.Delivery.unsent() {
			res.Delivery = Accepted
		}
		return res
	}
	unsent := h.rec.Delivery.unsent()
	if certainlyUnsent(end.cause) && !unsent {
		end.cause = fmt.Errorf("%w: the run ended at the prompt's Enter", agent.ErrUncertain)
	}
	res.Error, res.Outcome = classify(h.mask.Error(end.cause))
	res.Question, res.Reset, res.File = end.last.Question, h.mask.Mask(end.last.Reset), end.file
	if errors.Is(end.cause, ErrLogin) && errors.Is(end.cause, agent.ErrBlocked) {
		res.Outcome = Blocked
	}
	if unsent && !h.rec.Resumed {
		res.Session = "" // the id that we chose names no conversation
	}
	if end.last.State == screen.Exited {
		res.Exit = &end.last.Exit
	}
	if h.pane != nil && h.knowsSecrets() {
		// A backend that is lost may not answer.
		ctx, cancel := context.WithTimeout(ctx, lastLook)
		defer cancel()
		if snap, err := h.pane.Snapshot(ctx); err == nil {
			end.screen = snap.Text()
		}
	}
	res.Screen = h.mask.Mask(end.screen)
	return res
}

// lastLook bounds a look at the screen of a run that is ending.
const lastLook = 3 * time.Second

func (h *holder) warnOfUnsent() {
	for _, l := range h.rec.Letters {
		if !l.isReminder() && (l.Delivery == Queued || l.Delivery == Pasted) {
			h.warn("a queued message", backend.ErrNotSent)
		}
	}
}
