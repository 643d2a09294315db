package agent

import (
	"context"
	"strings"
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

	if err := c.keyboard.Take(ctx); err != nil {
		return err
	}
	defer c.keyboard.Give()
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

// holdsReturned says that the box shows d and no more: as it did at the Enter, or spelled out.
func (t *tracker) holdsReturned(d *draft) bool {
	if t.verdict.Input == nil || !t.canType() {
		return false
	}
	box, then := squash(t.verdict.Input.Draft), d.beforeEnter.input
	return box != "" && (then != nil && box == squash(then.Draft) || len(box) >= len(d.tail) && strings.HasSuffix(d.flat, box))
}
