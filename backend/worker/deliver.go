package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
)

const (
	// maxPastes is how often a text is pasted when it does not show.
	maxPastes = 4
	// A call to the backend that fails is tried again after firstPause, which doubles up to lastPause.
	firstPause, lastPause = 25 * time.Millisecond, 8 * time.Second
)

// deliverAll delivers letters in order until ctx ends, or the agent cannot be reached, or a step cannot be recorded.
func (h *holder) deliverAll(ctx context.Context) error {
	for ctx.Err() == nil {
		h.mu.Lock()
		l, due := h.rec.nextLetter()
		changed := h.changed.Next()
		h.mu.Unlock()
		if !due {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		// Unless it is settled, the recorded stage stands for a later holder to go on from.
		switch err := h.deliver(ctx, l); {
		case errors.Is(err, ErrState):
			return err
		case err != nil && (ctx.Err() != nil || errors.Is(err, backend.ErrExited)):
			return nil
		case unreachable(err):
			return lost(err)
		default:
			h.settle(l, err)
		}
	}
	return nil
}

func unreachable(err error) bool {
	return isAny(err, backend.ErrLost, backend.ErrGone, backend.ErrDetached)
}

// certainlyUnsent is false for a repeated Enter that was not sent: the first may have been.
func certainlyUnsent(err error) bool {
	return errors.Is(err, backend.ErrNotSent) && !errors.Is(err, agent.ErrUncertain)
}

// deliver retries only what was certainly not sent, and only while that may help.
func (h *holder) deliver(ctx context.Context, l letter) error {
	text, err := os.ReadFile(h.letterPath(l.ID))
	switch gone := errors.Is(err, fs.ErrNotExist); {
	// A text is removed once it is settled, so the progress that said how has been lost.
	// Only the prompt's Enter is recorded durably.
	case gone && l.ID == promptID && l.Delivery.unsent():
		return fmt.Errorf("%w: its text is no longer stored", backend.ErrNotSent)
	case gone:
		return errors.New("it was probably delivered, but the record of that has been lost")
	case err != nil:
		return stateError(err)
	}
	typed := l.Delivery != Queued
	m := agent.Message{Text: string(text), Record: func(stage agent.Stage) error {
		typed = true
		return h.recordStage(ctx, l.ID, stage)
	}}
	switch {
	case l.ID == promptID:
		m.Postscript = h.slot.Instruction()
	case !l.isReminder() && (l.Delivery == Queued || l.FileBefore != nil):
		// Under format version 1 a message was typed with no postscript, and must be recognised so.
		m.Postscript = h.slot.UpdateRequest()
	}
	if typed {
		m.From = agent.Stage(l.Delivery)
	}
	for pastes, pause := 1, firstPause; ; {
		_, err := h.conv.Deliver(ctx, m)
		s := h.conv.Status()
		switch {
		case !certainlyUnsent(err), ctx.Err() != nil, unreachable(err),
			isAny(err, backend.ErrInvalid, errors.ErrUnsupported, backend.ErrExited, ErrState), s.State == screen.Failed, s.State == screen.Limited:
			return err
		case typed && s.Question != nil && s.Question.Kind == agent.KindDraft:
			// Our text may be part of that draft. If a person sends it, ours would be a second copy.
			return err
		case s.State == screen.Blocked:
			if _, err := h.conv.Changed(ctx, s.Seq); err != nil {
				return err
			}
		case errors.Is(err, agent.ErrNoEcho):
			if pastes, m.From = pastes+1, agent.Unsent; pastes > maxPastes {
				return err
			}
		case pause > lastPause || !await.Pause(ctx, pause):
			return err
		default:
			pause *= 2
		}
	}
}

func (h *holder) recordStage(ctx context.Context, id string, stage agent.Stage) error {
	if err := h.lockUnlessSealing(ctx); err != nil {
		return err
	}
	defer h.mu.Unlock()
	// After a power cut, a prompt that may have run must not look unsent. The agent itself is gone by then.
	safety := statefile.Atomic
	if id == promptID && stage == agent.Entered {
		safety = statefile.Durable
	}
	return h.commitLocked(safety, func(r *record) {
		if id == promptID {
			r.Delivery, r.PromptAt = Delivery(stage), time.Now()
			return
		}
		l := r.letter(id)
		l.Delivery, l.FileBefore = Delivery(stage), new(h.slot.State().Version())
	})
}

// settle records how a delivery ended.
func (h *holder) settle(l letter, err error) {
	delivery, failure := Accepted, (*Error)(nil)
	if certainlyUnsent(err) {
		delivery, failure = Refused, h.masked(err)
	} else if err != nil {
		err = because(agent.ErrUncertain, "%v", err) // and nothing that invites a retry
		delivery, failure = Uncertain, h.masked(err)
	}
	stored := h.note(func(r *record) {
		if l.ID == promptID {
			r.Delivery, h.sendErr = delivery, err
			return
		}
		settled := r.letter(l.ID)
		settled.Delivery, settled.Error = delivery, failure
		settled.Dropped = delivery == Refused && !l.isReminder() && !h.awaited[l.ID]
		r.assumeOutdated(h.slot.State())
	})
	if stored {
		_ = os.Remove(h.letterPath(l.ID)) // it may hold a secret, and goes with the pane at the latest
	}
	what := "message"
	if l.ID == promptID {
		what = "prompt"
	} else if l.isReminder() {
		what = "reminder"
	}
	switch {
	case err != nil:
		h.warn("the "+what, err)
	case l.ID == promptID:
		h.tellPromptSent()
	default:
		h.run.emit(Event{Type: EventSent, Message: what})
	}
}

// tellPromptSent is called when the screen shows that the prompt was taken, and when a report does.
func (h *holder) tellPromptSent() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.untold && !h.rec.Delivery.unsent() {
		h.untold = false
		h.run.emit(Event{Type: EventSent, Message: promptID})
	}
}
