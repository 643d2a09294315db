package worker

import (
	"context"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
)

// A messageQueue takes messages for the agent, and records how far each has got.
// The messages themselves are in the record, so that they outlive a supervisor.
type messageQueue struct {
	store *runStore
	files *attemptFiles

	// mu is taken before the store's.
	mu sync.Mutex
	// paused holds back new messages and all typing, as the run may be over.
	paused  bool
	resumed await.Change
	// awaited holds the ids of the messages whose senders are waiting to hear how they went.
	awaited map[string]bool
	// promptErr is why the prompt failed, if it failed under this supervisor.
	promptErr error
}

func newMessageQueue(store *runStore, files *attemptFiles) *messageQueue {
	return &messageQueue{store: store, files: files, awaited: map[string]bool{}}
}

func (q *messageQueue) pause() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.paused = true
}

func (q *messageQueue) resume() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.paused = false
	q.resumed.Announce()
}

// whenRunning calls do under the lock, once the queue is not paused. The queue of a run that is over never resumes.
func (q *messageQueue) whenRunning(ctx context.Context, do func() error) error {
	for {
		q.mu.Lock()
		if !q.paused {
			defer q.mu.Unlock()
			return do()
		}
		resumed := q.resumed.Next()
		q.mu.Unlock()
		select {
		case <-resumed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// add queues a message, unless one with its id was queued before. If it fails, none is queued.
func (q *messageQueue) add(ctx context.Context, id, text string) error {
	return q.whenRunning(ctx, func() error {
		if q.store.current().message(id) != nil {
			return nil
		}
		if err := q.files.writeMessage(id, text); err != nil {
			return stateError(err)
		}
		return q.store.commit(statefile.Atomic, func(r *record) {
			r.Messages = append(r.Messages, message{ID: id, Delivery: Queued})
		})
	})
}

// send queues a message. If it is the next and the agent is free, send waits to see how it goes.
func (q *messageQueue) send(ctx context.Context, id, text string, agentIsFree func() bool) (Delivery, error) {
	q.mu.Lock()
	q.awaited[id] = true
	q.mu.Unlock()
	err := q.add(ctx, id, text)
	for err == nil && ctx.Err() == nil {
		rec, changed := q.store.watch()
		next, _ := rec.nextMessage()
		if rec.message(id).Delivery != Entered && (next.ID != id || !agentIsFree()) {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	// Under the lock, a failure is either told to the sender here or recorded as dropped.
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.awaited, id)
	if err != nil {
		return Refused, err
	}
	return q.store.current().message(id).outcome()
}

// recordStage stores that a text is about to be pasted, or that Enter is about to be pressed on it.
func (q *messageQueue) recordStage(ctx context.Context, id string, stage agent.Stage) error {
	// After a power cut, a prompt that may have run must not look unsent. The agent itself is gone by then.
	safety := statefile.Atomic
	if id == promptID && stage == agent.Entered {
		safety = statefile.Durable
	}
	return q.whenRunning(ctx, func() error {
		return q.store.commit(safety, func(r *record) {
			if id == promptID {
				r.Delivery, r.PromptAt = Delivery(stage), time.Now()
				return
			}
			m := r.message(id)
			m.Delivery, m.FileBefore = Delivery(stage), new(q.files.slot.State().Version())
		})
	})
}

// recordOutcome stores how a delivery ended, and removes its text. failure is nil if it was accepted.
func (q *messageQueue) recordOutcome(id string, delivery Delivery, failure *Error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if id == promptID && failure != nil {
		q.promptErr = failure
	}
	stored := q.store.update(func(r *record) {
		if id == promptID {
			r.Delivery = delivery
			return
		}
		m := r.message(id)
		m.Delivery, m.Error = delivery, failure
		m.Dropped = failure != nil && !m.isReminder() && !q.awaited[id]
		r.assumeOutdated(q.files.slot.State())
	})
	if stored {
		q.files.removeMessage(id)
	}
}

// promptFailure returns why the prompt, whose delivery is given, was refused or is uncertain.
func (q *messageQueue) promptFailure(delivery Delivery) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.promptErr != nil:
		return q.promptErr
	case delivery == Refused:
		return backend.ErrNotSent
	case delivery == Uncertain:
		return agent.ErrUncertain
	}
	return nil
}
