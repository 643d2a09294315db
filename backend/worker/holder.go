package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// errNoTask means that an operator met a run that only its task can start again.
var errNoTask = fmt.Errorf("%w: the agent has gone, and never had its prompt; run the task again", backend.ErrNotSent)

// A holder does the work of a run while it has the run's lock. Only a holder
// writes the receipt or types into the pane.
type holder struct {
	w   *Worker
	run *Run
	job
	mask *secret.Masker

	backend backend.Backend
	hangUp  func()
	slot    *report.Slot
	pane    backend.Pane
	conv    *agent.Conversation
	// rejoined says that an earlier holder launched the agent.
	rejoined bool

	mu  sync.Mutex
	rec *record
	// closed refuses new messages. sendErr is why the prompt failed.
	closed  bool
	sendErr error
	// changed closes when rec does.
	changed chan struct{}
}

// hold brings the run to a result, or to an error that leaves it as it is, and gives up the lock.
func (h *holder) hold(ctx context.Context, lock *statefile.Lock) (res Result, err error) {
	h.changed, h.hangUp = make(chan struct{}), func() {}
	if h.task != nil {
		h.mask = secret.New(h.task.Env, h.task.Secrets)
	} else {
		h.mask = secret.New(nil, nil)
	}
	defer func() {
		h.hangUp()
		if h.rec == nil && !errors.Is(err, ErrState) {
			_ = removeRun(h.dir())
		}
		_ = lock.Unlock()
		if err != nil {
			err = h.masked(err)
		}
		select {
		case <-h.run.started:
		default:
			if isRefusal(err) {
				h.run.refusal = err
			}
		}
	}()
	h.rec, err = h.w.store.load(h.run.id)
	switch {
	case errors.Is(err, ErrNoRun) && h.task != nil:
		return h.launch(ctx, time.Time{})
	case err != nil:
		return Result{}, err
	case h.task != nil:
		if err := h.rec.conflict(h.task); err != nil {
			return Result{}, err
		}
	}
	if h.rec.Phase == Finished {
		return h.revisit(ctx)
	}
	return h.recover(ctx)
}

// revisit deals with a run that finished earlier.
func (h *holder) revisit(ctx context.Context) (Result, error) {
	retry := h.task != nil && h.task.Retry && h.rec.Result.Outcome != Sealed
	if h.rec.Cleanup == CleanupPending || h.rec.Cleanup == CleanupKept && (retry || h.stop || h.sweep && h.keptInVain(ctx)) {
		if err := h.cleanUp(ctx); err != nil && (retry || h.task == nil) {
			return Result{}, err
		}
	}
	if retry {
		return h.launch(ctx, time.Time{})
	}
	if h.sweep || h.stop {
		return *h.rec.Result, nil
	}
	return h.w.stored(h.rec)
}

// stored returns a finished run's result, with its report checked against the receipt.
func (w *Worker) stored(rec *record) (Result, error) {
	res := *rec.Result
	if res.Outcome != Sealed {
		return res, nil
	}
	rep, err := w.sealer.Load(rec.slotID())
	if errors.Is(err, report.ErrNoReport) || err == nil && rep.Digest != rec.Digest {
		err = fmt.Errorf("%w: run %q sealed %s, which is no longer stored", report.ErrTampered, rec.ID, rec.Digest)
	}
	if err != nil {
		return Result{}, err
	}
	res.Report = &rep
	return res, nil
}

// recover deals with an attempt whose last holder left before it finished.
func (h *holder) recover(ctx context.Context) (Result, error) {
	var err error
	if h.slot, err = h.w.sealer.Lookup(h.rec.slotID()); err != nil && !errors.Is(err, report.ErrNoSlot) {
		return Result{}, stateError(err)
	}
	err = h.attach(ctx)
	alive := err == nil && h.pane.Liveness(ctx).State != backend.Dead
	expired := !h.rec.Deadline.IsZero() && !time.Now().Before(h.rec.Deadline)
	var cause error
	switch {
	case errors.Is(err, ErrConflict):
		return Result{}, err
	case h.stop:
		cause = errStopped
	case expired:
		cause = errDeadline
	case h.isSealed(), !alive && h.slot != nil && h.slot.State().Kind == report.Complete:
		// finish collects it.
		cause = report.ErrNoReport
	case alive && h.sweep:
		return Result{}, h.abandon(ErrDetach)
	case alive:
		return h.rejoin(ctx)
	case err != nil && !errors.Is(err, backend.ErrGone):
		// The agent may well be alive, so nothing is decided.
		return Result{}, err
	case h.rec.Delivery.unsent():
		if err := h.release(ctx); err != nil {
			return Result{}, err
		}
		if h.task == nil {
			return Result{}, errNoTask
		}
		return h.launch(ctx, h.rec.Deadline)
	case err != nil:
		cause = fmt.Errorf("%w: the agent went while nobody was supervising it, after it may have had its prompt: %w", backend.ErrLost, err)
	default:
		cause = exitError(h.pane.Liveness(ctx).Exit)
	}
	if res, err := h.finish(ctx, nil, cause); err != nil || h.task == nil || !h.task.Retry {
		return res, err
	}
	return h.revisit(ctx)
}

func (h *holder) isSealed() bool {
	_, err := h.w.sealer.Load(h.rec.slotID())
	return err == nil
}

// connect makes sure that h.backend is the one that has the attempt's pane.
func (h *holder) connect() error {
	if h.backend != nil && h.backend.Address() == h.rec.Ref.Address {
		return nil
	}
	b, hangUp, err := h.w.connect(h.rec.Ref.Address)
	if err == nil {
		h.hangUp()
		h.backend, h.hangUp = b, hangUp
	}
	return err
}

// attach sets h.pane, or fails with backend.ErrGone if there certainly is none.
func (h *holder) attach(ctx context.Context) (err error) {
	if h.rec.Headless {
		return backend.ErrGone
	}
	if err := h.connect(); err != nil {
		return err
	}
	h.pane, err = findPane(ctx, h.backend, h.rec.Ref)
	return err
}

// findPane attaches to ref, which has only a name if the holder died while opening the pane.
func findPane(ctx context.Context, b backend.Backend, ref backend.Ref) (backend.Pane, error) {
	if ref.Pane == "" {
		refs, err := b.List(ctx)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(refs, func(r backend.Ref) bool { return r.Name == ref.Name })
		if i < 0 {
			return nil, backend.ErrGone
		}
		ref = refs[i]
	}
	return b.Attach(ctx, ref)
}

func (h *holder) dir() string { return h.w.store.dir(h.run.id) }

func (h *holder) private(name ...string) string {
	return filepath.Join(append([]string{h.dir(), privateDir}, name...)...)
}

// amend changes the record and stores it.
func (h *holder) amend(safety statefile.Safety, change func(*record)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(h.rec)
	h.announce()
	return h.w.store.save(h.rec, safety)
}

// announce wakes those who wait on h.changed. The caller holds h.mu.
func (h *holder) announce() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// note is amend for what a later holder can do without.
func (h *holder) note(change func(*record)) {
	if err := h.amend(statefile.Atomic, change); err != nil {
		h.w.opts.Logger.Warn("progress not stored", "run", h.run.id, "error", h.masked(err))
	}
}

func (h *holder) warn(what string, err error) {
	h.run.emit(Event{Type: EventWarning, Message: h.mask.Mask(what + ": " + err.Error())})
}

func (h *holder) masked(err error) *Error {
	e, _ := classify(err)
	e.Message = h.mask.Mask(e.Message)
	return e
}
