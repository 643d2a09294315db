package agent

import (
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// advance brings the status up to date with the evidence, and ends the turn if that does.
func (t *tracker) advance() {
	t.wake = time.Time{}
	t.expire()
	t.doubtRules()
	s := t.judge()
	if s.State != screen.Blocked && !t.asking.dialog {
		t.asking.close()
	}
	if s.State == screen.Working && t.status.State == screen.Ready {
		t.interrupted = false
	}
	if s.State == screen.Ready && (t.interrupted || t.verdict.Kind == screen.KindInterrupted) {
		s.Kind = screen.KindInterrupted
	}
	t.begun = t.begun || s.State == screen.Ready || s.State == screen.Working
	t.publish(s)
	if t.turn != nil && t.turn.accepted && (t.atRest() || s.State == screen.Exited) {
		t.turn.end = new(t.status)
		t.turn = nil
	}
}

// expire drops a dialog or a draft that has left the screen, and not just one frame of it.
func (t *tracker) expire() {
	v := t.verdict
	settled := func() bool { return t.exit != nil || t.stood(t.look.since, t.timing.Settle) }
	if t.asking.dialog && (t.exit != nil || v.Dialog == nil && (v.Input != nil || v.State == screen.Working || settled())) {
		t.asking.close()
	}
	if t.wantsBox && !t.occupied() && (v.Input != nil || settled()) {
		t.wantsBox = false
	}
}

// doubtRules stops waiting for a box that the rules cannot find, once the agent itself has
// said for long enough that it is idle. A hook will not do: one can fire before a dialog.
func (t *tracker) doubtRules() {
	if t.knowsReady && !t.sawBox && t.unrecognised() && t.claim.state == screen.Ready && t.claim.by != ByHook &&
		t.picture.value != "" && t.stood(later(t.claim.at, t.picture.since), t.timing.Doubt) {
		t.knowsReady, t.misfit = false, true
	}
}

// unrecognised says that no rule knows the screen.
func (t *tracker) unrecognised() bool {
	return t.verdict.State == screen.Unknown || t.verdict.State == screen.Starting && t.byDefault()
}

func (t *tracker) publish(s Status) {
	s.Seq, s.Session, s.Jobs = t.status.Seq, t.reported.Session, t.status.Jobs
	if t.verdict.Input != nil {
		// A dialog, or half a redraw, hides the count.
		s.Jobs = t.verdict.Jobs
	}
	if s.Message != t.status.Message || s.Reset != t.status.Reset {
		s.Message, s.Reset = t.mask.Mask(s.Message), t.mask.Mask(s.Reset)
	}
	if s != t.status {
		s.Seq++
		t.status = s
	}
}

// atRest says that no turn is running.
func (t *tracker) atRest() bool {
	s := t.status.State
	return s == screen.Ready || s == screen.Failed || s == screen.Limited
}

// judge weighs the evidence, strongest first.
func (t *tracker) judge() Status {
	switch {
	case t.exit != nil:
		return Status{State: screen.Exited, Evidence: ByProcess, Exit: *t.exit}
	case t.unread:
		return Status{State: screen.Unknown, Evidence: ByProcess}
	case t.snap == nil:
		return t.status
	case t.verdict.State == screen.Blocked, t.asking.dialog:
		return t.byDialog()
	case t.typing && !t.seenWorking() && t.claim.state != screen.Blocked:
		return t.hold()
	}
	for _, evidence := range []func() (Status, bool){t.byObstacle, t.byFailure, t.bySubagents, t.byReturnedPrompt, t.byClaim, t.byScreen, t.byMultiplexer} {
		if s, ok := evidence(); ok {
			return s
		}
	}
	return t.byStillness()
}

// hold is the status while new evidence has yet to stand: the old one, unless that was a block.
func (t *tracker) hold() Status {
	switch {
	case t.status.State != screen.Blocked:
		return t.status
	case t.begun:
		return Status{State: screen.Working, Evidence: ByInput}
	default:
		return Status{State: screen.Starting, Evidence: ByInput}
	}
}

func (t *tracker) screenStatus(state screen.State) Status {
	return Status{State: state, Evidence: ByScreen, Rule: t.verdict.Rule}
}

func (t *tracker) byDialog() Status {
	// An answer can quote a dialog, and half a redraw can leave the quote without the box under it.
	need := t.timing.Frame
	if t.begun && t.claim.state != screen.Blocked || t.asking.dialog {
		need = t.timing.Settle
	}
	if d := t.verdict.Dialog; d != nil && t.asking.key != t.look.value && t.stood(t.look.since, need) {
		t.ask(t.look.value, Question{Kind: t.verdict.Kind, Text: d.Question, Options: d.Options})
		t.asking.dialog, t.asking.rule = true, t.verdict.Rule
	}
	if !t.asking.referred {
		return t.hold()
	}
	if !t.asking.dialog {
		return t.status
	}
	return Status{State: screen.Blocked, Evidence: ByScreen, Rule: t.asking.rule, Question: t.asking.question}
}

// blocked refers a question that is not a dialog, and so is none of the policy's business.
func (t *tracker) blocked(by Evidence, kind screen.Kind, text string) Status {
	key := string(kind) + gist(text)
	if kind == KindUnknown {
		key = timeless(key)
	}
	t.ask(key, Question{Kind: kind, Text: text})
	t.asking.referred = true
	return Status{State: screen.Blocked, Evidence: by, Question: t.asking.question}
}

func (t *tracker) byFailure() (Status, bool) {
	v := t.verdict
	if v.State != screen.Failed && v.State != screen.Limited {
		return Status{}, false
	}
	need := t.timing.Frame
	// A refusal can end by quoting our text.
	refused := v.Kind == screen.KindRefused && t.turn != nil && t.historyMoved()
	if v.Input != nil && !t.answered() && !refused {
		// It may be the last turn's failure, not yet scrolled away.
		need = t.timing.React
	}
	if !t.stood(t.sinceTurn(t.look.since), need) {
		return t.hold(), t.claim.state != screen.Working
	}
	if t.claim.state == screen.Working {
		// No hook may fire for the failure.
		t.claim = claim{}
	}
	s := t.screenStatus(v.State)
	s.Kind, s.Message, s.Reset = v.Kind, v.Message, v.Reset
	return s, true
}

// byObstacle finds what keeps us from typing although no dialog is up.
func (t *tracker) byObstacle() (Status, bool) {
	if t.wantsBox {
		return t.blocked(ByScreen, KindDraft, "Someone's text is in the input box. Send it or clear it."), true
	}
	patience := t.timing.React
	if t.confirmed && !t.begun {
		// An answer can make the agent start all over again.
		patience = t.timing.Accept
	}
	wanted := !t.prompted || t.turn == nil && (t.waiting || t.status.Question != nil && t.status.Question.Kind == KindUnknown)
	if t.unrecognised() && t.knowsReady && wanted && t.claim.state != screen.Working && t.claim.state != screen.Blocked &&
		t.verdict.Input == nil && t.picture.value != "" && t.stood(t.picture.since, patience) {
		return t.blocked(ByStillness, KindUnknown, t.snap.Text()), true
	}
	return Status{}, false
}

// byDefault says that the verdict is of a rule with no pattern, which knows nothing of this screen.
func (t *tracker) byDefault() bool {
	return slices.ContainsFunc(t.rules.Rules, func(r screen.Rule) bool { return r.Name == t.verdict.Rule && r.Match == screen.Match{} })
}

func (t *tracker) byScreen() (Status, bool) {
	switch t.verdict.State {
	case screen.Working:
		s := t.screenStatus(screen.Working)
		s.Kind = t.verdict.Kind
		return s, true
	case screen.Ready:
	default:
		return Status{}, false
	}
	since, need := t.sinceTurn(t.look.since), t.timing.Settle
	if t.turn != nil {
		since = later(since, t.history.since)
		switch command := t.turn.draft.command; {
		case t.turn.shown && !t.turn.claimed && !command && !t.answered() && t.verdict.Kind != screen.KindInterrupted:
			// The mark of work can come and go once before the turn's first answer.
			need = max(need, t.timing.Onset)
		case t.turn.shown, t.turn.claimed, command && t.answered():
		case command:
			need = t.timing.Doubt
		case t.answered():
			need = max(need, t.timing.Onset)
		default:
			// Nothing yet tells the end of the turn from the pause before it.
			need = t.timing.React
		}
	}
	if !t.begun && t.timing.Warmup > 0 {
		if since, need = later(since, t.history.since), t.timing.Warmup; t.verdict.Kind == screen.KindEarly {
			need = t.timing.Accept
		} else if t.history.value == "" {
			need = t.timing.React
		}
	}
	// A queued message leaves the screen a moment before its turn shows.
	if t.status.State == screen.Ready || t.stood(since, need) && t.stood(t.queuedAt, t.timing.Onset) {
		return t.screenStatus(screen.Ready), true
	}
	return t.hold(), true
}

func (t *tracker) byMultiplexer() (Status, bool) {
	switch backend.AgentStatus(t.mux.value) {
	case backend.AgentWorking:
		return Status{State: screen.Working, Evidence: ByMultiplexer}, t.begun
	case backend.AgentBlocked:
		// Its view lags the screen, so it may be of a dialog that has been answered.
		if t.stood(later(t.mux.since, t.look.since), t.timing.Doubt) {
			return t.blocked(ByMultiplexer, screen.KindQuestion, "The multiplexer sees the agent waiting for an answer."), true
		}
		return t.hold(), true
	case backend.AgentIdle:
		if t.muxWorked && !t.knowsReady && t.stood(t.picture.since, t.timing.Settle) {
			return Status{State: screen.Ready, Evidence: ByMultiplexer}, true
		}
	}
	return Status{}, false
}

func (t *tracker) byStillness() Status {
	if t.knowsReady {
		switch {
		case !t.begun || !t.stood(t.look.since, t.timing.Doubt):
			return t.hold()
		case t.stood(t.picture.since, t.timing.Doubt):
			return Status{State: screen.Unknown, Evidence: ByStillness}
		}
		return Status{State: screen.Working, Evidence: ByStillness}
	}
	need := t.timing.Doubt
	switch {
	case t.begun:
	case t.picture.value == "":
		need = 2 * t.timing.React
	case t.snap.Paste == screen.ModeOn:
		// It has set up its input, and a paste that comes too early is noticed.
		need /= 4
	}
	switch {
	case t.stood(t.sinceTurn(t.picture.since), need), t.status.State == screen.Ready && t.picture.since.Before(t.restedAt):
		t.restedAt = t.now
		return Status{State: screen.Ready, Evidence: ByStillness}
	case t.status.State == screen.Ready && !t.picture.steady.since.After(t.restedAt) && !t.stood(t.picture.left, t.timing.Settle):
		// It may be redrawing the same picture.
	case t.begun:
		return Status{State: screen.Working, Evidence: ByStillness}
	}
	return t.hold()
}
