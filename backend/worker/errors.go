package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

var (
	// ErrDetach, as the cause of a run's context, leaves its agent for a later run.
	ErrDetach = errors.New("detached")
	// ErrConflict means that the task's id belongs to a different task.
	ErrConflict = errors.New("the id is in use")
	// ErrNoRun means that no run has that id.
	ErrNoRun = errors.New("no such run")
	// ErrFinished means that the run has ended, so there is no agent to talk to.
	ErrFinished = errors.New("the run has finished")
	// ErrLogin means that the agent needs a person to log in.
	ErrLogin = errors.New("login needed")
	// ErrLimited means that the agent has hit a usage limit.
	ErrLimited = errors.New("usage limit reached")
	// ErrTurnFailed means that the agent's turn ended in an error.
	ErrTurnFailed = errors.New("the agent's turn failed")
	// ErrState means that the state directory could not be read or written.
	// The run is left as it was, to be taken up once that is mended.
	ErrState = errors.New("state directory")
)

// An Error is a failure in a form that can be stored. It matches, with [errors.Is], its code's sentinel:
//
//	login           ErrLogin                  timeout        context.DeadlineExceeded
//	limited         ErrLimited                cancelled      context.Canceled
//	turn-failed     ErrTurnFailed             detached       ErrDetach
//	agent-exited    backend.ErrExited         invalid        backend.ErrInvalid
//	no-report       report.ErrNoReport        unsupported    errors.ErrUnsupported
//	blocked         agent.ErrBlocked          unavailable    backend.ErrUnavailable
//	not-sent        backend.ErrNotSent        conflict       ErrConflict
//	send-uncertain  agent.ErrUncertain        no-run         ErrNoRun
//	backend-lost    backend.ErrLost           finished       ErrFinished
//	tampered        report.ErrTampered        question-gone  agent.ErrQuestionGone
//	state           ErrState                  internal       none
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Retryable says that a new attempt might succeed with nothing changed but the time.
	Retryable bool `json:"retryable"`

	cause error
}

type errorKind struct {
	code      string
	sentinel  error
	outcome   Outcome
	retryable bool
}

// errorKinds lists the kinds of failure. An error that matches several is of the first.
var errorKinds = []errorKind{
	{"detached", ErrDetach, Detached, true},
	{"tampered", report.ErrTampered, Errored, false},
	{"state", ErrState, Errored, false},
	{"conflict", ErrConflict, Errored, false},
	{"no-run", ErrNoRun, Errored, false},
	{"finished", ErrFinished, Errored, false},
	{"question-gone", agent.ErrQuestionGone, Errored, false},
	{"invalid", backend.ErrInvalid, Errored, false},
	{"unsupported", errors.ErrUnsupported, Errored, false},
	{"unavailable", backend.ErrUnavailable, Errored, false},
	{"backend-lost", backend.ErrLost, Errored, true},
	{"send-uncertain", agent.ErrUncertain, Errored, false},
	{"not-sent", backend.ErrNotSent, Errored, true},
	{"login", ErrLogin, AgentFailed, false},
	{"limited", ErrLimited, Limited, true},
	{"turn-failed", ErrTurnFailed, AgentFailed, true},
	{"agent-exited", backend.ErrExited, AgentFailed, false},
	{"no-report", report.ErrNoReport, NoReport, false},
	{"blocked", agent.ErrBlocked, Blocked, false},
	{"timeout", context.DeadlineExceeded, TimedOut, false},
	{"cancelled", context.Canceled, Cancelled, false},
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code's sentinel, and in the process that failed the original error too.
// Secrets are masked in it, and [errors.As] finds no error that held one.
func (e *Error) Unwrap() []error {
	var errs []error
	if e.cause != nil {
		errs = append(errs, e.cause)
	}
	for _, kind := range errorKinds {
		if kind.code == e.Code {
			errs = append(errs, kind.sentinel)
		}
	}
	return errs
}

func classify(err error) (*Error, Outcome) {
	found := errorKind{code: "internal", outcome: Errored}
	if errors.Is(err, statefile.ErrCorrupt) || errors.Is(err, statefile.ErrNewer) {
		err = stateError(err)
	}
	for _, kind := range errorKinds {
		if errors.Is(err, kind.sentinel) {
			found = kind
			break
		}
	}
	return &Error{Code: found.code, Message: err.Error(), Retryable: found.retryable, cause: err}, found.outcome
}

func isAny(err error, sentinels ...error) bool {
	return slices.ContainsFunc(sentinels, func(sentinel error) bool { return errors.Is(err, sentinel) })
}

// A reason matches a sentinel without quoting it.
type reason struct {
	sentinel error
	text     string
}

func because(sentinel error, format string, args ...any) error {
	return &reason{sentinel, fmt.Sprintf(format, args...)}
}

func (r *reason) Error() string { return r.text }
func (r *reason) Unwrap() error { return r.sentinel }
