package worker

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

type change func(*facts)

func seen(s agent.Status) change {
	return func(f *facts) {
		s.Seq = f.status.Seq + 1
		f.status = s
	}
}

func file(kind report.Kind) change {
	return func(f *facts) { f.file = report.FileState{Kind: kind, Size: f.file.Size + 1} }
}

func promptIs(d Delivery) change {
	return func(f *facts) {
		f.prompt, f.sendErr = d, map[Delivery]error{Refused: backend.ErrNotSent, Uncertain: agent.ErrUncertain}[d]
	}
}

func reminderIs(d Delivery) change { return func(f *facts) { f.reminder = d } }

var (
	starting    = seen(agent.Status{State: screen.Starting, Evidence: agent.ByProcess})
	working     = seen(agent.Status{State: screen.Working, Evidence: agent.ByScreen})
	ready       = seen(agent.Status{State: screen.Ready, Evidence: agent.ByScreen})
	interrupted = seen(agent.Status{State: screen.Ready, Evidence: agent.ByScreen, Kind: screen.KindInterrupted})
	still       = seen(agent.Status{State: screen.Ready, Evidence: agent.ByStillness})
	unknown     = seen(agent.Status{State: screen.Unknown, Evidence: agent.ByStillness})
	unread      = seen(agent.Status{State: screen.Unknown, Evidence: agent.ByProcess})
	blocked     = seen(agent.Status{State: screen.Blocked, Question: &agent.Question{Kind: screen.KindPermission}})
	login       = seen(agent.Status{State: screen.Blocked, Question: &agent.Question{Kind: screen.KindLogin}})
	turnFailed  = seen(agent.Status{State: screen.Failed})
	loggedOut   = seen(agent.Status{State: screen.Failed, Kind: screen.KindLogin})
	limited     = seen(agent.Status{State: screen.Limited})
	exited      = seen(agent.Status{State: screen.Exited, Exit: 1})

	unfinished, complete = file(report.Unfinished), file(report.Complete)
	reminded             = reminderIs(Accepted)

	queueMessage   change = func(f *facts) { f.messages, f.waiting = f.messages+1, f.waiting+1 }
	deliverMessage change = func(f *facts) { f.waiting = max(0, f.waiting-1) }
)

// A timeline holds what changes at each second. It starts with an agent at work on its prompt.
type timeline map[int][]change

