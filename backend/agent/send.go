package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/panekit/panekit/backend"
)

var (
	// ErrUncertain means that Enter was pressed, or may have been pasted, and nothing showed
	// whether the agent took the message or the answer. Sending it again may run it twice.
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
	if m.From != Unsent && m.From != Pasted && m.From != Entered {
		return nil, uncertain(fmt.Errorf("%w: no stage is named %q", backend.ErrInvalid, m.From))
	}
	if m.Record == nil {
		m.Record = func(Stage) error { return nil }
	}
	failure := notSent
	if m.From == Entered {
		failure = uncertain
	}
	if err := c.turnstile.Lock(ctx); err != nil {
		return nil, failure(err)
	}
	defer c.turnstile.Unlock()
	defer c.update(func(t *tracker) {
		if t.typing = false; t.turn != nil && !t.turn.accepted {
			t.turn = nil
		}
	})
	if m.From == Entered {
		turn, err := c.takeUp(ctx, m)
		return turn, uncertain(err)
	}
	d, err := c.submit(ctx, m)
	switch {
	case err != nil && d != nil && d.loose && d.pastes > 0:
		return nil, uncertain(fmt.Errorf("the program may have taken each pasted line as a message: %w", err))
	case err != nil:
		return nil, notSent(err)
	}
	turn, err := c.awaitAccept(ctx, d)
	if errors.Is(err, errNewLines) {
		return nil, notSent(errors.Join(err, m.Record(Pasted)))
	}
	return turn, uncertain(err)
}

func notSent(err error) error {
	if errors.Is(err, backend.ErrNotSent) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrNotSent, err)
}

// uncertain returns nil for nil. Its error never matches ErrNotSent, whatever became of one key.
func uncertain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, backend.ErrNotSent) {
		err = errors.New(err.Error())
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
