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
	// It is a request, where [backend.ErrDetached] is the error of a pane's handle that was let go.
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

// The values of [Error.Code], each with the sentinel that an Error with that code matches.
const (
	CodeDetached      = "detached"       // ErrDetach
	CodeTampered      = "tampered"       // report.ErrTampered
	CodeState         = "state"          // ErrState
	CodeConflict      = "conflict"       // ErrConflict
	CodeNoRun         = "no-run"         // ErrNoRun
	CodeFinished      = "finished"       // ErrFinished
	CodeQuestionGone  = "question-gone"  // agent.ErrQuestionGone
	CodeInvalid       = "invalid"        // backend.ErrInvalid
	CodeUnsupported   = "unsupported"    // errors.ErrUnsupported
	CodeUnavailable   = "unavailable"    // backend.ErrUnavailable
	CodeBackendLost   = "backend-lost"   // backend.ErrLost
	CodeSendUncertain = "send-uncertain" // agent.ErrUncertain
	CodeNotSent       = "not-sent"       // backend.ErrNotSent
	CodeLogin         = "login"          // ErrLogin
	CodeLimited       = "limited"        // ErrLimited
	CodeTurnFailed    = "turn-failed"    // ErrTurnFailed
	CodeAgentExited   = "agent-exited"   // backend.ErrExited
	CodeNoReport      = "no-report"      // report.ErrNoReport
	CodeBlocked       = "blocked"        // agent.ErrBlocked
	CodeTimeout       = "timeout"        // context.DeadlineExceeded
	CodeCancelled     = "cancelled"      // context.Canceled
	CodeInternal      = "internal"       // none
)

// An Error is a failure in a form that can be stored. It matches, with [errors.Is], the sentinel of its code.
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
	{CodeDetached, ErrDetach, Detached, true},
	{CodeTampered, report.ErrTampered, Errored, false},
	{CodeState, ErrState, Errored, false},
	{CodeConflict, ErrConflict, Errored, false},
	{CodeNoRun, ErrNoRun, Errored, false},
	{CodeFinished, ErrFinished, Errored, false},
	{CodeQuestionGone, agent.ErrQuestionGone, Errored, false},
	{CodeInvalid, backend.ErrInvalid, Errored, false},
	{CodeUnsupported, errors.ErrUnsupported, Errored, false},
	{CodeUnavailable, backend.ErrUnavailable, Errored, false},
	{CodeBackendLost, backend.ErrLost, Errored, true},
	{CodeSendUncertain, agent.ErrUncertain, Errored, false},
	{CodeNotSent, backend.ErrNotSent, Errored, true},
	{CodeLogin, ErrLogin, AgentFailed, false},
	{CodeLimited, ErrLimited, Limited, true},
	{CodeTurnFailed, ErrTurnFailed, AgentFailed, true},
	{CodeAgentExited, backend.ErrExited, AgentFailed, false},
	{CodeNoReport, report.ErrNoReport, NoReport, false},
	{CodeBlocked, agent.ErrBlocked, Blocked, false},
	{CodeTimeout, context.DeadlineExceeded, TimedOut, false},
	{CodeCancelled, context.Canceled, Cancelled, false},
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
	found := errorKind{code: CodeInternal, outcome: Errored}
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
