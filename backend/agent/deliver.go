package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

var (
	// errMovedOn means that the agent began work, or asked something, before our Enter.
	errMovedOn = errors.New("the agent is no longer free")
	errUnfit   = errors.New("the screen changed before Enter")
	// errNewLines means that every Enter added a line to the draft, however late it came.
	errNewLines = fmt.Errorf("%w: Enter adds a line to the input box and does not submit it; bind Enter to submit in the agent's key bindings", errors.ErrUnsupported)
)

// submit gets m's text into the box and presses Enter on it. After an error, no Enter reached the agent.
// The draft is nil if it never had the box.
func (c *Conversation) submit(ctx context.Context, m Message) (d *draft, _ error) {
	for pasted := m.From == Pasted; ; pasted = true {
		next, shown, err := c.awaitBox(ctx, m)
		if err != nil {
			return d, err
		}
		if d = next; !shown && !pasted {
			err = c.paste(ctx, m, d)
		}
		if err == nil {
			err = c.enterOnEcho(ctx, m, d)
		}
		if !errors.Is(err, errMovedOn) {
			return d, err
		}
		c.update(func(t *tracker) { t.typing = false })
	}
}

func (c *Conversation) paste(ctx context.Context, m Message, d *draft) error {
	// The paste of an earlier try may still be on its way.
	var late bool
	err := c.await(ctx, 0, func(t *tracker) bool {
		late = d.pastes > 0 && t.sight(d) != absent
		return late || t.stood(d.pasted, t.timing.React)
	})
	if err != nil || late {
		return err
	}
	if err := m.Record(Pasted); err != nil {
		return err
	}
	// Recording takes time, in which a dialog may have opened.
	if err := c.refresh(ctx); err != nil {
		return err
	}
	var fit bool
	c.view(func(t *tracker) { fit = t.verdict.State != screen.Blocked })
	if !fit {
		return ErrBlocked
	}
	err = c.pane.Paste(ctx, d.text)
	if !errors.Is(err, backend.ErrNotSent) {
		c.update(func(t *tracker) { d.pastes, d.pasted = d.pastes+1, t.now })
	}
	return err
}

// awaitEcho waits until d is seen in the box.
func (c *Conversation) awaitEcho(ctx context.Context, d *draft) error {
	var result error
	// Agents take time in proportion to a paste's size.
	bound := c.timing.React * time.Duration(1+len(d.text)/(64<<10))
	err := c.await(ctx, bound, func(t *tracker) (done bool) {
		done, result = t.echoed(d)
		return done
	})
	if errors.Is(err, errBound) {
		return ErrNoEcho
	}
	return cmp.Or(err, result)
}

// echoed says whether the wait for d to show is over, and if so why Enter cannot follow.
func (t *tracker) echoed(d *draft) (bool, error) {
	if t.status.State == screen.Blocked || t.status.State == screen.Working && t.seenWorking() {
		return true, errMovedOn
	}
	seen, still := t.sight(d), t.draft.since
	if t.verdict.Input == nil {
		still = t.picture.since
	}
	switch {
	case seen == absent, !t.canEnter(d):
		return false, nil
	case (d.pastes > 1 || seen != wholly) && !t.stood(still, t.timing.Doubt/4):
		// More may be on its way: the rest of it, or an earlier paste that was only late.
		return false, nil
	case seen == mixed:
		return true, errors.New("typed, not submitted: the input box holds more than our text")
	}
	return true, nil
}

// enterOnEcho presses the first Enter, once d shows.
func (c *Conversation) enterOnEcho(ctx context.Context, m Message, d *draft) error {
	for {
		if err := c.awaitEcho(ctx, d); err != nil {
			return err
		}
		if err := m.Record(Entered); err != nil {
			return err
		}
		err := c.pressEnter(ctx, d, backend.Enter)
		if err == nil {
			return nil
		}
		if err := m.Record(Pasted); err != nil {
			return err
		}
		if !errors.Is(err, errUnfit) {
			return err
		}
	}
}

// pressEnter presses the keys that submit if a fresh look shows d in the box and no dialog.
// It fails only if the key certainly did not reach the agent.
func (c *Conversation) pressEnter(ctx context.Context, d *draft, keys ...backend.Key) error {
	if err := c.keyboard.Lock(ctx); err != nil {
		return err
	}
	defer c.keyboard.Unlock()
	if err := c.refresh(ctx); err != nil {
		return err
	}
	var fit bool
	c.update(func(t *tracker) {
		if t.turn == nil {
			fit = t.sight(d).alone()
		} else {
			f := t.fate(d)
			fit = f == ignored || f == newLine
		}
		if fit = fit && t.canEnter(d); fit {
			t.enter(d)
		}
	})
	if !fit {
		return errUnfit
	}
	if err := c.pane.Keys(ctx, keys...); errors.Is(err, backend.ErrNotSent) {
		return err
	}
	return nil
}

// awaitAccept waits for the agent to take d, and repeats the Enter while d stays in the box.
//
// An Enter that did nothing looks just like one that a stalled agent has taken, and
// a second would then land on whatever it shows next: an approval, perhaps. So
// only an Enter that visibly added a line is repeated soon, and no other while the agent is stalled.
func (c *Conversation) awaitAccept(ctx context.Context, d *draft) (*Turn, error) {
	c.update(func(t *tracker) { t.unsubmitted = nil })
	deadline, pressed, haste := time.Now().Add(c.timing.Accept), time.Now(), c.timing.Frame
	keys := []backend.Key{backend.Enter}
	if len(c.profile.Submit) > 0 {
		keys = c.profile.Submit
	}
	for {
		var f fate
		var turn *turn
		err := c.await(ctx, max(time.Until(deadline), 1), func(t *tracker) bool {
			switch f = t.fate(d); f {
			case taken, altered:
				return true
			case newLine:
				return t.canEnter(d) && t.stood(d.fate.since, min(haste, c.timing.Doubt))
			case ignored:
				return t.canEnter(d) && t.stood(pressed, t.timing.React)
			}
			return false
		})
		switch {
		case f == taken:
			c.update(func(t *tracker) { turn = t.accept() })
			return &Turn{c, turn}, nil
		case f == altered:
			return nil, errors.New("typed, but the text in the input box then changed")
		case err != nil && !errors.Is(err, errBound):
			return nil, err
		case f == newLine && haste > c.timing.Doubt:
			return nil, errNewLines
		case !time.Now().Before(deadline):
			return nil, c.unanswered(f)
		case f == ignored && c.stalled(ctx):
			pressed = time.Now().Add(c.timing.Doubt/4 - c.timing.React)
			continue
		}
		if err := c.pressEnter(ctx, d, keys...); !errors.Is(err, errUnfit) {
			pressed, haste = time.Now(), 4*haste
		}
	}
}

// stalled says that the agent's process is not waiting for input, so that it may yet act on a key that showed no effect.
func (c *Conversation) stalled(ctx context.Context) bool {
	info, err := c.pane.Info(ctx)
	if err != nil || info.Inspector == nil {
		return err != nil
	}
	busy, err := info.Inspector.Busy(ctx)
	return busy || err != nil
}

func (c *Conversation) unanswered(f fate) error {
	switch s := c.Status(); {
	case s.State == screen.Blocked:
		return fmt.Errorf("question %s hides the input box", s.Question.ID)
	case f == unclear:
		return fmt.Errorf("no sign of it %v after Enter", c.timing.Accept)
	}
	return fmt.Errorf("typed, and still in the input box %v after Enter, which is not repeated while a process of the agent is busy; if none is, see whether its key bindings submit with Enter", c.timing.Accept)
}
