package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// This file words the reasons for which an attempt fails.

var (
	errDeadline    = because(context.DeadlineExceeded, "the task's time ran out")
	errStopped     = because(context.Canceled, "the run was stopped")
	errProcessHeld = because(context.DeadlineExceeded,
		"for %v the only sign of work was a process that the agent had started", processPatience)
	errMessageDropped = because(report.ErrNoReport,
		"a queued message was not seen to arrive, so the report may not cover it")
)

func startError(prompt Delivery, waited time.Duration) error {
	cause := backend.ErrNotSent
	if prompt == Entered {
		cause = agent.ErrUncertain
	}
	return fmt.Errorf("%w: the agent did not take its prompt within %v", cause, waited)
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

func exitError(f facts) error {
	switch exit := f.status.Exit; {
	case f.finished():
		return because(backend.ErrExited, "the agent wrote its report, and then ended with %v", exit)
	case f.file.Kind == report.Complete:
		return because(backend.ErrExited, "the agent ended with %v, and its report is from before the last message", exit)
	default:
		return because(backend.ErrExited, "the agent ended with %v, and left no finished report", exit)
	}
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

// noReportError says what is wrong with the file, after what became of the agent.
func noReportError(f facts, what string) error {
	switch {
	case f.file.Kind == report.Unusable:
		what = f.file.Err().Error()
	case f.file.Kind == report.Missing:
	case f.outdated, f.waiting > 0:
		what += "; its report is from before the last message"
	case f.file.Kind == report.Unfinished:
		what += "; its report has no end line"
	case f.status.Kind == screen.KindInterrupted:
		what += "; its last turn was interrupted"
	}
	return fmt.Errorf("%w: %s", report.ErrNoReport, what)
}
