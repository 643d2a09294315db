package worker

import (
	"cmp"
	"context"
	"errors"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

// A statusPublisher turns the agent's statuses into events and stored progress.
type statusPublisher struct {
	parts
	conv *agent.Conversation
	last agent.Status
}

// run publishes each status until ctx ends or the agent does. It calls wake for each.
func (p *statusPublisher) run(ctx context.Context, wake func()) error {
	for {
		s, err := p.conv.Changed(ctx, p.last.Seq)
		wake()
		switch {
		case errors.Is(err, backend.ErrExited):
			return nil
		case err != nil:
			return lost(err)
		}
		p.publish(s)
	}
}

// finish publishes and returns the final status, once run has returned. So a question that was answered
// a moment ago does not stay open in the receipt. One that is still open is withdrawn from this caller.
func (p *statusPublisher) finish() agent.Status {
	p.publish(p.conv.Status())
	if p.last.Question != nil {
		p.events.emit(Event{Type: EventUnblocked, Question: p.last.Question})
	}
	return p.last
}

func (p *statusPublisher) publish(s agent.Status) {
	last := p.last
	s = p.secrets.status(s, p.store.current())
	p.last = s
	asked := questionID(s.Question) != questionID(last.Question)
	// An operator who is told of a question must find it in the receipt. The first status is no news to one.
	if s.Seq > 1 && (s.State != last.State || asked || s.Session != last.Session) {
		p.store.update(func(r *record) {
			r.ask(s.Question)
			r.State, r.Session = s.State, cmp.Or(s.Session, r.Session)
		})
	}
	if asked && last.Question != nil {
		p.events.emit(Event{Type: EventUnblocked, Question: last.Question})
	}
	if s.State != last.State {
		p.events.emit(Event{Type: EventState, State: s.State, Evidence: s.Evidence})
	}
	if asked && s.Question != nil {
		p.events.emit(Event{Type: EventBlocked, Question: s.Question})
	}
}

func questionID(q *agent.Question) string {
	if q == nil {
		return ""
	}
	return q.ID
}
