package agent

import (
	"context"
	"strings"
	"time"

	"github.com/panekit/panekit/screen"
)

// A Turn is the agent's work on one message.
type Turn struct {
	conv  *Conversation
	marks *turn
}

// Wait blocks until the turn ends as Ready, Failed, Limited or Exited, or the
// agent is Blocked on a question that the policy left. After answering that, Wait again.
func (t *Turn) Wait(ctx context.Context) (s Status, err error) {
	err = t.conv.await(ctx, 0, func(tr *tracker) bool {
		if s = tr.status; t.marks.end != nil {
			s = *t.marks.end
		}
		return t.marks.end != nil || s.State == screen.Blocked
	})
	return s, err
}

// A turn runs from our first Enter to the evidence that ends it.
type turn struct {
	draft   *draft
	since   time.Time
	history string // as it was at the Enter
	// claimed and shown say that work was reported, and seen on screen.
	claimed, shown bool
	// moved says that the history changed under that work, even if it has since come to look the same.
	moved    bool
	accepted bool
	end      *Status
}

// enter records an Enter on d. The first starts a turn, which nothing that the agent said before can end.
func (t *tracker) enter(d *draft) {
	d.beforeEnter, d.fate, t.entered = t.scene(), mark{}, d
	if t.turn == nil {
		t.turn = &turn{draft: d, since: t.now, history: t.history.value}
		t.claim, t.muxWorked, t.interrupted = claim{}, false, false
	}
}

// accept records that the agent has taken the turn.
func (t *tracker) accept() *turn {
	t.turn.accepted, t.typing = true, false
	if t.atRest() {
		t.publish(Status{State: screen.Working, Evidence: ByInput})
	}
	return t.turn
}

// rejoin starts a turn that the agent took before we were watching, and may have finished.
func (t *tracker) rejoin(d *draft) *turn {
	if t.turn == nil {
		t.turn = &turn{draft: d, since: t.now, accepted: true}
	}
	t.begun, t.prompted, t.sent = true, true, d
	return t.turn
}

// sinceTurn returns when, or the start of the turn if that is later.
func (t *tracker) sinceTurn(when time.Time) time.Time {
	if t.turn != nil {
		return later(when, t.turn.since)
	}
	return when
}

// historyMoved says that the history has changed since the turn's Enter. A box
// that shrinks only uncovers rows at the top, which is no change.
func (t *tracker) historyMoved() bool {
	then, now := t.turn.history, t.history.value
	grown := len(now) > len(then) && strings.HasPrefix(now, then)
	return t.turn.moved || grown || !strings.HasSuffix(now, then) && !strings.HasSuffix(then, now)
}

// answered says that the history's last entry is neither from before this turn
// nor our own text, whole or as the box showed it.
func (t *tracker) answered() bool {
	if t.turn == nil {
		return true
	}
	d, history := t.turn.draft, t.history.value
	if box := d.beforeEnter.input; box != nil && box.Draft != "" && strings.HasSuffix(history, squash(box.Draft)) {
		return false
	}
	return t.historyMoved() && !strings.HasSuffix(history, d.tail)
}
