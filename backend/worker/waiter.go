package worker

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
)

// askAgain is how long a waiter rests when it could not ask the holder.
const askAgain = time.Second

// awaitLock waits for the run's holder to leave, and passes on its agent's questions meanwhile.
func (r *Run) awaitLock(ctx context.Context) (*statefile.Lock, error) {
	var open *agent.Question
	tell := func(q *agent.Question) {
		if open != nil {
			r.emit(Event{Type: EventUnblocked, Question: open})
		}
		if open = q; q != nil {
			r.emit(Event{Type: EventBlocked, Question: q})
		}
	}
	defer tell(nil)
	for {
		rep, lock, err := r.w.askHolder(ctx, r.id, request{ID: rand.Text(), Verb: verbQuestion, Question: questionID(open)})
		switch {
		case lock != nil:
			return lock, nil
		case err == nil:
			tell(rep.Question)
			continue
		}
		// The holder may have yet to write a receipt. Any other trouble is for it to report.
		if lock, err := r.w.store.waitLockFor(ctx, r.id, askAgain); lock != nil || err != nil {
			return lock, err
		}
	}
}

// nextQuestion waits until the open question is not the one with that id, and returns it. Empty and nil mean none.
func (h *holder) nextQuestion(ctx context.Context, id string) (*agent.Question, error) {
	for {
		h.mu.Lock()
		q, changed := h.rec.Question, h.changed.Next()
		h.mu.Unlock()
		if questionID(q) != id {
			return q, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
