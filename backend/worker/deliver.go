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
	"github.com/panekit/panekit/screen"
)

const (
	// maxPastes is how often a text is pasted when it does not show.
	maxPastes = 4
	// A call to the backend that fails is tried again after firstPause, which doubles up to lastPause.
	firstPause, lastPause = 25 * time.Millisecond, 8 * time.Second
)

// A sender types the queue's messages into the agent, one at a time.
type sender struct {
	parts
	queue *messageQueue
	conv  *agent.Conversation
}

// run delivers messages in order until ctx ends, or the agent cannot be reached, or a step cannot be recorded.
func (s sender) run(ctx context.Context) error {
	for ctx.Err() == nil {
		rec, changed := s.store.watch()
		m, due := rec.nextMessage()
		if !due {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		// Unless an outcome is recorded, a later supervisor goes on from the recorded stage.
		switch err := s.deliver(ctx, m); {
		case errors.Is(err, ErrState):
			return err
		case err != nil && (ctx.Err() != nil || errors.Is(err, backend.ErrExited)):
			return nil
		case unreachable(err):
			return lost(err)
		default:
			s.conclude(m, err)
		}
	}
	return nil
}

// send queues a message, and waits to see how it goes if the agent is free.
func (s sender) send(ctx context.Context, id, text string) (Delivery, error) {
	return s.queue.send(ctx, id, text, func() bool { return s.conv.Status().State == screen.Ready && !s.runsCommand(ctx) })
}

// runsCommand says that an agent which only looks idle has a process at work. It would not read what we typed.
func (s sender) runsCommand(ctx context.Context) bool {
	rec := s.store.current()
	if rec.Delivery.unsent() || !onlyLooksIdle(s.conv.Status()) {
		return false
	}
	processes, _ := startedSince(ctx, s.link.pane, rec.PromptAt) // a backend that fails here fails the paste too
	return len(processes) > 0
}

// awaitCommands returns once the agent has had no process at work for long enough to have shown what comes next.
func (s sender) awaitCommands(ctx context.Context) error {
	for busyAt := time.Now(); time.Since(busyAt) < quietToSeal; {
		if !await.Pause(ctx, processPoll) {
			return errRunsCommand
		}
		if s.runsCommand(ctx) {
			busyAt = time.Now()
		}
	}
	return nil
}

var errRunsCommand = because(backend.ErrNotSent, "the agent is running a command")

func unreachable(err error) bool {
	return isAny(err, backend.ErrLost, backend.ErrGone, backend.ErrDetached)
}

// certainlyUnsent is false for a repeated Enter that was not sent: the first may have been.
func certainlyUnsent(err error) bool {
	return errors.Is(err, backend.ErrNotSent) && !errors.Is(err, agent.ErrUncertain)
}

// load returns a message as it is to be typed, or to be recognised if it has been typed already.
func (s sender) load(m message) (agent.Message, error) {
	text, err := os.ReadFile(s.files.messagePath(m.ID))
	// A text is removed once its outcome is known, so the progress that held the outcome has been lost.
	// Only the prompt's Enter is recorded durably.
	switch gone := errors.Is(err, fs.ErrNotExist); {
	case gone && s.files.wereRemoved():
		return agent.Message{}, errRemoved
	case gone && m.ID == promptID && m.Delivery.unsent():
		return agent.Message{}, fmt.Errorf("%w: its text is no longer stored", backend.ErrNotSent)
	case gone:
		return agent.Message{}, errors.New("it was probably delivered, but the record of that has been lost")
	case err != nil:
		return agent.Message{}, stateError(err)
	}
	loaded := agent.Message{Text: string(text)}
	switch {
	case m.ID == promptID:
		loaded.Postscript = s.files.slot.Instruction()
	case !m.isReminder() && (m.Delivery == Queued || m.FileBefore != nil):
		// Under format version 1 a message was typed with no postscript, and must be recognised so.
		loaded.Postscript = s.files.slot.UpdateRequest()
	}
	if m.Delivery != Queued {
		loaded.From = agent.Stage(m.Delivery)
	}
	return loaded, nil
}

// deliver retries only what was certainly not sent, and only while that may help.
func (s sender) deliver(ctx context.Context, m message) error {
	outgoing, err := s.load(m)
	if err != nil {
		return err
	}
	typed := m.Delivery != Queued
	outgoing.Record = func(stage agent.Stage) error {
		if !typed && s.runsCommand(ctx) {
			return errRunsCommand
		}
		typed = true
		return s.queue.recordStage(ctx, m.ID, stage)
	}
	for pastes, pause := 1, firstPause; ; {
		_, err := s.conv.Deliver(ctx, outgoing)
		now := s.conv.Status()
		switch {
		case ctx.Err() != nil, !mayRetry(err), now.State == screen.Failed, now.State == screen.Limited:
			return err
		case errors.Is(err, errRunsCommand):
			if err := s.awaitCommands(ctx); err != nil {
				return err
			}
		case typed && now.Question != nil && now.Question.Kind == agent.KindDraft:
			// Our text may be part of that draft. If a person sends it, ours would be a second copy.
			return err
		case now.State == screen.Blocked:
			if _, err := s.conv.Changed(ctx, now.Seq); err != nil {
				return err
			}
		case errors.Is(err, agent.ErrNoEcho):
			if pastes == maxPastes {
				return err
			}
			pastes++
			outgoing.From = agent.Unsent
		case pause > lastPause || !await.Pause(ctx, pause):
			return err
		default:
			pause *= 2
		}
	}
}

// mayRetry says that the text was certainly not sent, for a reason that may pass.
func mayRetry(err error) bool {
	return certainlyUnsent(err) && !unreachable(err) &&
		!isAny(err, backend.ErrInvalid, errors.ErrUnsupported, backend.ErrExited, ErrState)
}

// conclude records how a delivery ended, and tells the caller.
func (s sender) conclude(m message, err error) {
	what := "message"
	if m.ID == promptID {
		what = "prompt"
	} else if m.isReminder() {
		what = "reminder"
	}
	if err != nil {
		delivery := Refused
		if !certainlyUnsent(err) {
			// The error must match nothing that invites a retry.
			delivery, err = Uncertain, because(agent.ErrUncertain, "%v", err)
		}
		s.queue.recordOutcome(m.ID, delivery, s.secrets.error(err))
		s.events.warn("the "+what, err)
		return
	}
	s.queue.recordOutcome(m.ID, Accepted, nil)
	if m.ID == promptID {
		s.events.promptSent(s.store.current())
	} else {
		s.events.emit(Event{Type: EventSent, Message: what})
	}
}
