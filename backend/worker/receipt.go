package worker

import (
	"slices"
	"strconv"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
)

// A Receipt is what is stored about a run's latest attempt.
type Receipt struct {
	ID string `json:"id"`
	// Agent is the profile's name, and Program the base name of what was run.
	Agent        string           `json:"agent"`
	Program      string           `json:"program"`
	Dir          string           `json:"dir"`
	Permission   agent.Permission `json:"permission"`
	PromptDigest string           `json:"prompt_digest"`
	// Objective is the start of the prompt.
	Objective string `json:"objective"`
	Headless  bool   `json:"headless,omitempty"`

	Attempt  int       `json:"attempt"`
	Phase    Phase     `json:"phase"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Ref has its address and name from the start, and the rest once the pane is open.
	Ref backend.Ref `json:"ref"`
	// Watch is the command with which a person can see the pane.
	Watch []string `json:"watch,omitempty"`
	// Delivery is how far the prompt got.
	Delivery Delivery `json:"delivery"`
	// State and Question are as the run's last supervisor saw them.
	State    screen.State    `json:"state,omitempty"`
	Question *agent.Question `json:"question,omitempty"`
	Session  string          `json:"session,omitempty"`

	// Result is set once the run has finished. It lacks the report, which has this Digest.
	Result       *Result `json:"result,omitempty"`
	Digest       string  `json:"digest,omitempty"`
	Cleanup      Cleanup `json:"cleanup,omitempty"`
	CleanupError string  `json:"cleanup_error,omitempty"`

	// Held says that a process is supervising the run now. It is never stored.
	Held bool `json:"held,omitempty"`
}

// Phase is how far an attempt has got.
type Phase string

// The values of a [Phase].
const (
	// Opening means that the pane may or may not exist.
	Opening  Phase = "opening"
	Running  Phase = "running"
	Finished Phase = "finished"
)

// Delivery is how far a prompt or message has got.
type Delivery string

// The values of a [Delivery]. With Queued, Pasted and Refused the agent has certainly not taken it.
const (
	Queued    Delivery = "queued"
	Pasted    Delivery = "pasted"
	Entered   Delivery = "entered"
	Accepted  Delivery = "accepted"
	Uncertain Delivery = "uncertain"
	Refused   Delivery = "refused"
)

func (d Delivery) underWay() bool { return d == Queued || d == Pasted || d == Entered }

func (d Delivery) unsent() bool { return d == Queued || d == Pasted || d == Refused }

// Cleanup says what has become of a finished run's pane and folder.
type Cleanup string

// The values of a [Cleanup].
const (
	// CleanupPending is tried again by the worker, by the next run of the id, and by [Operator.GC].
	CleanupPending Cleanup = "pending"
	CleanupKept    Cleanup = "kept"
	CleanupDone    Cleanup = "done"
)

// A record is a receipt with what only a later supervisor needs.
type record struct {
	Receipt
	// Revision rises with every write.
	Revision int    `json:"revision"`
	Marker   string `json:"marker"`
	// Identity is nil in a receipt of format version 1.
	Identity *identity `json:"identity,omitempty"`
	// PromptAt is when Enter was pressed on the prompt.
	PromptAt time.Time `json:"prompt_at,omitzero"`
	// Earlier holds the attempts that are kept from before this one.
	Earlier []keptAttempt `json:"earlier,omitempty"`
	// Messages follow the prompt, in order.
	Messages []message `json:"letters,omitempty"`
	// Asked counts the questions that are over.
	Asked int `json:"asked,omitempty"`

	// Passed names the variables of Task.Env that are not empty.
	Passed []string `json:"passed,omitempty"`
	// PassEnv is the task's. An operator finds their secret values in the agent's environment.
	PassEnv []string `json:"pass_env,omitempty"`
	Secrecy secrecy  `json:"secrecy,omitempty"`
	// Resumed says that Session was a conversation before this attempt.
	Resumed bool `json:"resumed,omitempty"`
	terms

	// salvaged says that the run has lost its receipt file.
	salvaged bool
}

// A keptAttempt is an earlier attempt, with the id of its report's slot.
type keptAttempt struct {
	Attempt
	Slot string `json:"slot"`
}

// terms are how the latest caller with the task wanted it supervised.
type terms struct {
	Trust bool `json:"trust,omitempty"`
	Keep  bool `json:"keep,omitempty"`
	// OwnPolicy says that the default policy is not that caller's.
	OwnPolicy      bool          `json:"own_policy,omitempty"`
	BlockedTimeout time.Duration `json:"blocked_timeout_ns"`
	ReportGrace    time.Duration `json:"report_grace_ns"`
}

// clone returns a copy that can be changed.
func (r *record) clone() *record {
	c := *r
	c.Messages = slices.Clone(r.Messages)
	if r.Result != nil {
		c.Result = new(*r.Result)
	}
	return &c
}

// finish makes r the record of an attempt that has ended. digest is empty if no report is sealed.
func (r *record) finish(res Result, digest string, cleanup Cleanup) {
	r.ask(nil)
	r.Phase, r.Result, r.Digest, r.Cleanup = Finished, &res, digest, cleanup
	r.Session, r.Delivery, r.State = res.Session, res.Delivery, ""
}

// ask records which question is open, if any.
func (r *record) ask(q *agent.Question) {
	switch {
	case q == nil && r.Question != nil:
		r.Asked, r.Question = r.Question.Number, nil
	case q != nil && (r.Question == nil || r.Question.ID != q.ID):
		// One that is stored already stays, as its first supervisor knew best what to mask.
		r.Asked, r.Question = q.Number-1, q
	}
}

// slotID names an attempt's report. The marker keeps it from any other attempt's, even under a reused id.
func (r *record) slotID() string { return r.ID + "#" + strconv.Itoa(r.Attempt) + "-" + r.Marker }
