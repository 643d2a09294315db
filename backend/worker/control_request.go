package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend/agent"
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

// A request is something asked of a run's supervisor. Serving it twice does no more
// than serving it once, so it can be put again when a supervisor dies.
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

// firstLook bounds the wait of a supervisor that has just attached for the agent's state.
const firstLook = 3 * time.Second

// A requestHandler does what requests ask of a running agent.
type requestHandler struct {
	parts
	// conv is nil, and sender zero, in a headless run.
	conv   *agent.Conversation
	sender sender
	// rejoined says that an earlier supervisor launched the agent.
	rejoined bool
}

func (h *requestHandler) serve(ctx context.Context, req request) (rep reply, err error) {
	switch {
	case req.Verb == verbStop:
		// With no reply the request stands, for a supervisor that was waiting to take over.
		h.control.stopRun()
		<-ctx.Done()
		err = ctx.Err()
	case req.Verb == verbQuestion:
		rep.Question, err = h.nextQuestion(ctx, req.Question)
	case h.conv == nil:
		err = fmt.Errorf("%w: a headless run has no pane", errors.ErrUnsupported)
	case req.Verb == verbPeek && req.Unmasked:
		rep, err = view{pane: h.link.pane}.read(ctx, req)
	case req.Verb == verbPeek, req.Verb == verbOutput:
		rep, err = view{h.link.pane, h.secrets.mask}.read(ctx, req)
	case req.Verb == verbAnswer:
		h.awaitFirstLook(ctx)
		err = h.conv.Answer(ctx, req.Question, req.Text)
	case req.Verb == verbInterrupt:
		h.awaitFirstLook(ctx)
		err = h.conv.Interrupt(ctx)
	case req.Verb == verbSend:
		h.awaitFirstLook(ctx)
		rep.Delivery, err = h.sender.send(ctx, req.ID, req.Text)
	default:
		err = fmt.Errorf("%w: the run's owner does not know the request %q", errors.ErrUnsupported, req.Verb)
	}
	return rep, err
}

// nextQuestion waits until the open question is not the one with that id, and returns it. Empty and nil mean none.
func (h *requestHandler) nextQuestion(ctx context.Context, id string) (*agent.Question, error) {
	for {
		rec, changed := h.store.watch()
		if questionID(rec.Question) != id {
			return rec.Question, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (h *requestHandler) awaitFirstLook(ctx context.Context) {
	if h.rejoined {
		ctx, cancel := context.WithTimeout(ctx, firstLook)
		defer cancel()
		_, _ = h.conv.Changed(ctx, 1) // the request is served on what is known by then
	}
}
