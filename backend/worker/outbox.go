package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

// A letter is a text for the agent. The text itself is in the private directory.
type letter struct {
	ID       string   `json:"id"`
	Delivery Delivery `json:"delivery"`
	Error    *Error   `json:"error,omitempty"`
}

// The letters that are not a caller's messages.
const (
	promptID   = "prompt"
	reminderID = "reminder"
)

// maxPastes is how often a text is pasted when it does not show.
const maxPastes = 4

func (h *holder) letterPath(id string) string { return h.private("letter-" + statefile.Key(id)) }

func (r *record) letter(id string) *letter {
	if i := slices.IndexFunc(r.Letters, func(l letter) bool { return l.ID == id }); i >= 0 {
		return &r.Letters[i]
	}
	return nil
}

// nextLetter returns the first letter that is still to be delivered.
func (r *record) nextLetter() (letter, bool) {
	if r.Delivery.underWay() {
		return letter{ID: promptID, Delivery: r.Delivery}, true
	}
	if i := slices.IndexFunc(r.Letters, func(l letter) bool { return l.Delivery.underWay() }); i >= 0 && r.Delivery != Refused {
		return r.Letters[i], true
	}
	return letter{}, false
}

func (h *holder) setClosed(closed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = closed
	if closed {
		h.announce()
	}
}

// post queues a letter, unless one with its id was queued before.
func (h *holder) post(id, text string) error {
	if err := statefile.Write(h.letterPath(id), []byte(text), statefile.Atomic); err != nil {
		return stateError(err)
	}
	var refusal error
	err := h.amend(statefile.Atomic, func(r *record) {
		switch {
		case r.letter(id) != nil:
		case h.closed:
			refusal = fmt.Errorf("%w: %w", backend.ErrNotSent, ErrFinished)
		default:
			r.Letters = append(r.Letters, letter{ID: id, Delivery: Queued})
		}
	})
	return errors.Join(refusal, err)
}

// send queues a message, and follows its delivery if nothing holds that up.
func (h *holder) send(ctx context.Context, id, text string) (Delivery, error) {
	if err := h.w.checkText("message", text); err != nil {
		return Refused, err
	}
	if err := h.post(id, text); err != nil {
		return Refused, err
	}
	for {
		h.mu.Lock()
		l, changed := *h.rec.letter(id), h.changed
		next, _ := h.rec.nextLetter()
		closed := h.closed
		h.mu.Unlock()
		state := h.conv.Status().State
		switch {
		case l.Error != nil:
			return l.Delivery, l.Error
		case l.Delivery == Accepted:
			return Accepted, nil
		case l.Delivery != Entered && (closed || next.ID != id || state != screen.Ready):
			return Queued, nil
		case closed:
			return Uncertain, fmt.Errorf("%w: the run was left at the message's Enter", agent.ErrUncertain)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Queued, nil
		}
	}
}

// deliverAll delivers letters in order until ctx ends, or one cannot be recorded.
func (h *holder) deliverAll(ctx context.Context) error {
	for ctx.Err() == nil {
		h.mu.Lock()
		l, due := h.rec.nextLetter()
		changed := h.changed
		h.mu.Unlock()
		if !due {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		err := h.deliver(ctx, l)
		if errors.Is(err, ErrState) {
			return err
		}
		if err != nil && (ctx.Err() != nil || errors.Is(err, backend.ErrLost) || errors.Is(err, backend.ErrExited)) {
			// The recorded stage stands, and the plan has its own word of what happened.
			if errors.Is(err, backend.ErrLost) {
				return lost(err)
			}
			return nil
		}
		h.settle(l.ID, err)
	}
	return nil
}

// deliver retries only what was certainly not sent, and only while that may help.
func (h *holder) deliver(ctx context.Context, l letter) error {
	text, err := os.ReadFile(h.letterPath(l.ID))
	if err != nil {
		return stateError(err)
	}
	m := agent.Message{Text: string(text), Record: func(stage agent.Stage) error { return h.recordStage(l.ID, stage) }}
	if l.ID == promptID {
		m.Postscript = h.slot.Instruction()
	}
	if l.Delivery != Queued {
		m.From = agent.Stage(l.Delivery)
	}
	for pastes := 1; ; {
		_, err := h.conv.Deliver(ctx, m)
		switch {
		case !errors.Is(err, backend.ErrNotSent) || ctx.Err() != nil:
			return err
		case errors.Is(err, agent.ErrBlocked):
			if err := h.awaitUnblocked(ctx); err != nil {
				return err
			}
		case errors.Is(err, agent.ErrNoEcho) && pastes < maxPastes:
			pastes, m.From = pastes+1, agent.Unsent
		default:
			return err
		}
	}
}

func (h *holder) awaitUnblocked(ctx context.Context) (err error) {
	for s := h.conv.Status(); err == nil && s.State == screen.Blocked; {
		s, err = h.conv.Changed(ctx, s.Seq)
	}
	return err
}

func (h *holder) recordStage(id string, stage agent.Stage) error {
	// After a power cut, a prompt that may have run must not look unsent. The agent itself is gone by then.
	safety := statefile.Atomic
	if id == promptID && stage == agent.Entered {
		safety = statefile.Durable
	}
	return h.amend(safety, func(r *record) { r.setDelivery(id, Delivery(stage), nil) })
}

func (r *record) setDelivery(id string, d Delivery, err *Error) {
	if id == promptID {
		r.Delivery = d
	} else {
		*r.letter(id) = letter{id, d, err}
	}
}

// settle records how a delivery ended.
func (h *holder) settle(id string, err error) {
	what := "message"
	if id == promptID || id == reminderID {
		what = id
	}
	delivery, stored := Accepted, (*Error)(nil)
	if err == nil {
		h.run.emit(Event{Type: EventSent, Message: what})
	} else {
		h.warn("the "+what, err)
		if delivery, stored = Uncertain, h.masked(err); errors.Is(err, backend.ErrNotSent) {
			delivery = Refused
		}
	}
	h.note(func(r *record) {
		if r.setDelivery(id, delivery, stored); id == promptID {
			h.sendErr = err
		}
	})
}
