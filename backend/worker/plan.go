package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// facts are all that the next step of a run depends on.
type facts struct {
	status agent.Status
	file   report.FileState
	// prompt and reminder say how far each got; reminder is empty until it falls due.
	prompt, reminder Delivery
	// sendErr is why the prompt was refused or is uncertain.
	sendErr error
	// messages counts the follow-up messages so far, and waiting those not yet delivered.
	messages, waiting int
}

// A step is what to do next. The zero value is to wait for news.
type step struct {
	seal   report.SealedBy
	remind bool
	fail   error
	// wake is when to look again even with no news.
	wake time.Time
}

// A plan decides a run's steps, as a function of the facts and times that it is given.
type plan struct {
	deadline                            time.Time
	startTimeout, blockedTimeout, grace time.Duration

	last facts
	// statusAt, fileAt and freeAt are when the status, the file, and being blocked or not last changed.
	statusAt, fileAt, freeAt time.Time
	worked                   bool // the agent has been seen at work
	// followUp says that a message has yet to have its turn, and may change the file, which is outdated.
	followUp bool
	outdated report.FileState
}

func (p *plan) next(f facts, now time.Time) step {
	p.note(f, now)
	if f.file.Kind == report.Complete && !p.followUp {
		return step{seal: report.ByAgent}
	}
	if !p.deadline.IsZero() && !now.Before(p.deadline) {
		return step{fail: errDeadline}
	}
	s, due := p.decide(f)
	switch {
	case s != step{} && !now.Before(due):
		return s
	case due.IsZero(), !p.deadline.IsZero() && p.deadline.Before(due):
		return step{wake: p.deadline}
	}
	return step{wake: due}
}

var (
	errDeadline = because(context.DeadlineExceeded, "the task's time ran out")
	errStopped  = because(context.Canceled, "the run was stopped")
)

func (p *plan) note(f facts, now time.Time) {
	first, state := p.statusAt.IsZero(), f.status.State
	if first || f.status.Seq != p.last.status.Seq || f.prompt != p.last.prompt || f.reminder != p.last.reminder {
		p.statusAt = now
	}
	if first || f.file != p.last.file {
		p.fileAt = now
	}
	if first || (state == screen.Blocked) != (p.last.status.State == screen.Blocked) {
		p.freeAt = now
	}
	p.worked = p.worked || state == screen.Working && f.status.Evidence != agent.ByInput
	if f.waiting > 0 || f.messages > p.last.messages {
		p.followUp, p.outdated = true, f.file
	}
	p.followUp = f.waiting > 0 || p.followUp && !isReady(f.status) && f.file == p.outdated
	p.last = f
}

// isReady says that the agent is known to be between turns. A still screen does not show that.
func isReady(s agent.Status) bool { return s.State == screen.Ready && s.Evidence != agent.ByStillness }

// decide returns the step that the facts lead to if nothing changes, and when it falls due.
func (p *plan) decide(f facts) (step, time.Time) {
	s := f.status
	rested := later(p.statusAt, p.fileAt)
	unfinished := f.file.Kind == report.Unfinished && s.Kind != screen.KindInterrupted
	switch {
	case s.State == screen.Exited:
		return step{fail: exitError(s.Exit)}, time.Time{}
	case errors.Is(f.file.Err(), report.ErrTooLarge):
		return step{fail: noReportError(f.file, "")}, p.fileAt.Add(p.grace / 3)
	case s.State == screen.Blocked:
		return step{fail: blockedError(s.Question, p.blockedTimeout)}, p.statusAt.Add(p.blockedTimeout)
	case f.prompt.underWay():
		// Until then a failure on screen is an old one, from the conversation being resumed.
		cause := backend.ErrNotSent
		if f.prompt == Entered {
			cause = agent.ErrUncertain
		}
		return step{fail: fmt.Errorf("%w: the agent did not take its prompt within %v", cause, p.startTimeout)}, p.freeAt.Add(p.startTimeout)
	case s.State == screen.Failed, s.State == screen.Limited:
		return step{fail: turnError(s)}, time.Time{}
	case f.prompt == Refused:
		return step{fail: fmt.Errorf("the prompt: %w", f.sendErr)}, time.Time{}
	case s.State == screen.Working:
		return step{}, time.Time{}
	case f.prompt == Uncertain && !p.worked && f.file.Kind == report.Missing:
		return step{fail: fmt.Errorf("the prompt: %w", f.sendErr)}, rested.Add(4 * p.grace)
	case s.State == screen.Unknown && s.Evidence == agent.ByProcess:
		// Nobody can say that a screen has stood when it cannot be read.
		return step{fail: fmt.Errorf("%w: the agent's screen cannot be read", backend.ErrLost)}, rested.Add(max(p.startTimeout, 8*p.grace))
	case !isReady(s):
		if unfinished {
			return step{seal: report.ByQuiet}, rested.Add(8 * p.grace)
		}
		return step{fail: noReportError(f.file, "the agent fell silent")}, rested.Add(8 * p.grace)
	case f.waiting > 0, f.reminder.underWay():
		return step{fail: noReportError(f.file, "the agent takes no input")}, rested.Add(max(p.startTimeout, 8*p.grace))
	case f.reminder == "":
		return step{remind: true}, rested.Add(p.grace)
	case f.reminder == Accepted && unfinished:
		return step{seal: report.ByTurnEnd}, rested.Add(p.grace / 3)
	}
	return step{fail: noReportError(f.file, "the agent stopped, even after a reminder")}, rested.Add(4 * p.grace)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func blockedError(q *agent.Question, waited time.Duration) error {
	err := fmt.Errorf("%w: its %s dialog went unanswered", agent.ErrBlocked, q.Kind)
	if waited >= time.Millisecond {
		err = fmt.Errorf("%w for %v", err, waited)
	}
	if q.Kind == screen.KindLogin {
		err = fmt.Errorf("%w: %w", ErrLogin, err)
	}
	if q.Reason != "" {
		err = fmt.Errorf("%w: %s", err, q.Reason)
	}
	return err
}

func exitError(exit backend.Exit) error {
	return because(backend.ErrExited, "the agent ended with %v, and left no finished report", exit)
}

func turnError(s agent.Status) error {
	cause := ErrTurnFailed
	if s.State == screen.Limited {
		cause = ErrLimited
	} else if s.Kind == screen.KindLogin {
		cause = ErrLogin
	}
	if s.Message == "" {
		return cause
	}
	return fmt.Errorf("%w: %s", cause, s.Message)
}

func noReportError(file report.FileState, why string) error {
	if file.Kind == report.Unusable {
		why = file.Err().Error()
	}
	return fmt.Errorf("%w: %s", report.ErrNoReport, why)
}
