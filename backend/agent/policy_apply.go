package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/panekit/panekit/screen"
)

// maxAnswers is how often the policy may answer one dialog between two
// prompts. More means that the answer does not work.
const maxAnswers = 5

// applyPolicy puts each dialog to the policy, and answers it or refers it to the caller.
func (c *Conversation) applyPolicy(ctx context.Context) {
	answers := map[string]int{}
	for sent := (*draft)(nil); ; {
		var q *Question
		var v screen.Verdict
		var key string
		if c.await(ctx, 0, func(t *tracker) bool {
			if q = t.asking.question; q == nil || t.asking.referred || t.asking.taken || t.asking.key != t.look.value {
				return false
			}
			if t.sent != sent {
				sent = t.sent
				clear(answers)
			}
			v, key, t.asking.taken = t.verdict, t.asking.key, true
			return true
		}) != nil {
			return
		}
		decision := c.profile.decide(c.launch, v, c.pane.Ref().Adopted)
		decision, open := c.consult(ctx, *q, decision)
		if !open {
			continue
		}
		if decision.Option == "" && decision.Proceed {
			if answers[key]++; answers[key] > maxAnswers {
				decision = Decision{Reason: "it keeps coming back when answered"}
			}
		}
		reason, done := c.carryOut(ctx, q, v.Dialog, decision)
		c.update(func(t *tracker) {
			if !done && t.asking.is(q.ID) {
				referred := *q
				referred.Reason = t.mask.Mask(reason)
				t.asking.question, t.asking.referred = &referred, true
			}
		})
	}
}

// consult returns the caller's decision on q. If the question goes or the conversation
// closes first, open is false, and the policy is left to return in its own time.
func (c *Conversation) consult(ctx context.Context, q Question, usual Decision) (_ Decision, open bool) {
	if c.policy == nil {
		return usual, true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.Options = slices.Clone(q.Options)
	decided := make(chan Decision, 1)
	go func() {
		decided <- c.policy(ctx, q, usual)
		cancel()
	}()
	err := c.await(ctx, 0, func(t *tracker) bool { return !t.asking.is(q.ID) })
	select {
	case decision := <-decided:
		return decision, err != nil
	default:
		return Decision{}, false
	}
}

// carryOut acts on a decision. If that leaves the question open it says why.
func (c *Conversation) carryOut(ctx context.Context, q *Question, d *screen.Dialog, decision Decision) (reason string, done bool) {
	if !decision.Proceed && decision.Option == "" {
		return decision.Reason, false
	}
	if err := c.keyboard.Lock(ctx); err != nil {
		return err.Error(), false
	}
	defer c.keyboard.Unlock()
	var err error
	switch {
	case decision.Option != "":
		err = c.answer(ctx, q, decision.Option)
	case d.Choice >= 0:
		err = c.choose(ctx, q.ID, d.Choice)
	case len(d.Keys) > 0:
		err = c.confirm(ctx, q.ID, -1, d.Keys...)
	default:
		return "its rule names no way on", false
	}
	if errors.Is(err, ErrQuestionGone) {
		return "", true
	}
	if err != nil {
		return err.Error(), false
	}
	c.log.Info("answered a dialog", "kind", q.Kind, "question", q.ID)
	return "", true
}
