package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
)

// request has the run's supervisor serve req, and holds the run itself for that long if nobody does.
func (w *Worker) request(ctx context.Context, id string, req request) (reply, error) {
	rep, lock, err := w.askSupervisor(ctx, id, req)
	if lock == nil {
		return rep, err
	}
	if req.Verb == verbPeek {
		return w.peekUnheld(ctx, id, req, lock)
	}
	// Only the wait is the caller's to cancel. The agent is not.
	run := w.begin(context.WithoutCancel(ctx), id, job{}, lock)
	defer run.Detach()
	select {
	case <-run.started:
		if rep, served, err := run.control.serve(ctx, req); served {
			return rep, err
		}
	case <-ctx.Done():
	}
	if res := run.Detach(); res.Finished.IsZero() {
		return w.unserved(id, req, cmp.Or(whyEnded(ctx), res.err()))
	}
	return w.unserved(id, req, finishedError(id))
}

// unserved is the outcome of a request that got no reply. A supervisor may have queued its message all the same.
func (w *Worker) unserved(id string, req request, why error) (reply, error) {
	rec, err := w.store.load(id)
	if err != nil || rec.message(req.ID) == nil {
		return reply{}, why
	}
	switch m := rec.message(req.ID); {
	case rec.Phase != Finished, !m.Delivery.underWay():
		delivery, err := m.outcome()
		return reply{Delivery: delivery}, err
	case m.Delivery == Entered:
		return reply{}, fmt.Errorf("%w: %w", agent.ErrUncertain, why)
	}
	return reply{}, why
}

func finishedError(id string) error { return fmt.Errorf("%w: %q", ErrFinished, id) }

func (w *Worker) peekUnheld(ctx context.Context, id string, req request, lock *statefile.Lock) (reply, error) {
	_ = lock.Unlock()
	v, release, err := w.observe(ctx, id)
	if err != nil {
		return reply{}, err
	}
	defer release()
	if req.Unmasked {
		v.mask = nil
	}
	return v.read(ctx, req)
}

// observe attaches to a run's pane to read it, which needs no lock.
func (w *Worker) observe(ctx context.Context, id string) (view, func(), error) {
	rec, err := w.store.load(id)
	switch {
	case err != nil:
		return view{}, nil, err
	case rec.Phase == Finished && rec.Cleanup != CleanupKept:
		return view{}, nil, finishedError(id)
	case rec.Headless:
		return view{}, nil, fmt.Errorf("%w: a headless run has no pane", errors.ErrUnsupported)
	}
	b, disconnect, err := w.connect(rec.Ref.Address)
	if err != nil {
		return view{}, nil, err
	}
	pane, err := backend.Find(ctx, b, rec.Ref)
	if err != nil {
		disconnect()
		return view{}, nil, cmp.Or(whyEnded(ctx), lost(err))
	}
	return viewUnheld(ctx, pane, rec), func() { _ = pane.Detach(); disconnect() }, nil
}

// delivered turns a reply into one of the three outcomes of a send.
func delivered(rep reply, err error) (Delivery, error) {
	switch {
	case err == nil:
		return rep.Delivery, nil
	case errors.Is(err, agent.ErrUncertain):
		return Uncertain, err
	case errors.Is(err, backend.ErrNotSent):
		return Refused, err
	}
	return Refused, fmt.Errorf("%w: %w", backend.ErrNotSent, err)
}
