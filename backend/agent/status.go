package agent

import (
	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// Status is an agent's state and the evidence for it. Secrets in its text are masked.
type Status struct {
	// Seq rises with each change.
	Seq      uint64       `json:"-"`
	State    screen.State `json:"state"`
	Evidence Evidence     `json:"evidence,omitempty"`
	// Rule names the screen rule, if that is the evidence.
	Rule string `json:"rule,omitempty"`
	// Kind tells an interrupted turn from a finished one, an expired login from
	// other failures, and the work of subagents alone from the agent's own.
	Kind screen.Kind `json:"kind,omitempty"`
	// Message is the agent's own words for a failure or a limit.
	Message string `json:"message,omitempty"`
	// Reset is when a limit ends, in the agent's words, if it says.
	Reset string `json:"reset,omitempty"`
	// Question is set when State is Blocked. A dialog that the policy answers blocks nothing.
	Question *Question `json:"question,omitempty"`
	// Exit is set when State is Exited.
	Exit backend.Exit `json:"exit,omitempty"`
	// Jobs counts the shell jobs that the agent says it has running in the background.
	// They do not keep a turn from ending. A running subagent does, and counts as Working.
	Jobs int `json:"jobs,omitempty"`
	// Session is the agent's id for the conversation, if it has reported one.
	Session string `json:"session,omitempty"`
}

// Evidence says what gave a state.
type Evidence string

// The kinds of [Evidence], strongest first.
const (
	// ByProcess is the process's start or exit.
	ByProcess Evidence = "process"
	// ByStream is an OSC 7501 report in the agent's output.
	ByStream Evidence = "stream"
	// ByHook is one of the agent's hooks.
	ByHook Evidence = "hook"
	// ByReport is a report through herdr's report-agent contract.
	ByReport Evidence = "report"
	// ByScreen is a screen rule.
	ByScreen Evidence = "screen"
	// ByInput is the agent having taken our input, with no word from it since.
	ByInput Evidence = "input"
	// ByMultiplexer is the multiplexer's view of the agent.
	ByMultiplexer Evidence = "multiplexer"
	// ByStillness is only whether the screen moves. An agent that is ready by
	// stillness may well be at work in silence.
	ByStillness Evidence = "stillness"
)
