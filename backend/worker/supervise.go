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
	h.backup = backUp(h.private())

	end := h.attend(ctx)
	end.last = h.tellable(h.conv.Status())
	_ = h.conv.Close()
	if h.wasRemoved() {
		if err := h.restore(); err != nil {
			// Nothing could ever reach the agent again. Its file stays.
			err = fmt.Errorf("%w; the agent has been ended, and any report is in %s", err, h.slot.Path())
			return Result{}, errors.Join(err, h.endAgent(ctx))
		}
		if errors.Is(end.cause, ErrState) {
			return h.rejoin(ctx)
		}
	}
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

// sealAgain is the longest pause after a seal that was abandoned because the facts had changed.
const sealAgain = 100 * time.Millisecond

// attend runs the plan, and all that feeds it, until it gives a report or a reason to stop.
func (h *holder) attend(ctx context.Context) ending {
	p := plan{limits: limits{h.rec.Deadline, h.w.opts.StartTimeout, h.rec.BlockedTimeout, h.rec.ReportGrace}}
	h.setSealing(false)

	helping, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	delivering, stopDelivering := context.WithCancel(helping)
	w := watch{make(chan struct{}, 1), make(chan error, 3)}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer dismiss()
	helpers.Go(func() { w.trouble <- h.followStatus(helping, w.tell) })
	helpers.Go(func() { w.trouble <- h.followFile(helping, w.tell) })
	helpers.Go(func() { w.trouble <- h.deliverAll(delivering) })
	defer h.openDesk()()
	defer h.setSealing(true)
	defer stopDelivering()

	for checkedAt := time.Now(); ; {
		f, changed := h.facts()
		jobs := h.countProcesses(helping, &f)
		var err error
		switch s := p.next(f, time.Now()); s.action {
		case wait:
			err = w.await(ctx, changed, s.due)
		case warnOfStall:
			h.warn("the run goes on", fmt.Errorf("the agent has shown no progress for %v; look at its screen, or stop it", stallWarning))
		case remind:
			err = h.post(ctx, reminderPrefix+"-"+NewID(), h.slot.Reminder())
		case fail:
			err = s.cause
		case seal:
			var rep *report.Report
			if rep, err = h.seal(helping, f); rep != nil {
				return ending{report: rep, warning: jobsWarning(jobs, f.status.Jobs, h.mask)}
			}
			if err == nil {
				err = w.await(ctx, nil, time.Now().Add(sealAgain))
			}
		}
		if err == nil && time.Since(checkedAt) > heartbeat/2 {
			if checkedAt = time.Now(); h.wasRemoved() {
				err = errRemoved
			}
		}
		if err != nil {
			return ending{cause: err}
		}
	}
}

// facts returns the facts now, but for the processes, and a channel that closes when the record changes.
func (h *holder) facts() (facts, <-chan struct{}) {
	h.mu.Lock()
	f, changed := facts{deliveries: h.rec.deliveries(), sendErr: h.sendErr}, h.changed.Next()
	h.mu.Unlock()
	if f.sendErr == nil {
		// It failed under an earlier holder, if at all.
		f.sendErr = map[Delivery]error{Refused: backend.ErrNotSent, Uncertain: agent.ErrUncertain}[f.prompt]
	}
	// In this order, a delivery comes with the status that follows it, and a turn's end with the file that it left.
	f.status, f.progressAt = h.tellable(h.conv.Status()), h.conv.LastProgress()
	f.file = h.slot.State()
	h.mu.Lock()
	f.outdated = h.rec.outdates(f.file)
	h.mu.Unlock()
	return f, changed
}

// countProcesses adds the agent's processes to f, and returns the shell jobs among them.
func (h *holder) countProcesses(ctx context.Context, f *facts) []backend.Process {
	if !countsProcesses(*f) {
		return nil
	}
	h.mu.Lock()
	promptAt := h.rec.PromptAt
	h.mu.Unlock()
	processes, err := startedSince(ctx, h.pane, promptAt)
	jobs := shellJobs(processes)
	f.processes, f.jobs = len(processes), len(jobs)
	if err != nil {
		f.processes = 1 // a failed look is no proof that none is at work
	}
	return jobs
}

// seal seals the file as f has it. It returns neither a report nor an error if the facts have changed.
func (h *holder) seal(ctx context.Context, f facts) (sealed *report.Report, err error) {
	h.setSealing(true)
	defer func() { h.setSealing(sealed != nil) }()
	if now, _ := h.facts(); now.deliveries != f.deliveries || now.status.Seq != f.status.Seq {
		return nil, nil
	}
	rep, err := h.slot.SealUnfinished(ctx, f.file, report.ByTurnEnd)
	if errors.Is(err, report.ErrTooLarge) {
		// Its state allows for an end line, and so does not show this.
		return nil, fmt.Errorf("%w: %s", report.ErrNoReport, err.Error())
	}
	if sealed, err = h.sealed(rep, err); err != nil {
		h.markSuccess(f.file)
	}
	return sealed, err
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
