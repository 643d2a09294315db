package agent

import (
	"context"
	"strings"

	"github.com/panekit/panekit/screen"
)

// clearReturned empties the input box if the agent has put the prompt that we
// interrupted back in it. If that fails, the text is left to count as someone's draft.
func (c *Conversation) clearReturned(ctx context.Context) error {
	var d *draft
	c.view(func(t *tracker) {
		if t.interrupted {
			d, t.entered = t.entered, nil
		}
	})
	if d == nil || len(c.profile.Clear) == 0 {
		return nil
	}
	// The word that the turn is over can come before the frame that shows the text.
	_ = c.await(ctx, 4*c.timing.Settle, func(t *tracker) bool { return t.holdsReturned(d) })

	if err := c.keyboard.Lock(ctx); err != nil {
		return err
	}
	defer c.keyboard.Unlock()
	for _, key := range c.profile.Clear {
		if err := c.refresh(ctx); err != nil {
			return err
		}
		var returned bool
		var seq uint64
		c.view(func(t *tracker) { returned, seq = t.holdsReturned(d), t.snap.Seq })
		if !returned {
			return nil
		}
		if err := c.pressAlone(ctx, key, seq); err != nil {
			return err
		}
	}
	_ = c.await(ctx, c.timing.React, func(t *tracker) bool { return !t.holdsReturned(d) })
	return nil
}

// holdsReturned says that d is back in a box that takes keys.
func (t *tracker) holdsReturned(d *draft) bool { return t.canType() && t.showsOnly(d) }

// showsOnly says that the box shows d and no more: as it did at the Enter, or spelled out.
func (t *tracker) showsOnly(d *draft) bool {
	if t.verdict.Input == nil {
		return false
	}
	box, then := squash(t.verdict.Input.Draft), d.beforeEnter.input
	return box != "" && (then != nil && box == squash(then.Draft) || len(box) >= len(d.tail) && strings.HasSuffix(d.flat, box))
}

// byReturnedPrompt finds a turn that ended with its prompt back in the box, which no hook tells of.
// A person's interrupt takes the prompt out of the history. A refusal quotes it there.
func (t *tracker) byReturnedPrompt() (Status, bool) {
	d := t.entered
	if d == nil || !d.leftBox || t.interrupted || t.typing || t.verdict.State != screen.Ready || !t.showsOnly(d) {
		return Status{}, false
	}
	if !t.stood(later(t.look.since, t.draft.since), t.timing.Doubt) {
		return t.hold(), true
	}
	t.claim = claim{}
	s := t.screenStatus(screen.Ready)
	s.Kind = screen.KindInterrupted
	const closingTag = 64 // Claude closes the quote of a long paste with one
	if history := t.history.value; strings.Contains(history[max(0, len(history)-len(d.tail)-closingTag):], d.tail) {
		s.State, s.Kind, s.Message = screen.Failed, screen.KindRefused, "The agent put the prompt back in its input box, as it does when a hook refuses one."
	}
	return s, true
}
