package worker

import (
	"cmp"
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
	info, _ := h.pane.Info(ctx) // without it there is only no command to watch with
	h.note(func(r *record) { r.Phase, r.Ref, r.Watch = Running, h.pane.Ref(), info.Watch })
	h.run.emit(Event{Type: how, Watch: info.Watch})
	opts.Asked, opts.Policy = h.rec.Asked, h.decide
	h.conv = agent.New(h.pane, opts)

	rep, cause := h.attend(ctx)
	if rep == nil && (errors.Is(cause, ErrDetach) || errors.Is(cause, ErrState)) {
		_ = h.conv.Close()
		return Result{}, h.abandon(cause)
	}
	return h.finish(ctx, rep, cause)
}

// decide is the caller's policy, with an event for each dialog that it answers.
func (h *holder) decide(q agent.Question, decision agent.Decision) agent.Decision {
	if h.w.opts.Policy != nil {
		decision = h.w.opts.Policy(q, decision)
	}
	if decision.Proceed || decision.Option != "" {
		h.run.emit(Event{Type: EventDialog, Question: &q})
	}
	return decision
}

// attend runs the plan, and all that feeds it, until it gives a report or a reason to stop.
func (h *holder) attend(ctx context.Context) (rep *report.Report, cause error) {
	helping, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer dismiss()
	defer h.run.holder.Store(nil)
	defer h.setClosed(true)

	news, trouble := make(chan struct{}, 1), make(chan error, 3)
	tell := func() {
		select {
		case news <- struct{}{}:
		default:
		}
	}
	helpers.Go(func() { trouble <- h.followStatus(helping, tell) })
	helpers.Go(func() { trouble <- h.followFile(helping, tell) })
	helpers.Go(func() { trouble <- h.deliverAll(helping) })
	defer h.openMailbox(helping)()
	h.run.holder.Store(h)
	h.run.markStarted()

	p := plan{deadline: h.rec.Deadline, startTimeout: h.w.opts.StartTimeout, blockedTimeout: h.rec.BlockedTimeout, grace: h.rec.ReportGrace}
	for {
		f, changed := h.facts()
		s := p.next(f, time.Now())
		switch {
		case s.fail != nil:
			return nil, s.fail
		case s.remind:
			if err := h.post(reminderID, h.slot.Reminder()); err != nil {
				return nil, err
			}
		case s.seal != "":
			if rep, err := h.seal(helping, f, s.seal); rep != nil || err != nil {
				if rep != nil {
					h.letFinish(ctx, news)
				}
				return rep, err
			}
		}
		var wake <-chan time.Time
		if !s.wake.IsZero() {
			wake = time.After(time.Until(s.wake))
		}
		select {
		case <-news:
		case <-changed:
		case <-wake:
		case err := <-trouble:
			if err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, stopCause(ctx, context.Cause(ctx))
		}
	}
}

// facts returns the facts now, and a channel that closes when the record changes.
func (h *holder) facts() (facts, <-chan struct{}) {
	h.mu.Lock()
	f, changed := facts{prompt: h.rec.Delivery, sendErr: h.sendErr}, h.changed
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
	f.status = h.conv.Status()
	f.file = h.slot.State()
	return f, changed
}

// seal returns neither a report nor an error if the facts have changed under it.
func (h *holder) seal(ctx context.Context, f facts, by report.SealedBy) (*report.Report, error) {
	h.setClosed(true)
	if now, _ := h.facts(); now.messages != f.messages {
		h.setClosed(false)
		return nil, nil
	}
	var rep report.Report
	var err error
	if by == report.ByAgent {
		rep, err = h.slot.Seal(ctx)
	} else {
		rep, err = h.slot.SealUnfinished(ctx, f.file, by)
	}
	switch {
	case err == nil:
		h.run.emit(Event{Type: EventSealed, Message: rep.Digest})
		return &rep, nil
	case nothingToSeal(err):
		h.setClosed(false)
		return nil, nil
	}
	return nil, stateError(err)
}

func nothingToSeal(err error) bool {
	return errors.Is(err, report.ErrNoReport) || errors.Is(err, report.ErrUnfinished) ||
		errors.Is(err, report.ErrUnusable) || errors.Is(err, report.ErrChanged)
}

// letFinish waits, within a bound, for the turn that wrote the report to end.
func (h *holder) letFinish(ctx context.Context, news <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, h.w.opts.FinishTimeout)
	defer cancel()
	for ctx.Err() == nil {
		f, changed := h.facts()
		entering := f.status.State != screen.Exited && (f.prompt == Entered || f.reminder == Entered)
		if f.status.State != screen.Working && !entering {
			return
		}
		select {
		case <-news:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// followStatus turns the agent's statuses into events and progress.
func (h *holder) followStatus(ctx context.Context, tell func()) error {
	var last agent.Status
	defer func() {
		if last.Question != nil {
			h.run.emit(Event{Type: EventUnblocked, Question: last.Question})
		}
	}()
	for {
		s, err := h.conv.Changed(ctx, last.Seq)
		if errors.Is(err, backend.ErrExited) {
			return nil
		} else if err != nil {
			return lost(err)
		}
		tell()
		asked := s.Question != last.Question
		// An operator who is told of a question must find it in the receipt. The first status is no news to one.
		if s.Seq > 1 && (s.State != last.State || asked || s.Session != last.Session) {
			h.note(func(r *record) {
				r.State, r.Question, r.Session = s.State, s.Question, cmp.Or(s.Session, r.Session)
				if s.Question != nil {
					r.Asked = s.Question.Number - 1
				} else if last.Question != nil {
					r.Asked = last.Question.Number
				}
			})
		}
		if asked && last.Question != nil {
			h.run.emit(Event{Type: EventUnblocked, Question: last.Question})
		}
		if s.State != last.State {
			h.run.emit(Event{Type: EventState, State: s.State, Evidence: s.Evidence})
		}
		if asked && s.Question != nil {
			h.run.emit(Event{Type: EventBlocked, Question: s.Question})
		}
		last = s
	}
}

func (h *holder) followFile(ctx context.Context, tell func()) (err error) {
	for state := (report.FileState{}); err == nil; tell() {
		state, err = h.slot.Changed(ctx, state)
	}
	return err
}

// lost is the error for a pane that can no longer be read, for whatever reason.
func lost(err error) error {
	if errors.Is(err, backend.ErrLost) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrLost, err)
}
