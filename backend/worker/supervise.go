package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// supervise follows the agent in h.pane to the end of the run, or until we detach.
func (h *holder) supervise(ctx context.Context, opts agent.Options, how EventType) (Result, error) {
	info, err := h.pane.Info(ctx) // without it there is only no command to watch with
	h.note(func(r *record) { r.Phase, r.Ref, r.Watch = Running, h.pane.Ref(), info.Watch })
	h.run.emit(Event{Type: how, Watch: info.Watch})
	if err == nil && !h.rejoined && h.task.Size != (screen.Size{}) && h.task.Size != info.Size {
		h.warn("the pane's size", fmt.Errorf("the backend chose %dx%d", info.Size.Cols, info.Size.Rows))
	}
	opts.Asked, opts.Policy = h.rec.Asked, h.decide
	if h.rec.OwnPolicy && h.w.opts.Policy == nil {
		// The default might accept what the owner's policy would not.
		opts.Policy = func(context.Context, agent.Question, agent.Decision) agent.Decision {
			return agent.Decision{Reason: "the run's owner has a policy of its own, and is not supervising"}
		}
	}
	h.untold, h.conv = h.rec.Delivery.underWay(), agent.New(h.pane, opts)

	var end ending
	end.report, end.cause = h.attend(ctx)
	end.last = h.tellable(h.conv.Status())
	_ = h.conv.Close()
	if errors.Is(end.cause, ErrDetach) || errors.Is(end.cause, ErrState) {
		return Result{}, end.cause
	}
	return h.finish(ctx, end)
}

// decide is the caller's policy, with an event for each dialog that it answers.
func (h *holder) decide(ctx context.Context, q agent.Question, decision agent.Decision) agent.Decision {
	if h.w.opts.Policy != nil {
		decision = h.w.opts.Policy(ctx, q, decision)
	}
	if decision.Proceed || decision.Option != "" {
		h.run.emit(Event{Type: EventDialog, Question: h.tellable(agent.Status{Question: &q}).Question})
	}
	return decision
}

// attend runs the plan, and all that feeds it, until it gives a report or a reason to stop.
func (h *holder) attend(ctx context.Context) (*report.Report, error) {
	p := plan{deadline: h.rec.Deadline, startTimeout: h.w.opts.StartTimeout, blockedTimeout: h.rec.BlockedTimeout, grace: h.rec.ReportGrace}

	helping, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	delivering, stopDelivering := context.WithCancel(helping)
	w := watch{make(chan struct{}, 1), make(chan error, 3), stopDelivering}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer dismiss()
	helpers.Go(func() { w.trouble <- h.followStatus(helping, w.tell) })
	helpers.Go(func() { w.trouble <- h.followFile(helping, w.tell) })
	helpers.Go(func() { w.trouble <- h.deliverAll(delivering) })
	defer h.openDesk()()
	defer h.setClosed(true)
	defer stopDelivering()

	for {
		f, changed := h.facts()
		s := p.next(f, time.Now())
		var rep *report.Report
		err := s.fail
		if s.remind {
			err = h.post(reminderID, h.slot.Reminder())
		} else if s.seal != "" {
			rep, err = h.seal(helping, f, s.seal)
		}
		if rep != nil {
			h.letFinish(ctx, w)
			return rep, nil
		}
		if err == nil {
			err = w.await(ctx, changed, s.wake)
		}
		if err != nil {
			return nil, err
		}
	}
}

// facts returns the facts now, and a channel that closes when the record changes.
func (h *holder) facts() (facts, <-chan struct{}) {
	h.mu.Lock()
	f, changed := facts{prompt: h.rec.Delivery, sendErr: h.sendErr}, h.changed.Next()
	for _, l := range h.rec.Letters {
		if l.ID == reminderID {
			f.reminder = l.Delivery
			continue
		}
		if f.messages++; l.Delivery.underWay() {
			f.waiting++
		}
	}
	h.mu.Unlock()
	if f.sendErr == nil {
		// It failed under an earlier holder, if at all.
		f.sendErr = map[Delivery]error{Refused: backend.ErrNotSent, Uncertain: agent.ErrUncertain}[f.prompt]
	}
	// In this order, a delivery comes with the status that follows it, and an exit with the file that it left.
	f.status = h.tellable(h.conv.Status())
	f.file = h.slot.State()
	return f, changed
}

// seal returns neither a report nor an error if the facts have changed under it.
func (h *holder) seal(ctx context.Context, f facts, by report.SealedBy) (sealed *report.Report, err error) {
	h.setClosed(true)
	defer func() { h.setClosed(sealed != nil) }()
	if now, _ := h.facts(); now.messages != f.messages {
		return nil, nil
	}
	if by == report.ByAgent {
		return h.sealed(h.slot.Seal(ctx))
	}
	rep, err := h.slot.SealUnfinished(ctx, f.file, by)
	if errors.Is(err, report.ErrTooLarge) {
		// Its state allows for an end line, and so does not show this.
		return nil, fmt.Errorf("%w: %s", report.ErrNoReport, err.Error())
	}
	return h.sealed(rep, err)
}

// unseenWork is how long after the seal an agent that has shown no sign of work is still taken to be at it.
const unseenWork = 250 * time.Millisecond

// letFinish waits, within a bound, for the turn that wrote the report to end.
func (h *holder) letFinish(ctx context.Context, w watch) {
	ctx, cancel := context.WithTimeout(ctx, h.w.opts.FinishTimeout)
	defer cancel()
	for doubtUntil := time.Now().Add(unseenWork); ; {
		f, changed := h.facts()
		var wake time.Time
		switch s := f.status; {
		case s.State != screen.Exited && (f.prompt == Entered || f.reminder == Entered):
		case s.State != screen.Working && s.State != screen.Starting:
			return
		case s.Evidence != agent.ByInput:
			w.stopDelivering()
		case time.Now().Before(doubtUntil):
			w.stopDelivering()
			wake = doubtUntil
		default:
			// The conversation is still waiting for the turn to begin, and the report shows that it has been.
			return
		}
		if w.await(ctx, changed, wake) != nil {
			return
		}
	}
}

// lost is the error for a pane that cannot be reached, for whatever reason.
func lost(err error) error {
	switch {
	case errors.Is(err, backend.ErrDetached):
		// The backend was closed under us, which leaves a multiplexer's agent at work.
		return fmt.Errorf("%w: %w", ErrDetach, err)
	case errors.Is(err, backend.ErrLost):
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrLost, err)
}
