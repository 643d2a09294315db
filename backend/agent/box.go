package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/screen"
)

// awaitBox waits for a free input box. shown says that an earlier try has left m's text in it.
func (c *Conversation) awaitBox(ctx context.Context, m Message) (d *draft, shown bool, err error) {
	c.update(func(t *tracker) { t.waiting = true })
	defer c.update(func(t *tracker) { t.waiting = false })
	for ask, refuse := false, false; d == nil && err == nil; {
		if err = c.await(ctx, 0, func(t *tracker) bool { return t.free() || t.refusal() != nil }); err == nil {
			err = cmp.Or(c.clearReturned(ctx), c.refresh(ctx))
		}
		c.update(func(t *tracker) {
			if err = cmp.Or(err, t.refusal()); err == nil && t.free() {
				d, shown, err = t.claimBox(m, ask)
			}
		})
		switch found := time.Now(); {
		case !ask && errors.Is(err, errOccupied):
			ask, err = true, c.await(ctx, 0, func(t *tracker) bool { return t.boxLeft(found) })
		case !refuse && errors.Is(err, errors.ErrUnsupported):
			// A first report of idle can outrun the output that asks for brackets.
			refuse, err = true, c.await(ctx, 0, func(t *tracker) bool {
				return t.snap.Paste != screen.ModeOff || t.stood(found, t.timing.Doubt)
			})
		}
	}
	return d, shown, err
}

// boxLeft says that the text found in the box has gone, or has stayed for too long to
// be our last message, which shows until the redraw that a report of its end has outrun.
func (t *tracker) boxLeft(found time.Time) bool {
	wait := t.timing.Doubt / 4
	if t.sent != nil && t.unsubmitted == nil && !t.interrupted && t.sight(t.sent).alone() {
		wait = t.timing.React
	}
	_, bare := t.afterBarePrompt()
	return (t.verdict.Input != nil || bare) && !t.occupied() || t.stood(found, wait)
}

// free says that no turn is running, and that the screen is fit to type into.
func (t *tracker) free() bool {
	if !t.knowsReady && !t.prompted && t.picture.value == "" && !t.stood(t.claim.at, t.timing.Settle) {
		// A first report of idle can outrun the first frame.
		return false
	}
	return t.atRest() && t.canType() && (t.status.Evidence != ByStillness || !t.picture.since.After(t.restedAt))
}

// refusal says why waiting for the box is of no use, if it is not.
func (t *tracker) refusal() error {
	s, v := t.status, t.verdict
	switch {
	case s.State == screen.Blocked:
		return fmt.Errorf("%w on question %s", ErrBlocked, s.Question.ID)
	case (s.State == screen.Failed || s.State == screen.Limited) && v.State == s.State && !t.canType():
		return fmt.Errorf("the agent is %s and shows no input box: %s", s.State, s.Message)
	}
	return nil
}

var errOccupied = fmt.Errorf("%w: someone's text is in the input box", ErrBlocked)

// claimBox readies a draft for the box, unless someone else's text is in it. If
// ask is set, that text becomes a question.
func (t *tracker) claimBox(m Message, ask bool) (d *draft, shown bool, err error) {
	d = t.newDraft(m)
	if t.snap.Paste == screen.ModeOff && d.loose {
		return nil, false, fmt.Errorf("%w: the program has not asked for bracketed paste, so each line would be a message of its own; send one line", errors.ErrUnsupported)
	}
	switch {
	case t.unsubmitted != nil && t.unsubmitted.text == d.text:
		d = t.unsubmitted
	case m.From == Pasted:
		// An earlier process saw the screen before the paste. Where a cursor shows, it tells a draft from an old message.
		if d.pastes = 1; t.snap.Cursor.Visible && !t.cursorFollows(d) {
			d.beforePaste = t.scene()
		}
	default:
		d.beforePaste = t.scene()
	}
	if shown = d.pastes > 0 && t.sight(d).alone(); !shown && t.occupied() {
		t.wantsBox = ask
		return nil, false, errOccupied
	}
	t.typing, t.prompted, t.sent, t.unsubmitted = true, true, d, d
	return d, shown, nil
}
