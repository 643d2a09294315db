package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

var (
	// ErrUncertain means that Enter was pressed and nothing showed whether the agent
	// took the message. Sending it again may run it twice.
	ErrUncertain = errors.New("uncertain whether the message was taken")
	// ErrBlocked means that a [Question] must be answered first.
	ErrBlocked = errors.New("the agent is blocked")
	// ErrNoEcho means that a paste did not show. The agent may not have been reading yet.
	ErrNoEcho = errors.New("the pasted text did not appear")
)

// A Message is text for the agent, with what a caller needs to carry its delivery across a crash.
type Message struct {
	Text string
	// Postscript follows Text after a blank line, or after a space where the agent cannot take line breaks.
	Postscript string
	// From is the last stage that Record stored, when an earlier process began this delivery.
	From Stage
	// Record, if set, is called before each step that cannot be undone. Its error stops the delivery.
	Record func(Stage) error

	command bool
}

// A Stage is how far a delivery may have got.
type Stage string

// The values of a [Stage].
const (
	// Unsent means that nothing has been typed.
	Unsent Stage = ""
	// Pasted means that the text may be in the box, and that Enter has not been pressed.
	Pasted Stage = "pasted"
	// Entered means that the text was seen in the box, and that Enter may have been pressed.
	Entered Stage = "entered"
)

// A Turn is the agent's work on one message.
type Turn struct {
	conv  *Conversation
	marks *turn
}

// Wait blocks until the turn ends as Ready, Failed, Limited or Exited, or the
// agent is Blocked on a question that the policy left. After answering that, Wait again.
func (t *Turn) Wait(ctx context.Context) (s Status, err error) {
	err = t.conv.await(ctx, 0, func(tr *tracker) bool {
		if s = tr.status; t.marks.end != nil {
			s = *t.marks.end
		}
		return t.marks.end != nil || s.State == screen.Blocked
	})
	return s, err
}

// Send waits until the agent is free, behind earlier sends, and gives it text.
// Text that an agent would run as a command is sent after the word "Request:".
//
// It ends in one of three ways. With no error, the agent took the turn. With an
// error matching [backend.ErrNotSent] it certainly did not, and Send may be
// called again. Any other error matches [ErrUncertain].
func (c *Conversation) Send(ctx context.Context, text string) (*Turn, error) {
	return c.Deliver(ctx, Message{Text: text})
}

// Command is like Send for one of the agent's own slash commands, such as "/compact".
func (c *Conversation) Command(ctx context.Context, command string) (*Turn, error) {
	if !strings.HasPrefix(command, "/") || strings.ContainsAny(command, "\r\n") {
		return nil, notSent(fmt.Errorf("%w: a command is one line that starts with /", backend.ErrInvalid))
	}
	return c.Deliver(ctx, Message{Text: command, command: true})
}

// Deliver is Send in full.
func (c *Conversation) Deliver(ctx context.Context, m Message) (*Turn, error) {
	if strings.TrimSpace(m.Text) == "" {
		return nil, notSent(fmt.Errorf("%w: the message is empty", backend.ErrInvalid))
	}
	if err := errors.Join(backend.CheckText(m.Text), backend.CheckText(m.Postscript)); err != nil {
		return nil, notSent(err)
	}
	if m.Record == nil {
		m.Record = func(Stage) error { return nil }
	}
	failure := notSent
	if m.From == Entered {
		failure = uncertain
	}
	release, err := acquire(ctx, c.turnstile)
	if err != nil {
		return nil, failure(err)
	}
	defer release()
	defer c.update(func(t *tracker) {
		if t.typing = false; t.turn != nil && !t.turn.accepted {
			t.turn = nil
		}
	})
	if m.From == Entered {
		return c.takeUp(ctx, m)
	}
	d, err := c.paste(ctx, m)
	if err != nil {
		return nil, notSent(err)
	}
	if err := m.Record(Entered); err != nil {
		return nil, notSent(err)
	}
	if pressed, err := c.pressEnter(ctx, d); !pressed {
		return nil, notSent(errors.Join(err, m.Record(Pasted)))
	}
	return c.awaitAccept(ctx, d)
}

