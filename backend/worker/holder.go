package worker

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// A job says what a holder of a run is to do with it. The zero value follows it.
type job struct {
	// task is nil for an operator, who can take a run up but cannot launch it.
	task *Task
	// sweep leaves a live agent alone, and stop ends it.
	sweep, stop bool
	// keptUntil makes a sweep close the kept pane of a run that finished before then.
	keptUntil time.Time
}

// A holder does the work of a run while it has the run's lock. Only a holder
// writes the receipt or types into the pane.
type holder struct {
	w   *Worker
	run *Run
	job
	lock *statefile.Lock
	mask *secret.Masker
	// learnt holds the secrets found in the environment of an agent that an earlier holder launched.
	learnt []string

	backend backend.Backend
	hangUp  func()
	slot    *report.Slot
	pane    backend.Pane
	bridge  *status.Bridge
	conv    *agent.Conversation
	// rejoined says that an earlier holder launched the agent.
	rejoined bool
	backup   backup

	// mu guards what follows while the run's desk is open. At other times one goroutine has it all.
	mu  sync.Mutex
	rec *record
	// sealing holds back new messages and all typing, as the run may be over.
	sealing bool
	// awaited holds the ids of the messages whose senders are waiting to hear how they went.
	awaited map[string]bool
	// sendErr is why the prompt failed.
	sendErr error
	// untold says that the prompt is ours to deliver, and has had no EventSent.
	untold bool
	// changed is announced when rec changes.
	changed await.Change
}

// hold brings the run to a result, or to an error that leaves it as it is, and gives up the lock.
func (r *Run) hold(ctx context.Context, j job, lock *statefile.Lock) (Result, error) {
	h := &holder{w: r.w, run: r, job: j, lock: lock, hangUp: func() {}, awaited: map[string]bool{}}
	h.learn(nil)
	res, err := h.work(ctx)
	h.detach()
	h.closeBridge()
	h.hangUp()
	if h.rec == nil && !errors.Is(err, ErrState) {
		_ = removeRun(h.dir()) // a sweep finds what is left
	}
	_ = h.lock.Unlock()
	if err != nil {
		return Result{}, h.masked(err)
	}
	return res, nil
}

func (h *holder) work(ctx context.Context) (_ Result, err error) {
	h.rec, err = h.w.store.load(h.run.id)
	switch {
	case errors.Is(err, ErrNoRun) && h.task != nil:
		return h.launch(ctx, time.Time{})
	case err != nil:
		return Result{}, err
	case h.task != nil:
		if err := h.rec.admits(h.task); err != nil {
			return Result{}, err
		}
	}
	if h.rec.salvaged && !h.stop {
		if err := h.commit(statefile.Durable, func(r *record) { r.salvaged = false }); err != nil {
			return Result{}, err
		}
	}
	if h.rec.Phase == Finished {
		return h.revisit(ctx)
	}
	return h.recover(ctx)
}

// detach lets go of the pane, if we have it.
func (h *holder) detach() {
	if h.pane != nil {
		_ = h.pane.Detach()
		h.pane = nil
	}
}

func (h *holder) closeBridge() {
	if h.bridge != nil {
		_ = h.bridge.Close()
		h.bridge = nil
	}
}

func (h *holder) dir() string { return h.w.store.dir(h.run.id) }

func (h *holder) private(name ...string) string {
	return filepath.Join(append([]string{h.dir(), privateDir}, name...)...)
}

// commit stores a change to the record. If it cannot, the change is not made.
func (h *holder) commit(safety statefile.Safety, change func(*record)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.commitLocked(safety, change)
}

func (h *holder) commitLocked(safety statefile.Safety, change func(*record)) error {
	next := *h.rec
	next.Letters = slices.Clone(next.Letters)
	change(&next)
	if err := h.w.store.save(&next, safety); err != nil {
		// It may be on disk all the same, and the next write must outrank it.
		h.rec.Revision = next.Revision
		return err
	}
	h.rec = &next
	h.changed.Announce()
	return nil
}

// note makes a change that a later holder can do without, and says whether it was stored too.
func (h *holder) note(change func(*record)) bool {
	h.mu.Lock()
	change(h.rec)
	h.changed.Announce()
	err := h.w.store.save(h.rec, statefile.Atomic)
	h.mu.Unlock()
	if err != nil {
		h.w.opts.Logger.Warn("progress not stored", "run", h.run.id, "error", h.masked(err))
	}
	return err == nil
}

func (h *holder) warn(what string, err error) {
	h.run.emit(Event{Type: EventWarning, Message: h.mask.Mask(what + ": " + err.Error())})
}
