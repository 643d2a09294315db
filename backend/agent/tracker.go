package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/screen"
)

// A tracker holds the evidence about one agent. Its state is a function of the
// events that it was given and of now: it does no I/O and reads no clock.
type tracker struct {
	rules  *screen.ScreenRules
	timing Timing
	mask   *secret.Masker
	// knowsReady says that the rules can tell a ready screen. If not, stillness stands in.
	knowsReady bool

	now time.Time
	// wake is the earliest time at which something asked about will have stood long enough.
	wake time.Time

	snap    *screen.Snapshot
	verdict screen.Verdict
	look    mark // the verdict, less what may change without changing its meaning
	history mark // the text above the input box
	picture mark // the whole screen, kept only where no rule knows it
	draft   mark
	// restedAt is when stillness last gave ready.
	restedAt time.Time

	claim    claim
	stream   screen.Status
	reported status.Report
	mux      mark // a backend.AgentStatus
	// muxWorked says that the multiplexer has seen work since our last input.
	muxWorked bool
	exit      *backend.Exit
	unread    bool // the last read of the screen failed

	begun       bool // the agent has left its start-up
	typing      bool // our own text is moving the screen
	wantsBox    bool // a send found someone's draft
	interrupted bool
	sent        string // the letters of our last text
	turn        *turn
	asking      asking

	status Status
}

// A mark is a value and the time since which it has held.
type mark struct {
	value string
	since time.Time
}

func (m *mark) set(value string, now time.Time) {
	if m.value != value || m.since.IsZero() {
		*m = mark{value, now}
	}
}

// A claim is the newest thing that the agent said of itself. The zero value is none.
type claim struct {
	state   screen.State
	by      Evidence
	kind    screen.Kind
	message string
	at      time.Time
	// afterWork says that it followed this turn's work. Codex says idle as it takes a prompt.
	afterWork bool
}

// A turn runs from our first Enter to the evidence that ends it.
type turn struct {
	since   time.Time
	history string // as it was at the Enter
	tail    string // the end of our text
	// claimed and shown say that work was reported, and seen on screen.
	claimed, shown bool
	accepted       bool
	end            *Status
}

func newTracker(p *Profile, mask *secret.Masker, now time.Time) tracker {
	rules := p.rules()
	return tracker{
		rules: rules, timing: p.Timing.withDefaults(), mask: mask, now: now,
		knowsReady: slices.ContainsFunc(rules.Rules, func(r screen.Rule) bool { return r.State == screen.Ready }),
		verdict:    screen.Verdict{State: screen.Unknown},
		status:     Status{Seq: 1, State: screen.Starting, Evidence: ByProcess},
	}
}

// stood says whether d has passed since a time, and if not asks to be woken when it has.
func (t *tracker) stood(since time.Time, d time.Duration) bool {
	due := since.Add(d)
	if !due.After(t.now) {
		return true
	}
	if t.wake.IsZero() || due.Before(t.wake) {
		t.wake = due
	}
	return false
}

func (t *tracker) seeScreen(s *screen.Snapshot) {
	t.unread = false
	if t.snap != nil && s.Seq <= t.snap.Seq {
		return
	}
	was := t.verdict
	t.snap, t.verdict = s, t.rules.Classify(s)
	if t.isOwnEcho() {
		t.verdict = screen.Verdict{State: screen.Unknown, Input: t.verdict.Input}
	}
	v := t.verdict
	if was.State == screen.Blocked && v.State != screen.Blocked && t.claim.state == screen.Blocked {
		// No hook fires when a dialog is answered.
		t.claim = claim{}
	}
	t.seeStream(s.Status)

	look := string(v.State) + v.Message
	if v.Dialog != nil {
		look = string(v.Kind) + gist(v.Dialog.Question+strings.Join(v.Dialog.Options, "|"))
	}
	t.look.set(look, t.now)
	if v.Input != nil {
		t.history.set(squashRows(v.Input.History), t.now)
		t.draft.set(v.Input.Draft, t.now)
	}
	switch {
	case t.knowsReady && v.Input != nil && v.State != screen.Unknown:
	case t.begun:
		t.picture.set(clockless(squashRows(s.Lines)), t.now)
	default:
		t.picture.set(timeless(squashRows(s.Lines)), t.now)
	}
	if v.State == screen.Working && t.turn != nil {
		t.turn.shown = true
		if t.claim.state == screen.Ready && !t.claim.afterWork {
			t.claim = claim{}
		}
	}
}