func notSent(err error) error {
	if errors.Is(err, backend.ErrNotSent) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrNotSent, err)
}

func uncertain(err error) error { return fmt.Errorf("%w: %w", ErrUncertain, err) }

// paste gets m's text into the box, and returns once it is seen there.
func (c *Conversation) paste(ctx context.Context, m Message) (*draft, error) {
	d, shown, err := c.awaitBox(ctx, m)
	if err != nil {
		return nil, err
	}
	c.pending = d
	if !shown && m.From != Pasted {
		if err := m.Record(Pasted); err != nil {
			return nil, err
		}
		d.pastes++
		if err := c.pane.Paste(ctx, d.text); err != nil {
			return nil, err
		}
	}
	var seen sight
	// Agents take time in proportion to a paste's size.
	bound := c.timing.React * time.Duration(1+len(d.text)/(64<<10))
	err = c.await(ctx, bound, func(t *tracker) bool {
		seen = t.sight(d)
		still := t.draft.since
		if t.verdict.Input == nil {
			still = t.picture.since
		}
		switch {
		case seen == absent, !t.canType():
			return false
		case d.pastes > 1, seen != wholly:
			// More may be on its way: the rest of it, or an earlier paste that was only late.
			return t.stood(still, t.timing.Doubt/4)
		}
		return true
	})
	switch {
	case errors.Is(err, errBound) && c.Status().State == screen.Blocked:
		return nil, ErrBlocked
	case errors.Is(err, errBound):
		return nil, ErrNoEcho
	case err == nil && seen == mixed:
		return nil, errors.New("typed, not submitted: the input box holds more than our text")
	}
	return d, err
}

// awaitBox waits for a free input box. shown says that an earlier try has left m's text in it.
func (c *Conversation) awaitBox(ctx context.Context, m Message) (d *draft, shown bool, err error) {
	for free := false; !free && err == nil; {
		if err = c.await(ctx, 0, func(t *tracker) bool {
			stuck := t.status.State == screen.Failed || t.status.State == screen.Limited
			return t.status.State == screen.Blocked || t.atRest() && (t.canType() || stuck)
		}); err != nil {
			return nil, false, err
		}
		if err = errors.Join(c.clearReturned(ctx), c.refresh(ctx)); err != nil {
			return nil, false, err
		}
		c.update(func(t *tracker) {
			switch s := t.status; {
			case s.State == screen.Blocked:
				err = fmt.Errorf("%w on question %s", ErrBlocked, s.Question.ID)
			case t.atRest() && t.canType():
				d, shown, err = t.claimBox(m, c.pending)
				free = true
			case s.State == screen.Failed, s.State == screen.Limited:
				err = fmt.Errorf("the agent is %s and shows no input box: %s", s.State, s.Message)
			}
		})
	}
	return d, shown, err
}

// claimBox readies a draft for the box, unless someone else's text is in it.
func (t *tracker) claimBox(m Message, pending *draft) (d *draft, shown bool, err error) {
	d = newDraft(m, t.snap.Paste != screen.ModeOff)
	if t.snap.Paste == screen.ModeOff && strings.Contains(d.text, "\n") {
		return nil, false, fmt.Errorf("%w: the program has not asked for bracketed paste, so each line would be a message of its own; send one line", errors.ErrUnsupported)
	}
	if pending != nil && pending.flat == d.flat {
		d = pending
	} else if m.From != Pasted {
		d.before = squashRows(t.snap.Lines)
	}
	if d == pending || m.From == Pasted {
		seen := t.sight(d)
		shown = seen == wholly || seen == partly
	}
	if !shown && t.strangersDraft() {
		t.wantsBox = true
		return nil, false, fmt.Errorf("%w: someone's text is in the input box", ErrBlocked)
	}
	t.typing, t.sent = true, letters(d.text)
	return d, shown, nil
}

