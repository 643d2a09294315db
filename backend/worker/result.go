package worker

import (
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
)

// A Result is how a run ended. It is filled on failure too, and survives JSON.
// Secrets are masked in all of it but the report.
type Result struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome,omitempty"`
	Attempt int     `json:"attempt,omitempty"`
	// Reused says that this is the stored result of an earlier run of the task, and that no agent ran now.
	Reused bool `json:"reused,omitempty"`
	// Error is nil exactly when Outcome is [Sealed], and Report is then set. A run that failed has a
	// Report too if the agent had written a whole one, which may describe work that it never finished.
	Report *report.Report `json:"report,omitempty"`
	Error  *Error         `json:"error,omitempty"`
	// Session is the agent's id for the conversation, for [Task.Resume], where it is known.
	Session string `json:"session,omitempty"`
	// Delivery is how far the prompt got, in a run that has finished.
	Delivery Delivery  `json:"delivery,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	// Finished is set if the outcome is stored, and so final unless it is retried. If it
	// is zero the run is as it was: its agent may be alive, and the same id takes it up.
	Finished time.Time `json:"finished,omitzero"`

	// Screen is the last screen, or the end of a headless run's output, of a run that failed.
	Screen string `json:"screen,omitempty"`
	// File is the path of an unsealed report that the agent left, or the folder of a failed headless run's logs.
	File string `json:"file,omitempty"`
	// Exit is set if the agent exited.
	Exit *backend.Exit `json:"exit,omitempty"`
	// Question is the one that went unanswered.
	Question *agent.Question `json:"question,omitempty"`
	// Reset is when a usage limit ends, in the agent's words, if it said.
	Reset string `json:"reset,omitempty"`

	// Earlier lists the failed attempts before this one that left a report or a file, oldest first.
	Earlier []Attempt `json:"earlier,omitempty"`
}

// An Attempt is what a failed attempt left, which a retry keeps.
type Attempt struct {
	Number  int     `json:"attempt"`
	Outcome Outcome `json:"outcome"`
	// Path and Digest are those of its sealed report, if it had one.
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
	// File is its [Result.File].
	File string `json:"file,omitempty"`
}

// Outcome sums up a [Result].
type Outcome string

// The values of an [Outcome].
const (
	// Sealed means that the agent finished its work and reported. The report says whether it reached its goal.
	Sealed Outcome = "sealed"
	// Errored is a fault of ours or the backend's, or a task that was refused.
	Errored  Outcome = "error"
	NoReport Outcome = "no-report"
	Blocked  Outcome = "blocked"
	// AgentFailed means that the agent exited, or that its turn failed.
	AgentFailed Outcome = "agent-failed"
	Limited     Outcome = "limited"
	TimedOut    Outcome = "timeout"
	Cancelled   Outcome = "cancelled"
	// Detached means that this caller left, and the run goes on. It is never stored.
	Detached Outcome = "detached"
)

// Failure returns the Result that stands for an error outside any run, such as one from [Worker.Start].
func Failure(err error) Result {
	res, _ := failed("", err)
	return res
}

// failed returns the result for an error that is not stored.
func failed(id string, err error) (Result, error) {
	res := Result{ID: id}
	res.Error, res.Outcome = classify(err)
	return res, res.Error
}

// err returns r.Error as an error that is nil when there is none.
func (r Result) err() error {
	if r.Error == nil {
		return nil
	}
	return r.Error
}
