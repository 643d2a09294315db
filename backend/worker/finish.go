package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// An ending is why an attempt is over: a report, or else a cause.
type ending struct {
	report *report.Report
	cause  error
	// last is the agent's status at the end, and screen what it showed if it has no pane.
	last   agent.Status
	screen string
	// file is for [Result.File].
	file string
}

// finish stores the run's result and cleans up. Whatever the cause of stopping, a finished report wins.
func (h *holder) finish(ctx context.Context, end ending) (Result, error) {
	stopped := isStop(end.cause) || isStop(whyEnded(ctx)) && !h.sweep
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	if end.report == nil && h.slot != nil {
		var err error
		if end.report, err = h.collect(ctx); err != nil {
			if stopped {
				// The agent's file stays, for a later run to seal.
				err = errors.Join(err, h.endAgent(ctx))
			}
			return Result{}, err
		}
	}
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
		// A sealed report is durable itself, and a later holder would find it.
		h.note(conclude)
	} else if err := h.commit(statefile.Durable, conclude); err != nil {
		// The agent must not run on, though why it was stopped is lost.
		return Result{}, errors.Join(err, h.endAgent(ctx))
	}
	h.warnOfUnsent()
	if cleanup == CleanupKept {
		h.keep()
	} else if h.cleanUp(ctx) != nil {
		h.w.retryCleanup(h.rec.ID)
	}
	final := *h.rec.Result
	final.Report = end.report
	return final, nil
}

func isStop(err error) bool {
	return isAny(err, context.Canceled, context.DeadlineExceeded)
}

// collect returns the report that is sealed, whatever has become of the agent's
// file since, or else seals a finished file. It returns nil if there is neither.
func (h *holder) collect(ctx context.Context) (*report.Report, error) {
	rep, err := h.w.sealer.Load(h.rec.slotID())
	if errors.Is(err, report.ErrNoReport) {
		rep, err = h.slot.Seal(ctx)
	}
	return h.sealed(rep, err)
}

// sealed takes the outcome of a seal. It returns neither report nor error if there was nothing to seal.
func (h *holder) sealed(rep report.Report, err error) (*report.Report, error) {
	switch {
	case err == nil:
		h.tellPromptSent()
		h.run.emit(Event{Type: EventSealed, Message: rep.Digest})
		return &rep, nil
	case isAny(err, report.ErrNoReport, report.ErrUnfinished, report.ErrUnusable, report.ErrChanged):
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
	res.Error, res.Outcome = classify(end.cause)
	res.Error.Message = h.mask.Mask(res.Error.Message)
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
		if l.ID != reminderID && (l.Delivery == Queued || l.Delivery == Pasted) {
			h.warn("a queued message", backend.ErrNotSent)
		}
	}
}