// pressEnter presses Enter if a fresh look shows d in the box and no dialog.
// pressed is false only if the key certainly did not reach the agent.
func (c *Conversation) pressEnter(ctx context.Context, d *draft) (pressed bool, err error) {
	release, err := acquire(ctx, c.keyboard)
	if err != nil {
		return false, err
	}
	defer release()
	if err := c.refresh(ctx); err != nil {
		return false, err
	}
	c.update(func(t *tracker) {
		if t.turn == nil {
			seen := t.sight(d)
			pressed = t.canType() && (seen == wholly || seen == partly)
		} else {
			f := t.fate(d)
			pressed = t.canType() && (f == ignored || f == newLine)
		}
		if pressed {
			if t.noteEnter(d); t.turn == nil {
				t.enter(d.tail)
			}
		}
	})
	if !pressed {
		return false, fmt.Errorf("%w: the screen changed before Enter", ErrBlocked)
	}
	err = c.pane.Keys(ctx, backend.Enter)
	return !errors.Is(err, backend.ErrNotSent), err
}

// awaitAccept waits for the agent to take d, and repeats the Enter while d stays in the box.
func (c *Conversation) awaitAccept(ctx context.Context, d *draft) (*Turn, error) {
	c.pending, c.entered = nil, d
	deadline := time.Now().Add(c.timing.Accept)
	// An Enter that did nothing may only be unread, and a second would then land on
	// whatever comes next. So only one that visibly added a line is repeated at once.
	for patience, haste := c.timing.Doubt/2, c.timing.Frame; time.Now().Before(deadline); {
		var f fate
		var turn *Turn
		pressed := time.Now()
		err := c.await(ctx, min(patience, time.Until(deadline)+1), func(t *tracker) bool {
			f = t.fate(d)
			return f == taken || f == altered || f == newLine && t.stood(pressed, haste)
		})
		switch {
		case f == taken:
			c.update(func(t *tracker) {
				turn = &Turn{c, t.turn}
				t.accept()
			})
			return turn, nil
		case f == altered:
			return nil, uncertain(errors.New("typed, but the text in the input box then changed"))
		case errors.Is(err, errBound):
			patience *= 2
		case err != nil:
			return nil, uncertain(err)
		default:
			haste *= 2
		}
		_, _ = c.pressEnter(ctx, d) // the next wait sees whatever kept it from being pressed
	}
	return nil, uncertain(fmt.Errorf("no sign of it %v after Enter", c.timing.Accept))
}

// takeUp finishes a delivery that an earlier process left at its Enter. The text
// was in the box then, so if it is not there now, the agent took it.
func (c *Conversation) takeUp(ctx context.Context, m Message) (*Turn, error) {
	var d *draft
	var turn *Turn
	var doubtful bool
	err := c.await(ctx, c.timing.Accept, func(t *tracker) bool {
		if t.snap == nil || t.verdict.State == screen.Starting || t.verdict.State == screen.Unknown && t.knowsReady {
			return false
		}
		d = newDraft(m, t.snap.Paste != screen.ModeOff)
		switch seen := t.sight(d); {
		case t.verdict.Input != nil && seen != absent:
			// The Enter may still be on its way.
			if !t.stood(t.draft.since, t.timing.Doubt/2) {
				return false
			}
			t.typing, t.sent = true, letters(d.text)
		case t.verdict.Input == nil && t.verdict.State == screen.Unknown && t.reported.Worked == 0 && t.stream.Worked == 0:
			doubtful = true
		default:
			turn = &Turn{c, t.rejoin(d)}
		}
		return true
	})
	switch {
	case err != nil:
		return nil, uncertain(err)
	case doubtful:
		return nil, uncertain(errors.New("the screen does not tell a draft from a message"))
	case turn != nil:
		return turn, nil
	}
	if pressed, err := c.pressEnter(ctx, d); !pressed {
		return nil, uncertain(err)
	}
	return c.awaitAccept(ctx, d)
}