// isOwnEcho says that what looks like a question is a list in our own text.
// Only rules that cannot find the input box can be fooled so.
func (t *tracker) isOwnEcho() bool {
	d := t.verdict.Dialog
	if d == nil || t.knowsReady && t.rules.Input.Prompt != nil {
		return false
	}
	text := letters(strings.Join(d.Options, ""))
	if len(d.Options) == 0 {
		text = letters(t.verdict.Message)
	}
	const telling = 8 // fewer letters, such as Yes and No, could be chance
	return len(text) >= telling && strings.Contains(t.sent, text)
}

func (t *tracker) seeStream(s screen.Status) {
	was := t.stream
	t.stream = s
	state, known := map[string]screen.State{
		"idle": screen.Ready, "done": screen.Ready, "working": screen.Working, "blocked": screen.Blocked, "error": screen.Failed,
	}[s.State]
	switch {
	case !known && t.claim.by == ByStream:
		t.claim = claim{}
	case known && s.Seq > was.Seq:
		worked := s.Worked > was.Worked || s.State == "done" || s.State == "error"
		t.seeClaim(claim{state: state, by: ByStream, kind: screen.Kind(s.Kind), message: s.Message}, worked)
	}
}

func (t *tracker) seeReport(r status.Report) {
	was := t.reported
	if r.Seq <= was.Seq {
		return
	}
	t.reported = r
	by := ByReport
	if r.Hook {
		by = ByHook
	}
	state, known := map[status.State]screen.State{
		status.Idle: screen.Ready, status.Working: screen.Working, status.Blocked: screen.Blocked, status.Failed: screen.Failed,
	}[r.State]
	switch {
	case r.Hook && t.stream.State != "":
		// The stream tells all that hooks do, in order with the screen and without their holes.
	case r.State == was.State && r.Worked == was.Worked && r.Session != was.Session:
		// Only the session is news.
	case known:
		t.seeClaim(claim{state: state, by: by, message: r.Message}, r.Worked > was.Worked)
	case t.claim.by != ByStream:
		t.claim = claim{}
	}
}

func (t *tracker) seeClaim(c claim, worked bool) {
	if t.turn != nil {
		t.turn.claimed = t.turn.claimed || worked
		c.afterWork = t.turn.claimed || t.turn.shown
	}
	c.at = t.now
	t.claim = c
}

func (t *tracker) seeMultiplexer(s backend.AgentStatus) {
	t.mux.set(string(s), t.now)
	t.muxWorked = t.muxWorked || s == backend.AgentWorking && t.begun
}

// enter starts a turn. What the agent said before it can no longer end one.
func (t *tracker) enter(tail string) *turn {
	t.turn = &turn{since: t.now, history: t.history.value, tail: tail}
	t.claim, t.muxWorked, t.interrupted = claim{}, false, false
	return t.turn
}

// accept records that the agent has taken the turn.
func (t *tracker) accept() {
	t.turn.accepted, t.typing = true, false
	if t.status.State != screen.Blocked {
		t.publish(Status{State: screen.Working, Evidence: ByInput})
	}
}

// rejoin starts a turn that the agent took before we were watching, and may have finished.
func (t *tracker) rejoin(d *draft) *turn {
	t.turn = &turn{since: t.now, tail: d.tail, accepted: true}
	t.begun, t.sent = true, letters(d.text)
	return t.turn
}

// historyMoved says that the history has changed since the turn's Enter. A box
// that shrinks only uncovers rows at the top, which is no change.
func (t *tracker) historyMoved() bool {
	then, now := t.turn.history, t.history.value
	if then == "" {
		return now != ""
	}
	return !strings.HasSuffix(now, then) && !strings.HasSuffix(then, now)
}

// answered says that the history's last entry is neither from before this turn nor our own text.
func (t *tracker) answered() bool {
	return t.turn == nil || t.historyMoved() && !strings.HasSuffix(t.history.value, t.turn.tail)
}
