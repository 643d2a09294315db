package worker

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

// An Event is one thing that happened in a run. Secrets in it are masked.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	ID   string    `json:"id"`
	// State and Evidence are set for EventState.
	State    screen.State   `json:"state,omitempty"`
	Evidence agent.Evidence `json:"evidence,omitempty"`
	// Question is set for EventDialog, EventBlocked and EventUnblocked, and is the result's for EventResult.
	Question *agent.Question `json:"question,omitempty"`
	// Watch is the command that shows the pane, for EventStarted and EventReattached.
	Watch []string `json:"watch,omitempty"`
	// Message says what was sent, or what is wrong.
	Message string `json:"message,omitempty"`
	// Result is set for EventResult, and is zero otherwise. In JSON its fields are the event's own.
	Result
}

// EventType says what an [Event] is about.
type EventType string

// The values of an [EventType].
const (
	// EventWaiting means that another owner holds the run. Of its events, only
	// EventBlocked and EventUnblocked are passed on.
	EventWaiting    EventType = "waiting"
	EventStarted    EventType = "started"
	EventReattached EventType = "reattached"
	EventState      EventType = "state"
	// EventDialog means that the policy is answering a dialog.
	EventDialog EventType = "dialog"
	// EventBlocked needs an answer. EventUnblocked withdraws it, whoever answered, and when
	// this caller leaves the run or takes it over. A question that is still open keeps its id.
	EventBlocked   EventType = "blocked"
	EventUnblocked EventType = "unblocked"
	// EventSent means that the agent took the prompt, a message or the reminder.
	EventSent EventType = "sent"
	// EventSealed means that the run has succeeded. A failed run's report comes only with its result.
	EventSealed EventType = "sealed"
	// EventReused means that the result which follows is a stored one, and that no agent runs.
	EventReused  EventType = "reused"
	EventWarning EventType = "warning"
	// EventMissed stands for events that a slow reader was too late for.
	EventMissed EventType = "missed"
	// EventResult is always the last.
	EventResult EventType = "result"
)

const keptEvents = 1024

// An eventLog keeps a run's latest events, so that no reader holds the run up.
type eventLog struct {
	mu      sync.Mutex
	events  []Event
	dropped int
	added   await.Change
}

func (l *eventLog) add(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.events) == keptEvents {
		l.events = l.events[1:]
		l.dropped++
	}
	l.events = append(l.events, e)
	l.added.Announce()
}

// at returns the event numbered n and the next number, or a channel to wait on.
func (l *eventLog) at(n int) (Event, int, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch i := n - l.dropped; {
	case i < 0:
		return Event{Type: EventMissed, Time: l.events[0].Time, ID: l.events[0].ID}, l.dropped, nil
	case i < len(l.events):
		return l.events[i], n + 1, nil
	}
	return Event{}, n, l.added.Next()
}

func (l *eventLog) all(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for n := 0; ; {
			e, next, wait := l.at(n)
			if n = next; wait == nil {
				if !yield(e) || e.Type == EventResult {
					return
				}
				continue
			}
			select {
			case <-wait:
			case <-ctx.Done():
				return
			}
		}
	}
}
