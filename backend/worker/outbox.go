package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// A letter is a text for the agent. The text itself is in the private directory.
type letter struct {
	ID       string   `json:"id"`
	Delivery Delivery `json:"delivery"`
	Error    *Error   `json:"error,omitempty"`
	// FileBefore is the version of the report's file when the agent was given this message.
	FileBefore *string `json:"file_before,omitempty"`
	// Dropped says that it was refused after its sender had been told that it was queued.
	Dropped bool `json:"dropped,omitempty"`
}

const (
	promptID = "prompt"
	// reminderPrefix starts the id of each reminder. A message's id is random, in capitals.
	reminderPrefix = "reminder"
	letterPrefix   = "letter-"
)

func (l letter) isReminder() bool { return strings.HasPrefix(l.ID, reminderPrefix) }

// isTakenMessage says that l is a caller's message which the agent has taken, or may have.
func (l letter) isTakenMessage() bool { return !l.isReminder() && !l.Delivery.unsent() }

func (h *holder) letterPath(id string) string { return h.private(letterPrefix + statefile.Key(id)) }

func isLetterFile(name string) bool { return strings.HasPrefix(name, letterPrefix) }

// deliveries sums up the prompt and the letters.
func (r *record) deliveries() deliveries {
	d := deliveries{prompt: r.Delivery}
	for _, l := range r.Letters {
		if l.isReminder() {
			d.reminders, d.reminder = d.reminders+1, l.Delivery
			continue
		}
		d.messages++
		d.dropped = d.dropped || l.Dropped
		if l.Delivery.underWay() {
			d.waiting++
		}
		if l.isTakenMessage() {
			d.reminders, d.reminder = 0, ""
		}
	}
	return d
}

// outdates says that the file has not been written since the agent took the latest message.
func (r *record) outdates(file report.FileState) bool {
	for _, l := range slices.Backward(r.Letters) {
		if l.isTakenMessage() {
			return l.FileBefore == nil || *l.FileBefore == file.Version()
		}
	}
	return false
}

// assumeOutdated takes the file to be older than each message whose FileBefore was lost, or is from format version 1.
func (r *record) assumeOutdated(file report.FileState) {
	for i, l := range r.Letters {
		if l.isTakenMessage() && l.FileBefore == nil {
			r.Letters[i].FileBefore = new(file.Version())
		}
	}
}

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

func (h *holder) setSealing(sealing bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sealing = sealing
	h.changed.Announce()
}

// lockUnlessSealing takes h.mu at a moment when no seal is under way. A seal
// that succeeds never ends, so ctx must end when the holder leaves.
func (h *holder) lockUnlessSealing(ctx context.Context) error {
	for {
		h.mu.Lock()
		if !h.sealing {
			return nil
		}
		changed := h.changed.Next()
		h.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// post queues a letter, unless one with its id was queued before. If it fails, none is queued.
func (h *holder) post(ctx context.Context, id, text string) error {
	if err := h.lockUnlessSealing(ctx); err != nil {
		return err
	}
	defer h.mu.Unlock()
	if h.rec.letter(id) != nil {
		return nil
	}
	if err := statefile.Write(h.letterPath(id), []byte(text), statefile.Atomic); err != nil {
		return stateError(err)
	}
	return h.commitLocked(statefile.Atomic, func(r *record) { r.Letters = append(r.Letters, letter{ID: id, Delivery: Queued}) })
}

// send queues a message, and follows its delivery if nothing holds that up.
func (h *holder) send(ctx context.Context, id, text string) (Delivery, error) {
	h.mu.Lock()
	h.awaited[id] = true
	h.mu.Unlock()
	err := h.post(ctx, id, text)

	h.mu.Lock()
	defer h.mu.Unlock()
	defer delete(h.awaited, id)
	if err != nil {
		return Refused, err
	}
	for {
		l, changed := *h.rec.letter(id), h.changed.Next()
		next, _ := h.rec.nextLetter()
		free := next.ID == id && h.conv.Status().State == screen.Ready
		if ctx.Err() != nil || l.Delivery != Entered && !free {
			return l.outcome()
		}
		h.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		h.mu.Lock()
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
