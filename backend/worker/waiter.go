package worker

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
)

// askAgain is how long a waiter rests when it could not ask the supervisor.
const askAgain = time.Second

// awaitLock waits for the run's supervisor to leave, and passes on its agent's questions meanwhile.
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
		rep, lock, err := r.w.askSupervisor(ctx, r.id, request{ID: rand.Text(), Verb: verbQuestion, Question: questionID(open)})
		switch {
		case lock != nil:
			return lock, nil
		case err == nil:
			tell(rep.Question)
			continue
		}
		// The supervisor may have yet to write a receipt. Any other trouble is for it to report.
		if lock, err := r.w.store.waitLockFor(ctx, r.id, askAgain); lock != nil || err != nil {
			return lock, err
		}
	}
}
