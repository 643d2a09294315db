package worker

import (
	"context"
	"errors"
	"fmt"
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
}

// post queues a letter, unless one with its id was queued before. If it fails, none is queued.
func (h *holder) post(id, text string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.rec.letter(id) != nil:
		return nil
	case h.closed:
		return errDeskClosed
	}
	if err := statefile.Write(h.letterPath(id), []byte(text), statefile.Atomic); err != nil {
		return stateError(err)
	}
	return h.commitLocked(statefile.Atomic, func(r *record) { r.Letters = append(r.Letters, letter{ID: id, Delivery: Queued}) })
}

// send queues a message, and follows its delivery if nothing holds that up.
func (h *holder) send(ctx context.Context, id, text string) (Delivery, error) {
	if err := h.post(id, text); err != nil {
		return Refused, err
	}
	for {
		h.mu.Lock()
		l, changed := *h.rec.letter(id), h.changed.Next()
		next, _ := h.rec.nextLetter()
		free := next.ID == id && h.conv.Status().State == screen.Ready
		h.mu.Unlock()
		if ctx.Err() != nil || l.Delivery != Entered && !free {
			return l.outcome()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// outcome is what to tell a message's sender. One that is under way will get there once, if the run goes on.
func (l letter) outcome() (Delivery, error) {
	switch {
	case l.Error != nil:
		return l.Delivery, l.Error
	case l.Delivery.underWay():
		return Queued, nil
	}
	return l.Delivery, nil
}

// delivered makes one of a send's three endings of a reply.
func delivered(rep reply, err error) (Delivery, error) {
	switch {
	case err == nil:
		return rep.Delivery, nil
	case errors.Is(err, agent.ErrUncertain):
		return Uncertain, err
	case errors.Is(err, backend.ErrNotSent):
		return Refused, err
	}
	return Refused, fmt.Errorf("%w: %w", backend.ErrNotSent, err)
}