// defaultPlan has the clocks that a task and options get when they set none.
func defaultPlan(t testing.TB) plan {
	w, err := newWorker(nil, Options{StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	task, err := w.admit(Task{Prompt: "x", Agent: backendtest.Agent{}.Profile()})
	if err != nil {
		t.Fatal(err)
	}
	return plan{startTimeout: w.opts.StartTimeout, blockedTimeout: task.BlockedTimeout, grace: task.ReportGrace}
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// play returns the first step taken, its second, and the facts then. It asks the
// plan only on a change and when told to, unless it is to pester it every second.
func play(p plan, line timeline, pester bool) (did string, at int, f facts) {
	const horizon = 1500
	promptIs(Accepted)(&f)
	working(&f)
	var s step
	for at = 0; at <= horizon; at++ {
		for _, apply := range line[at] {
			apply(&f)
		}
		if at > 0 && line[at] == nil && !pester && (s.wake.IsZero() || second(at).Before(s.wake)) {
			continue
		}
		switch s = p.next(f, second(at)); {
		case s.seal != "":
			return "seal by " + string(s.seal), at, f
		case s.remind:
			return "remind", at, f
		case s.fail != nil:
			e, _ := classify(s.fail)
			return e.Code, at, f
		}
	}
	return "nothing", 0, f
}

func TestPlanKeepsTheDefaultClocks(t *testing.T) {
	for _, c := range []struct {
		name     string
		deadline int
		line     timeline
		want     string
		at       int
	}{
		{"silent work is left alone", 0, nil, "nothing", 0},
		{"the end line seals at once, mid-turn", 0, timeline{7: {complete}}, "seal by agent", 7},
		{"half a report waits for the rest", 0, timeline{1: {unfinished}, 400: {complete}}, "seal by agent", 400},
		{"a turn with no file is reminded", 0, timeline{5: {ready}}, "remind", 20},
		{"a file with no end line is reminded", 0, timeline{5: {unfinished, ready}}, "remind", 20},
		{"new work restarts the reminder's clock", 0, timeline{5: {ready}, 19: {working}, 50: {ready}}, "remind", 65},
		{"a write restarts the reminder's clock", 0, timeline{5: {ready}, 19: {unfinished}}, "remind", 34},
		{"no report after the reminder's turn", 0, timeline{0: {reminded}, 9: {ready}}, "no-report", 69},
		{"new work restarts the last clock", 0, timeline{0: {reminded, ready}, 59: {working}, 99: {ready}}, "no-report", 159},
		{"a reminder that was refused is not repeated", 0, timeline{0: {reminderIs(Refused), unfinished, ready}}, "no-report", 60},
		{"a reminder that cannot be typed", 0, timeline{0: {reminderIs(Queued), ready}}, "no-report", 120},
		{"no end line after the reminder's turn", 0, timeline{0: {reminded, unfinished}, 9: {ready}}, "seal by turn-end", 14},
		{"a growing file is not sealed", 0, timeline{0: {reminded, unfinished, ready}, 4: {unfinished}}, "seal by turn-end", 9},
		{"an unusable file is no report", 0, timeline{0: {reminded, file(report.Unusable), ready}}, "no-report", 60},
		{"an interrupted turn seals nothing", 0, timeline{0: {reminded, unfinished, interrupted}}, "no-report", 60},
		{"a failed turn seals nothing", 0, timeline{0: {reminded, unfinished}, 3: {turnFailed}}, "turn-failed", 3},
		{"a limit spends no reminder", 0, timeline{0: {unfinished}, 3: {limited}}, "limited", 3},
		{"an expired login", 0, timeline{3: {loggedOut}}, "login", 3},
		{"an exit seals nothing", 0, timeline{0: {unfinished}, 3: {exited}}, "agent-exited", 3},
		{"a finished report outranks an exit", 0, timeline{3: {complete, exited}}, "seal by agent", 3},
		{"stillness seals late, with no reminder", 0, timeline{5: {still, unfinished}}, "seal by quiet", 125},
		{"an unknown state does too", 0, timeline{5: {unknown}, 60: {unfinished}}, "seal by quiet", 180},
		{"stillness with no file", 0, timeline{5: {still}}, "no-report", 125},
		{"a screen that cannot be read is not still", 0, timeline{5: {unread, unfinished}}, "backend-lost", 125},
		{"a failed read decides nothing", 0, timeline{5: {unread}, 10: {working}}, "nothing", 0},
		{"a question gets no reminder", 0, timeline{5: {ready}, 19: {blocked}}, "blocked", 619},
		{"each question has its own clock", 0, timeline{5: {blocked}, 600: {blocked}}, "blocked", 1200},
		{"a login dialog", 0, timeline{0: {promptIs(Queued), login}}, "login", 600},
		{"an agent that never gets ready", 0, timeline{0: {promptIs(Queued), starting}}, "not-sent", 120},
		{"a block is not time to start", 0, timeline{0: {promptIs(Queued), blocked}, 500: {starting}}, "not-sent", 620},
		{"an Enter that is never settled", 0, timeline{0: {promptIs(Entered), ready}}, "send-uncertain", 120},
		{"a failure from before the prompt", 0, timeline{0: {promptIs(Pasted), turnFailed}, 1: {promptIs(Accepted), working}}, "nothing", 0},
		{"a refused prompt", 0, timeline{0: {promptIs(Queued), ready}, 2: {promptIs(Refused)}}, "not-sent", 2},
		{"an uncertain prompt gets no reminder", 0, timeline{0: {promptIs(Uncertain), ready}}, "send-uncertain", 60},
		{"work settles an uncertain prompt", 0, timeline{0: {promptIs(Uncertain), ready}, 9: {working}, 10: {ready}}, "remind", 25},
		{"the deadline ends work", 90, nil, "timeout", 90},
		{"the deadline ends a block", 90, timeline{5: {blocked}}, "timeout", 90},
		{"a finished report outranks the deadline", 90, timeline{90: {complete}}, "seal by agent", 90},
		{"a message holds the seal until its turn ends", 0, timeline{1: {queueMessage}, 2: {complete, ready}, 3: {deliverMessage, working}, 9: {ready}}, "seal by agent", 9},
		{"or until it has changed the file", 0, timeline{1: {queueMessage}, 2: {complete}, 3: {deliverMessage}, 6: {complete}}, "seal by agent", 6},
		{"across a restart too", 0, timeline{0: {queueMessage, deliverMessage, complete, starting}, 1: {working}, 9: {ready}}, "seal by agent", 9},
		{"a still screen does not end a message's turn", 0, timeline{0: {queueMessage, deliverMessage, complete}, 2: {still}, 50: {complete}}, "seal by agent", 50},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := defaultPlan(t)
			if c.deadline > 0 {
				p.deadline = second(c.deadline)
			}
			if did, at, _ := play(p, c.line, false); did != c.want || at != c.at {
				t.Errorf("got %q at %d s, want %q at %d s", did, at, c.want, c.at)
			}
		})
	}
}

func TestPlanIsSoundOnAnyTimeline(t *testing.T) {
	changes := []change{
		starting, working, ready, ready, interrupted, still, unknown, unread, blocked, turnFailed, limited, exited, unfinished, unfinished, complete,
		reminded, reminderIs(Queued), promptIs(Queued), promptIs(Uncertain), promptIs(Accepted), queueMessage, deliverMessage,
	}
	p := defaultPlan(t)
	rapid.Check(t, func(t *rapid.T) {
		line := timeline(rapid.MapOfN(rapid.IntRange(0, 300), rapid.SliceOfN(rapid.SampledFrom(changes), 1, 3), 0, 8).Draw(t, "timeline"))
		did, at, f := play(p, line, false)
		if again, then, _ := play(p, line, true); again != did || then != at {
			t.Fatalf("%s at %d s, but %s at %d s if asked every second", did, at, again, then)
		}
		wellEnded := slices.Contains([]screen.State{screen.Ready, screen.Unknown, screen.Starting}, f.status.State) && f.status.Kind == ""
		if sound, judged := map[string]bool{
			"nothing":          f.status.State == screen.Working,
			"remind":           f.reminder == "" && isReady(f.status) && f.waiting == 0 && !f.prompt.unsent(),
			"seal by agent":    f.file.Kind == report.Complete && f.waiting == 0,
			"seal by turn-end": f.reminder == Accepted && wellEnded && f.waiting == 0,
			"seal by quiet":    !isReady(f.status) && wellEnded,
		}[did]; judged && !sound {
			t.Fatalf("%s at %d s, on %+v", did, at, f)
		}
	})
}
