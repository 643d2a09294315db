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
	info, err := h.pane.Info(ctx) // without it there is only no command to watch with
	h.note(func(r *record) { r.Phase, r.Ref, r.Watch = Running, h.pane.Ref(), info.Watch })
	h.run.emit(Event{Type: how, Watch: info.Watch})
	if err == nil && !h.rejoined && h.task.Size != (screen.Size{}) && h.task.Size != info.Size {
		h.warn("the pane's size", fmt.Errorf("the backend chose %dx%d", info.Size.Cols, info.Size.Rows))
	}
	opts.Asked, opts.Policy = h.rec.Asked, h.decide
	if h.rec.OwnPolicy && h.w.opts.Policy == nil {
		// The default might accept what the owner's policy would not.
		opts.Policy = func(agent.Question, agent.Decision) agent.Decision {
			return agent.Decision{Reason: "the run's owner has a policy of its own, and is not supervising"}
		}
	}
	h.untold, h.conv = h.rec.Delivery.underWay(), agent.New(h.pane, opts)

	var end ending
	end.report, end.cause = h.attend(ctx)
	end.last = h.conv.Status()
	_ = h.conv.Close()
	if errors.Is(end.cause, ErrDetach) || errors.Is(end.cause, ErrState) {
		return Result{}, end.cause
	}
	return h.finish(ctx, end)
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

// A watch is the goroutines that feed a plan.
type watch struct {
	// news says that the status or the file has changed, and trouble that one of them has stopped.
	news    chan struct{}
	trouble chan error
	// stopDelivering stops the one that types.
	stopDelivering context.CancelFunc
}

func (w watch) tell() {
	select {
	case w.news <- struct{}{}:
	default:
	}
}

// await waits for a reason to look again, and returns any reason to stop.
func (w watch) await(ctx context.Context, changed <-chan struct{}, until time.Time) error {
	var wake <-chan time.Time
	if !until.IsZero() {
		wake = time.After(time.Until(until))
	}
	select {
	case <-w.news:
	case <-changed:
	case <-wake:
	case err := <-w.trouble:
		return cmp.Or(whyEnded(ctx), err)
	case <-ctx.Done():
	}
	return whyEnded(ctx)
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

// letFinish waits, within a bound, for the turn that wrote the report to end.
func (h *holder) letFinish(ctx context.Context, w watch) {
	ctx, cancel := context.WithTimeout(ctx, h.w.opts.FinishTimeout)
	defer cancel()
	for {
		f, changed := h.facts()
		state := f.status.State
		if entering := state != screen.Exited && (f.prompt == Entered || f.reminder == Entered); !entering {
			w.stopDelivering()
			if state != screen.Working && state != screen.Starting {
				return
			}
		}
		if w.await(ctx, changed, time.Time{}) != nil {
			return
		}
	}
}

// followStatus turns the agent's statuses into events and progress.
func (h *holder) followStatus(ctx context.Context, tell func()) error {
	var last agent.Status
	for {
		s, err := h.conv.Changed(ctx, last.Seq)
		if err != nil {
			// A question that was answered a moment ago must not stay open in the receipt.
			s = h.conv.Status()
		}
		tell()
		h.publish(last, s)
		if last = s; err == nil {
			continue
		}
		if s.Question != nil {
			h.run.emit(Event{Type: EventUnblocked, Question: s.Question})
		}
		if errors.Is(err, backend.ErrExited) {
			return nil
		}
		return lost(err)
	}
}

func (h *holder) publish(last, s agent.Status) {
	asked := s.Question != last.Question
	// An operator who is told of a question must find it in the receipt. The first status is no news to one.
	if s.Seq > 1 && (s.State != last.State || asked || s.Session != last.Session) {
		h.note(func(r *record) {
			r.ask(s.Question)
			r.State, r.Session = s.State, cmp.Or(s.Session, r.Session)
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
}

func (h *holder) followFile(ctx context.Context, tell func()) (err error) {
	for state := (report.FileState{}); err == nil; tell() {
		state, err = h.slot.Changed(ctx, state)
	}
	return err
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
