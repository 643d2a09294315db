package agent

import (
	"context"

	"github.com/panekit/panekit/screen"
)

// A Question is something that blocks an agent until it is answered.
type Question struct {
	// ID names this one asking. The same dialog shown again has another.
	ID string `json:"id"`
	// Number counts the conversation's questions, from 1.
	Number int         `json:"number"`
	Kind   screen.Kind `json:"kind"`
	Text   string      `json:"text"`
	// Options holds the labels that [Conversation.Answer] takes.
	Options []string `json:"options,omitempty"`
	// Reason says why the policy did not answer.
	Reason string `json:"reason,omitempty"`
}

// Kinds of [Question] that no screen rule gives.
const (
	// KindDraft is someone else's text in the input box, while we have a message to send.
	KindDraft screen.Kind = "draft"
	// KindUnknown is a start-up screen that stands still and that no rule knows.
	KindUnknown screen.Kind = "unknown"
)

// A Decision says what to do about a [Question]. The zero value types nothing,
// and leaves the agent blocked.
type Decision struct {
	// Proceed gets past the dialog as its rule says to.
	Proceed bool
	// Option chooses by label instead, as [Conversation.Answer] does.
	Option string
	// Reason goes to the caller when the question is left to them.
	Reason string
}

// A Policy decides about each dialog. usual is the default decision, which the
// nil Policy always takes.
//
// ctx ends when the question goes or the conversation closes, and the decision
// is then dropped. Nothing waits for a Policy that ignores ctx, so a call may
// still be running when the next one starts.
type Policy func(ctx context.Context, q Question, usual Decision) Decision
