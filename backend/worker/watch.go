package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/report"
)

// A watch is the goroutines that feed a plan.
type watch struct {
	// news says that the status or the file has changed, and trouble that one of them has stopped.
	news    chan struct{}
	trouble chan error
}

func (w watch) tell() { await.Nudge(w.news) }

// await waits for a reason to look again, and returns any reason to stop.
func (w watch) await(ctx context.Context, changed <-chan struct{}, until time.Time) error {
	select {
	case <-w.news:
	case <-changed:
	case <-time.After(time.Until(until)):
	case err := <-w.trouble:
		return cmp.Or(whyEnded(ctx), err)
	case <-ctx.Done():
	}
	return whyEnded(ctx)
}

// followStatus turns the agent's statuses into events and progress.
func (h *holder) followStatus(ctx context.Context, tell func()) error {
	var last agent.Status
	for {
		s, err := h.conv.Changed(ctx, last.Seq)
		if err != nil {
			// A question that was answered a moment ago must not stay open in the receipt.
			s = h.conv.Status()
		}
		tell()
		s = h.tellable(s)
		h.publish(last, s)
		if last = s; err == nil {
			continue
		}
		if s.Question != nil {
			h.run.emit(Event{Type: EventUnblocked, Question: s.Question})
		}
		if errors.Is(err, backend.ErrExited) {
			return nil
		}
		return lost(err)
	}
}

func (h *holder) publish(last, s agent.Status) {
	asked := questionID(s.Question) != questionID(last.Question)
	// An operator who is told of a question must find it in the receipt. The first status is no news to one.
	if s.Seq > 1 && (s.State != last.State || asked || s.Session != last.Session) {
		h.note(func(r *record) {
			r.ask(s.Question)
			r.State, r.Session = s.State, cmp.Or(s.Session, r.Session)
		})
	}
	if asked && last.Question != nil {
		h.run.emit(Event{Type: EventUnblocked, Question: last.Question})
	}
	if s.State != last.State {
		h.run.emit(Event{Type: EventState, State: s.State, Evidence: s.Evidence})
	}
	if asked && s.Question != nil {
		h.run.emit(Event{Type: EventBlocked, Question: s.Question})
	}
}

func questionID(q *agent.Question) string {
	if q == nil {
		return ""
	}
	return q.ID
}

func (h *holder) followFile(ctx context.Context, tell func()) (err error) {
	for state := (report.FileState{}); err == nil; tell() {
		state, err = h.slot.Changed(ctx, state)
	}
	return err
}
