package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

// takeUp finishes a delivery that an earlier process left at its Enter. The text
// was in the box then, so if it is not there now, the agent took it.
func (c *Conversation) takeUp(ctx context.Context, m Message) (*Turn, error) {
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	d, f, err := c.awaitLeftFate(ctx, m)
	switch {
	case err != nil:
		return nil, err
	case f == unclear:
		return nil, errors.New("the screen does not tell a draft from a message")
	case f == taken:
		var turn *turn
		c.update(func(t *tracker) { turn = t.rejoin(d) })
		return &Turn{c, turn}, nil
	}
	c.update(func(t *tracker) { t.typing, t.prompted, t.sent = true, true, d })
	if err := c.pressEnter(ctx, d, backend.Enter); err != nil {
		return nil, err
	}
	return c.awaitAccept(ctx, d)
}

// awaitLeftFate waits until the screen tells what became of m, and a draft that it shows is not a stalled agent's.
func (c *Conversation) awaitLeftFate(ctx context.Context, m Message) (d *draft, f fate, err error) {
	for deadline := time.Now().Add(c.timing.Accept); ; await.Pause(ctx, c.timing.Doubt/4) {
		err = c.await(ctx, max(time.Until(deadline), 1), func(t *tracker) (known bool) {
			if d == nil {
				d = t.newDraft(m)
			}
			f, known = t.leftFate(d)
			return known
		})
		if err != nil || f != ignored || !c.stalled(ctx) {
			return d, f, err
		}
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return d, f, cmp.Or(context.Cause(ctx), c.unanswered(f))
		}
	}
}

// leftFate returns the fate of a draft whose Enter we did not see, once the screen can tell.
func (t *tracker) leftFate(d *draft) (f fate, known bool) {
	v := t.verdict
	unknown := v.State == screen.Starting || v.State == screen.Unknown
	switch {
	case unknown && t.knowsReady, !t.stood(t.look.since, t.timing.Settle):
		return unclear, false
	case v.Input != nil && t.sight(d) != absent:
		// The Enter may have been pressed, with the agent yet to show it.
		return ignored, t.stood(t.draft.since, t.timing.React) && (t.canEnter(d) || t.seenWorking())
	case v.Input != nil, !unknown, t.seenWorking():
		return taken, true
	case t.cursorFollows(d):
		return ignored, t.stood(t.picture.since, t.timing.React)
	case t.reported.Worked > 0 || t.stream.Worked > 0:
		return taken, true
	}
	return unclear, true
}
