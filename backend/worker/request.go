package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

type verb string

const (
	verbAnswer    verb = "answer"
	verbSend      verb = "send"
	verbInterrupt verb = "interrupt"
	verbStop      verb = "stop"
	verbPeek      verb = "peek"
	verbOutput    verb = "output"
	verbQuestion  verb = "question"
)

// A request is something asked of a run's holder. Serving it twice does no more
// than serving it once, so it can be put again when a holder dies.
type request struct {
	ID       string      `json:"id"`
	Verb     verb        `json:"verb"`
	Question string      `json:"question,omitempty"`
	Text     string      `json:"text,omitempty"`
	Cursor   tail.Cursor `json:"cursor,omitempty"`
	// Unmasked asks for the screen with its secrets.
	Unmasked bool `json:"unmasked,omitempty"`
}

type reply struct {
	Delivery Delivery         `json:"delivery,omitempty"`
	Screen   *screen.Snapshot `json:"screen,omitempty"`
	Output   Output           `json:"output,omitzero"`
	Question *agent.Question  `json:"question,omitempty"`
	Error    *Error           `json:"error,omitempty"`
}

// Output is a piece of what an agent wrote to its terminal, as text.
type Output struct {
	Text string `json:"text"`
	// Next is the cursor that follows Text.
	Next tail.Cursor `json:"next"`
	// Missed says that output before Text was lost, and Closed that none follows.
	Missed bool `json:"missed,omitempty"`
	Closed bool `json:"closed,omitempty"`
}

// firstLook bounds the wait of a holder that has just attached for the agent's state.
const firstLook = 3 * time.Second

func (h *holder) serve(ctx context.Context, req request) (rep reply, err error) {
	switch {
	case req.Verb == verbStop:
		// With no reply the request stands, for a holder who was waiting to take over.
		h.run.cancel(errStopped)
		<-ctx.Done()
		err = ctx.Err()
	case req.Verb == verbQuestion:
		rep.Question, err = h.nextQuestion(ctx, req.Question)
	case h.conv == nil:
		err = fmt.Errorf("%w: a headless run has no pane", errors.ErrUnsupported)
	case req.Verb == verbPeek && req.Unmasked:
		rep, err = view{pane: h.pane}.read(ctx, req)
	case req.Verb == verbPeek, req.Verb == verbOutput:
		rep, err = view{h.pane, h.mask}.read(ctx, req)
	case req.Verb == verbAnswer:
		h.awaitFirstLook(ctx)
		err = h.conv.Answer(ctx, req.Question, req.Text)
	case req.Verb == verbInterrupt:
		h.awaitFirstLook(ctx)
		err = h.conv.Interrupt(ctx)
	case req.Verb == verbSend:
		h.awaitFirstLook(ctx)
		rep.Delivery, err = h.send(ctx, req.ID, req.Text)
	default:
		err = fmt.Errorf("%w: the run's owner does not know the request %q", errors.ErrUnsupported, req.Verb)
	}
	return rep, err
}

func (h *holder) awaitFirstLook(ctx context.Context) {
	if h.rejoined {
		ctx, cancel := context.WithTimeout(ctx, firstLook)
		defer cancel()
		_, _ = h.conv.Changed(ctx, 1) // the request is served on what is known by then
	}
}

// request has the run's holder serve req, and holds the run itself for that long if nobody does.
func (w *Worker) request(ctx context.Context, id string, req request) (reply, error) {
	rep, lock, err := w.askHolder(ctx, id, req)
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
		if rep, served, err := run.desk.serve(ctx, req); served {
			return rep, err
		}
	case <-ctx.Done():
	}
	if res := run.Detach(); res.Finished.IsZero() {
		return w.unserved(id, req, cmp.Or(whyEnded(ctx), res.err()))
	}
	return w.unserved(id, req, finishedError(id))
}

// unserved is the outcome of a request that got no reply. A holder may have queued its message all the same.
func (w *Worker) unserved(id string, req request, why error) (reply, error) {
	rec, err := w.store.load(id)
	if err != nil || rec.letter(req.ID) == nil {
		return reply{}, why
	}
	switch l := rec.letter(req.ID); {
	case rec.Phase != Finished, !l.Delivery.underWay():
		delivery, err := l.outcome()
		return reply{Delivery: delivery}, err
	case l.Delivery == Entered:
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
	b, hangUp, err := w.connect(rec.Ref.Address)
	if err != nil {
		return view{}, nil, err
	}
	pane, err := backend.Find(ctx, b, rec.Ref)
	if err != nil {
		hangUp()
		return view{}, nil, cmp.Or(whyEnded(ctx), lost(err))
	}
	return viewUnheld(ctx, pane, rec), func() { _ = pane.Detach(); hangUp() }, nil
}
