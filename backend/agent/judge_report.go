package agent

import (
	"time"

	"github.com/panekit/panekit/screen"
)

const (
	// subagentPatience is how long a hook's word that subagents run stands against a ready
	// screen with no progress on it. No hook fires if a person stops them.
	subagentPatience = 30 * time.Minute
	// draftPatience is how long a report of work stands against a ready screen with a
	// draft in the box, which can take the place of the mark of work.
	draftPatience = time.Minute
)

// bySubagents keeps an agent working from the end of the turn that left subagents running to the turn that they start.
func (t *tracker) bySubagents() (Status, bool) {
	// A subagent's row changes a moment before the turn that it starts shows.
	justLeft := t.verdict.State != screen.Working && !t.stood(t.subagentAt, 4*t.timing.Settle)
	if (t.verdict.Kind == screen.KindSubagent || justLeft) && t.claim.state != screen.Blocked {
		s := t.screenStatus(screen.Working)
		s.Kind = screen.KindSubagent
		return s, true
	}
	if !t.subagents || t.verdict.State == screen.Working || t.claim.state == screen.Blocked {
		return Status{}, false
	}
	if t.stood(t.progress.at, subagentPatience) {
		t.subagents = false
		return Status{}, false
	}
	return Status{State: screen.Working, Evidence: ByHook, Kind: screen.KindSubagent}, true
}

// byClaim goes by what the agent last said of itself.
func (t *tracker) byClaim() (Status, bool) {
	c := t.claim
	if c.state == "" {
		return Status{}, false
	}
	if t.contradicted() {
		t.claim = claim{}
		return Status{}, false
	}
	switch {
	case c.state == screen.Working:
		return Status{State: c.state, Evidence: c.by}, true
	case c.state == screen.Blocked && t.knowsReady && t.verdict.State == screen.Working:
		// Claude and Codex hold a dialog back for a while after any typing, and only it has the options.
	case c.state == screen.Blocked && t.explained():
		if c.kind == "" {
			c.kind = screen.KindQuestion
		}
		return t.blocked(c.by, c.kind, c.message), true
	case c.state == screen.Failed && t.explained():
		s := Failure(c.message)
		s.Evidence = c.by
		return s, true
	case c.state == screen.Ready && c.by == ByHook && t.verdict.State == screen.Working:
		// Another hook may yet refuse the stop.
		return Status{}, false
	case c.state == screen.Ready && t.believesIdle():
		return Status{State: c.state, Evidence: c.by}, true
	}
	return t.hold(), true
}

// explained says that the screen has had time to show the trouble that a report comes just before.
func (t *tracker) explained() bool {
	if t.knowsReady {
		return t.stood(t.claim.at, 4*t.timing.Settle)
	}
	return t.stood(t.claim.at, t.timing.Frame)
}

// believesIdle says that the agent's word that it is idle can be acted on.
func (t *tracker) believesIdle() bool {
	c, v := t.claim, t.verdict
	if t.turn != nil && !c.afterWork && !t.stood(c.at, t.timing.Doubt) {
		return false
	}
	if t.status.State != screen.Working {
		return true
	}
	switch {
	case c.by == ByHook && v.State == screen.Ready:
		// The next turn may be queued already.
		return t.stood(t.look.since, t.timing.Settle)
	case c.by == ByHook && t.knowsReady:
		// Half a redraw can hide the work that another hook has sent the agent back to.
		return t.stood(t.look.since, t.timing.Doubt)
	case t.knowsReady && (v.State == screen.Working || c.vague && v.Kind != screen.KindInterrupted):
		// A report can overtake the screen, which may be about to show an interrupt, a failure or a queued turn.
		return t.explained()
	case v.State == screen.Working:
		return t.stood(c.at, t.timing.Settle)
	}
	return true
}

// contradicted says that a screen rule has disagreed with the claim for long enough to win.
func (t *tracker) contradicted() bool {
	v, since := t.verdict, later(t.claim.at, t.look.since)
	switch working := t.claim.state == screen.Working; {
	case v.State == screen.Working:
		return !working && t.stood(since, t.timing.Doubt)
	case v.State != screen.Ready, !working && t.claim.state != screen.Blocked:
		return false
	case working && v.Kind == screen.KindInterrupted && t.answered():
		return t.stood(since, t.timing.Settle)
	case t.interrupted:
		return t.stood(since, t.timing.Doubt)
	case t.draft.value != "":
		return t.stood(later(since, t.history.since), max(draftPatience, t.timing.Overrule))
	case working && (t.claim.by != ByStream || t.streamRested):
		return t.stood(later(since, t.history.since), t.timing.Overrule)
	}
	return t.stood(since, t.timing.Doubt)
}
