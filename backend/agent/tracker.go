package agent

import (
	"regexp"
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
	rules *screen.ScreenRules
	// idleMessage is the profile's IdleMessage.
	idleMessage *regexp.Regexp
	timing      Timing
	mask        *secret.Masker
	// knowsReady says that the rules can tell a ready screen. If not, stillness stands in.
	knowsReady bool
	// sawBox says that the rules have found the input box. Until then they may be found not to fit,
	// as after a release that redraws it: knowsReady is then off, and misfit on.
	sawBox, misfit bool

	now time.Time
	// wake is the earliest time at which something asked about will have stood long enough.
	wake time.Time

	snap    *screen.Snapshot
	snapAt  time.Time
	verdict screen.Verdict
	look    mark // the verdict, less what may change without changing its meaning
	history mark // the text above the input box
	picture mark // the whole screen, kept only where no rule knows it
	draft   mark
	// furniture holds the rows with numbers that the screen had at the end of start-up.
	furniture map[string]bool
	// restedAt is when stillness last gave ready.
	restedAt time.Time
	progress progress
	counters counters
	// queuedAt is when the screen last stopped showing a queued message.
	queuedAt time.Time
	// subagentAt is when it last stopped showing a subagent at work.
	subagentAt time.Time

	claim  claim
	stream screen.Status
	// streamRested says that the stream has said idle or done, and so has words for a turn's end.
	streamRested bool
	reported     status.Report
	// subagents says that a hook has told of running subagents, and that no turn has followed.
	subagents bool
	mux       mark // a backend.AgentStatus
	// muxWorked says that the multiplexer has seen work since our last input.
	muxWorked bool
	exit      *backend.Exit
	unread    bool // the last read of the screen failed

	begun       bool // the agent has left its start-up
	prompted    bool // it has been sent something
	waiting     bool // a send waits for the box
	typing      bool // our own text is moving the screen
	wantsBox    bool // a send found someone's draft
	confirmed   bool // we have answered a question
	interrupted bool
	// sent is our last text, and so is unsubmitted if it was left without an Enter. entered is the last that had one.
	sent, unsubmitted, entered *draft
	turn                       *turn
	asking                     asking

	status Status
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
	// vague says that it tells that the turn is over, and not whether it ended well.
	vague bool
}

func newTracker(p *Profile, mask *secret.Masker, now time.Time) tracker {
	rules := p.rules()
	return tracker{
		rules: rules, idleMessage: p.IdleMessage, timing: p.Timing.withDefaults(), mask: mask, now: now,
		knowsReady: slices.ContainsFunc(rules.Rules, func(r screen.Rule) bool { return r.State == screen.Ready }),
		verdict:    screen.Verdict{State: screen.Unknown},
		status:     Status{Seq: 1, State: screen.Starting, Evidence: ByProcess},
	}
}

func (t *tracker) seeScreen(s *screen.Snapshot) {
	t.unread = false
	if t.snap != nil && s.Seq <= t.snap.Seq {
		return
	}
	was := t.verdict
	t.snap, t.snapAt, t.verdict = s, t.now, t.rules.Classify(s)
	if t.verdict.Input != nil {
		t.sawBox, t.knowsReady, t.misfit = true, t.knowsReady || t.misfit, false
	}
	if t.isOwnEcho() {
		t.verdict = screen.Verdict{State: screen.Unknown, Input: t.verdict.Input}
	}
	if t.verdict.Input != nil && t.isHint() {
		t.verdict.Input.Draft = ""
	}
	v := t.verdict
	if was.State == screen.Blocked && v.State != screen.Blocked && t.claim.state == screen.Blocked {
		// No hook fires when a dialog is answered.
		t.claim = claim{}
	}
	if was.Queued {
		t.queuedAt = t.now
	}
	if was.Kind == screen.KindSubagent {
		t.subagentAt = t.now
	}
	t.seeStream(s.Status)

	t.noteLook()
	t.progress.see(s.Lines, t.now)
	if v.Input != nil {
		t.note(&t.history, squashRows(v.Input.History))
		t.note(&t.draft, v.Input.Draft)
		if t.entered != nil && v.Input.Draft == "" {
			t.entered.leftBox = true
		}
	}
	if !t.knowsReady || v.Input == nil || v.State == screen.Unknown {
		t.notePicture()
	}
	if v.State == screen.Working && t.turn != nil {
		t.turn.shown, t.turn.moved = true, t.historyMoved()
		if t.claim.state == screen.Ready && !t.claim.afterWork {
			t.claim = claim{}
		}
	}
}

func (t *tracker) noteLook() {
	v := t.verdict
	switch {
	case v.Dialog != nil:
		t.note(&t.look, string(v.Kind)+gist(v.Dialog.Question+strings.Join(v.Dialog.Options, "|")))
	case v.Input != nil:
		t.note(&t.look, string(v.State)+" box "+v.Message)
	default:
		t.note(&t.look, string(v.State)+v.Message)
	}
	if v.State == screen.Working {
		// No half-drawn frame shows work that is not there, so what came before it is over.
		t.look.steady, t.look.left = spell{}, time.Time{}
	}
}

// notePicture leaves out what ticks whether or not the agent works: clocks, and
// the numbers in any row that was there before its first turn.
func (t *tracker) notePicture() {
	if !t.begun {
		t.furniture = map[string]bool{}
	}
	var picture, counts strings.Builder
	for _, row := range t.snap.Lines {
		if plain := timeless(row); plain != row {
			if plain = squash(plain); !t.begun {
				t.furniture[plain] = true
			}
			if t.furniture[plain] {
				picture.WriteString(plain)
				counts.WriteString(t.counters.read(plain, row, t.begun))
				continue
			}
			row = clockless(row)
		}
		picture.WriteString(squash(row))
	}
	t.note(&t.picture, picture.String())
	t.note(&t.counters.mark, counts.String())
}

func (t *tracker) seeStream(s screen.Status) {
	was := t.stream
	t.stream = s
	state, known := map[string]screen.State{
		"idle": screen.Ready, "done": screen.Ready, "working": screen.Working, "blocked": screen.Blocked, "error": screen.Failed,
	}[s.State]
	t.streamRested = t.streamRested || state == screen.Ready
	switch {
	case !known && t.claim.by == ByStream:
		t.claim = claim{}
	case known && s.Seq > was.Seq:
		worked := s.Worked > was.Worked || s.State != was.State && (s.State == "done" || s.State == "error")
		if state == screen.Working && t.idleMessage != nil && t.idleMessage.MatchString(s.Message) {
			state, worked = screen.Ready, false
		}
		t.seeClaim(claim{state: state, by: ByStream, kind: screen.Kind(s.Kind), message: s.Message, vague: s.State != "done"}, worked)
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
		status.Waiting: screen.Ready,
	}[r.State]
	newState := r.State != was.State || r.Worked != was.Worked || r.Session == was.Session
	if newState {
		t.subagents = r.State == status.Waiting
	}
	switch {
	case r.Hook && t.stream.State != "":
		// The stream tells all that hooks do, in order with the screen and without their holes.
	case !newState:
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
		// A report from before the turn can arrive after the turn's first frame.
		c.afterWork = t.turn.claimed || t.turn.shown && t.verdict.State != screen.Working
	}
	c.at = t.now
	t.claim = c
}

func (t *tracker) seeMultiplexer(s backend.AgentStatus) {
	t.note(&t.mux, string(s))
	t.muxWorked = t.muxWorked || s == backend.AgentWorking && t.begun
}
