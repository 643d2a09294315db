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
	return func(f *facts) { f.file, f.outdated = report.FileState{Kind: kind, Size: f.file.Size + 1}, false }
}

func running(processes, jobs int) change {
	return func(f *facts) { f.processes, f.jobs, f.lateJobAt = processes, jobs, time.Time{} }
}

func lateJob(began int) change {
	return func(f *facts) { f.processes, f.jobs, f.lateJobAt = 1, 1, second(began) }
}

func progressAt(n int) change { return func(f *facts) { f.progressAt = second(n) } }

func promptIs(d Delivery) change {
	return func(f *facts) {
		f.prompt, f.sendErr = d, map[Delivery]error{Refused: backend.ErrNotSent, Uncertain: agent.ErrUncertain}[d]
	}
}

func reminderIs(d Delivery) change {
	return func(f *facts) { f.reminder, f.reminders = d, f.reminders+1 }
}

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

	told       = seen(agent.Status{State: screen.Ready, Evidence: agent.ByHook})
	toldOfJobs = seen(agent.Status{State: screen.Ready, Evidence: agent.ByHook, Jobs: 1})
	muxIdle    = seen(agent.Status{State: screen.Ready, Evidence: agent.ByMultiplexer})
	exitedWell = seen(agent.Status{State: screen.Exited})

	unfinished, complete = file(report.Unfinished), file(report.Complete)
	reminded             = reminderIs(Accepted)

	queueMessage   change = func(f *facts) { f.messages, f.waiting = f.messages+1, f.waiting+1 }
	deliverMessage change = func(f *facts) {
		f.waiting, f.outdated, f.reminders, f.reminder = max(0, f.waiting-1), true, 0, ""
	}
	dropMessage change = func(f *facts) { f.waiting, f.dropped = max(0, f.waiting-1), true }

	helper, shellJob, noProcess = running(1, 0), running(1, 1), running(0, 0)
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
	return plan{limits: limits{startTimeout: w.opts.StartTimeout, blockedTimeout: task.BlockedTimeout, grace: task.ReportGrace}}
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// A scenario is a timeline with what else a plan goes by, in seconds.
type scenario struct {
	line     timeline
	deadline int
	// The supervisor is suspended after second asleep, until second awake.
	asleep, awake int
	// pester asks the plan every second, and not only on a change and when it says to.
	pester bool
}

// play returns the first step taken other than a warning, its second, and the facts then.
func (c scenario) play(p plan) (did string, at int, f facts, warnings []int) {
	const horizon = 4000
	if c.deadline != 0 {
		p.deadline = second(c.deadline)
	}
	promptIs(Accepted)(&f)
	working(&f)
	var s step
	for at = 0; at <= horizon; at++ {
		if at > c.asleep && at < c.awake {
			continue
		}
		for _, apply := range c.line[at] {
			apply(&f)
		}
		if c.line[at] == nil && !c.pester && second(at).Before(s.due) {
			continue
		}
		switch s = p.next(f, second(at)); s.action {
		case seal:
			return "seal " + f.file.Kind.String(), at, f, warnings
		case remind:
			return "remind", at, f, warnings
		case fail:
			e, _ := classify(s.cause)
			return e.Code, at, f, warnings
		case warnOfStall:
			warnings = append(warnings, at)
		}
	}
	return "nothing", 0, f, warnings
}

func (c scenario) want(t *testing.T, step string, at int) {
	t.Helper()
	if did, when, _, _ := c.play(defaultPlan(t)); did != step || when != at {
		t.Errorf("got %q at %d s, want %q at %d s", did, when, step, at)
	}
}

const (
	sealWhole   = "seal complete"
	sealTurnEnd = "seal unfinished"
)

func TestPlanKeepsTheDefaultClocks(t *testing.T) {
	for _, c := range []struct {
		name string
		line timeline
		want string
		at   int
	}{
		{"silent work is left alone", nil, "nothing", 0},
		{"work after the end line is left alone", timeline{7: {complete}}, "nothing", 0},
		{"the turn's end seals at once", timeline{7: {complete}, 900: {ready}}, sealWhole, 900},
		{"a file that is finished later seals at once", timeline{5: {ready}, 9: {complete}}, sealWhole, 9},
		{"a shell job does not hold a finished run", timeline{5: {complete, toldOfJobs, shellJob}}, sealWhole, 5},
		{"nor does one that was started after the report", timeline{5: {complete}, 40: {toldOfJobs, lateJob(20)}}, sealWhole, 40},
		{"a long command after the report does", timeline{5: {complete}, 126: {toldOfJobs, lateJob(6)}, 146: {noProcess}}, sealWhole, 148},
		{"and so does the turn that it wakes", timeline{5: {complete}, 126: {told, lateJob(6)}, 146: {noProcess}, 147: {working}, 160: {told}}, sealWhole, 160},
		{"for 30 min at most", timeline{5: {complete}, 126: {told, lateJob(6)}}, sealWhole, 1926},
		{"a counter on a still screen holds it", timeline{1: {complete}, 4: {progressAt(4)}, 5: {still}}, sealWhole, 6},
		{"a file that lost its end line again", timeline{5: {complete}, 6: {unfinished}, 7: {told}}, "remind", 7},
		{"an interrupted turn is no success", timeline{5: {complete, interrupted}}, "remind", 20},
		{"not after the reminder either", timeline{0: {reminded, complete, interrupted}}, "no-report", 60},
		{"a reminder that is being typed holds the seal", timeline{0: {reminderIs(Pasted), complete, ready}, 2: {reminded, working}, 9: {ready}}, sealWhole, 9},
		{"one that is only queued does not", timeline{3: {reminderIs(Queued), complete, ready}}, sealWhole, 3},

		{"an agent that says it is done is reminded at once", timeline{5: {told}}, "remind", 5},
		{"not if it was interrupted", timeline{5: {seen(agent.Status{State: screen.Ready, Evidence: agent.ByStream, Kind: screen.KindInterrupted})}}, "remind", 20},
		{"a turn with no file is reminded", timeline{5: {ready}}, "remind", 20},
		{"a file with no end line is reminded", timeline{5: {unfinished, ready}}, "remind", 20},
		{"new work restarts the reminder's clock", timeline{5: {ready}, 19: {working}, 50: {ready}}, "remind", 65},
		{"a write restarts the reminder's clock", timeline{5: {ready}, 19: {unfinished}}, "remind", 34},
		{"no report after the reminder's turn", timeline{0: {reminded}, 9: {told}}, "no-report", 69},
		{"new work restarts the last clock", timeline{0: {reminded, ready}, 59: {working}, 99: {ready}}, "no-report", 159},
		{"a reminder that was refused is not repeated", timeline{0: {reminderIs(Refused), unfinished, ready}}, "no-report", 60},
		{"a reminder that cannot be typed", timeline{0: {reminderIs(Queued), ready}}, "no-report", 120},
		{"no end line after the reminder's turn", timeline{0: {reminded, unfinished}, 9: {ready}}, sealTurnEnd, 14},
		{"a growing file is not sealed", timeline{0: {reminded, unfinished, ready}, 4: {unfinished}}, sealTurnEnd, 9},
		{"an unusable file is no report", timeline{0: {reminded, file(report.Unusable), ready}}, "no-report", 60},
		{"an interrupted turn seals nothing", timeline{0: {reminded, unfinished, interrupted}}, "no-report", 60},

		{"a job does not delay the reminder", timeline{5: {toldOfJobs}}, "remind", 5},
		{"a job that the agent tells of gets 30 min", timeline{0: {reminded}, 9: {toldOfJobs}}, "no-report", 1809},
		{"so does one that shows as a process", timeline{0: {reminded}, 9: {ready, shellJob}}, "no-report", 1809},
		{"the agent's own helper is no job", timeline{0: {reminded}, 9: {ready, helper}}, "no-report", 69},
		{"a job holds half a report", timeline{0: {reminded, unfinished, ready, shellJob}, 100: {noProcess}}, sealTurnEnd, 105},
		{"a turn that a job wakes is reminded again", timeline{0: {reminded, toldOfJobs}, 200: {working}, 210: {told}}, "remind", 210},
		{"but only once", timeline{0: {reminded, toldOfJobs}, 200: {working}, 210: {reminded, working}, 220: {told}}, "no-report", 280},
		{"and not for ever", timeline{0: {reminded, reminded, reminded, reminded, reminded, toldOfJobs}, 200: {working}, 210: {told}}, "no-report", 270},

		{"a failed turn outranks the report", timeline{0: {complete}, 3: {turnFailed}}, "turn-failed", 3},
		{"so does a limit", timeline{0: {complete}, 3: {limited}}, "limited", 3},
		{"an expired login", timeline{3: {loggedOut}}, "login", 3},
		{"an exit with half a report", timeline{0: {unfinished}, 3: {exitedWell}}, "agent-exited", 3},
		{"a crash outranks the report", timeline{3: {complete, exited}}, "agent-exited", 3},
		{"exit status 0 with a report", timeline{3: {complete, exitedWell}}, sealWhole, 3},

		{"a still screen and a finished file", timeline{1: {complete}, 5: {still}}, sealWhole, 5},
		{"the file must stand too", timeline{5: {unknown}, 60: {complete}}, sealWhole, 62},
		{"a process holds it", timeline{5: {still, complete, helper}, 155: {noProcess}}, sealWhole, 157},
		{"a process holds half a report", timeline{5: {still, unfinished, helper}, 155: {noProcess}, 156: {complete}}, sealWhole, 158},
		{"for 30 min", timeline{5: {still, complete, helper}}, "timeout", 1805},
		{"stillness never seals half a report", timeline{5: {still, unfinished}}, "no-report", 125},
		{"stillness with no file", timeline{5: {still}}, "no-report", 125},
		{"a screen that is not judged yet seals nothing", timeline{0: {starting, complete}, 50: {progressAt(50)}}, "no-report", 170},
		{"a multiplexer's idle is no better than stillness", timeline{1: {complete}, 5: {muxIdle, helper}, 50: {noProcess}}, sealWhole, 52},
		{"but earns a reminder", timeline{5: {muxIdle}}, "remind", 20},
		{"a screen that cannot be fetched is not still", timeline{5: {unread, complete}}, "backend-lost", 125},
		{"a failed read decides nothing", timeline{5: {unread}, 10: {working}}, "nothing", 0},

		{"a question gets no reminder", timeline{5: {ready}, 19: {blocked}}, "blocked", 619},
		{"a question outranks the report", timeline{5: {complete, blocked}}, "blocked", 605},
		{"each question has its own clock", timeline{5: {blocked}, 600: {blocked}}, "blocked", 1200},
		{"a login dialog", timeline{0: {promptIs(Queued), login}}, "login", 600},

		{"an agent that never gets ready", timeline{0: {promptIs(Queued), starting}}, "not-sent", 120},
		{"a file from before the prompt", timeline{0: {promptIs(Queued), complete, ready}}, "not-sent", 120},
		{"a block is not time to start", timeline{0: {promptIs(Queued), blocked}, 500: {starting}}, "not-sent", 620},
		{"an Enter that is never settled", timeline{0: {promptIs(Entered), ready}}, "send-uncertain", 120},
		{"work after that Enter is left alone", timeline{0: {promptIs(Entered)}}, "nothing", 0},
		{"a failure from before the prompt", timeline{0: {promptIs(Pasted), turnFailed}, 1: {promptIs(Accepted), working}}, "nothing", 0},
		{"a refused prompt", timeline{0: {promptIs(Queued), ready}, 2: {promptIs(Refused)}}, "not-sent", 2},
		{"an uncertain prompt gets no reminder", timeline{0: {promptIs(Uncertain), ready}}, "send-uncertain", 60},
		{"a process may be its work", timeline{0: {promptIs(Uncertain), still, helper}, 300: {noProcess}}, "send-uncertain", 360},
		{"work settles an uncertain prompt", timeline{0: {promptIs(Uncertain), ready}, 9: {working}, 10: {ready}}, "remind", 25},

		{"a message holds the seal until its turn ends", timeline{1: {queueMessage}, 2: {complete, ready}, 3: {deliverMessage, working}, 6: {complete}, 9: {ready}}, sealWhole, 9},
		{"a report from before a message earns the reminder", timeline{0: {reminded, complete, queueMessage, deliverMessage}, 9: {told}}, "remind", 9},
		{"and is no success after it", timeline{0: {complete, queueMessage, deliverMessage, reminded}, 9: {told}}, "no-report", 69},
		{"nor with no end line", timeline{0: {unfinished, queueMessage, deliverMessage, reminded}, 9: {told}}, "no-report", 69},
		{"nor by stillness", timeline{0: {complete, queueMessage, deliverMessage}, 2: {still}}, "no-report", 122},
		{"nor at an exit", timeline{0: {complete, queueMessage, deliverMessage}, 2: {exitedWell}}, "agent-exited", 2},
		{"an exit before a queued message", timeline{0: {complete, queueMessage}, 2: {exitedWell}}, "agent-exited", 2},
		{"a queued message that is dropped", timeline{0: {complete, queueMessage, ready}, 2: {dropMessage}}, "no-report", 2},
	} {
		t.Run(c.name, func(t *testing.T) { scenario{line: c.line}.want(t, c.want, c.at) })
	}
}

func TestPlanKeepsTheDeadline(t *testing.T) {
	for _, c := range []struct {
		name     string
		deadline int
		line     timeline
		want     string
		at       int
	}{
		{"it ends work", 90, nil, "timeout", 90},
		{"it ends work after the report", 90, timeline{5: {complete}}, "timeout", 90},
		{"it ends a block", 90, timeline{5: {blocked}}, "timeout", 90},
		{"a finished run outranks it", 90, timeline{90: {complete, ready}}, sealWhole, 90},
		{"a late supervisor finds the agent done", -60, timeline{0: {complete, starting}, 1: {ready}}, sealWhole, 1},
		{"a late supervisor finds it at work", -60, timeline{0: {complete, starting}, 1: {working}}, "timeout", 5},
		{"a late supervisor finds no report", -60, timeline{0: {starting}}, "timeout", 0},
	} {
		t.Run(c.name, func(t *testing.T) { scenario{line: c.line, deadline: c.deadline}.want(t, c.want, c.at) })
	}
}

func TestPlanDoesNotCountItsOwnSleep(t *testing.T) {
	for _, c := range []struct {
		name string
		line timeline
		want string
		at   int
	}{
		{"while the agent starts", timeline{0: {promptIs(Queued), starting}}, "not-sent", 1120},
		{"while a question waits", timeline{0: {blocked}}, "blocked", 1600},
		{"before the reminder", timeline{0: {ready}}, "remind", 1015},
		{"after it", timeline{0: {reminded, ready}}, "no-report", 1060},
		{"while the agent is silent", timeline{0: {still}}, "no-report", 1120},
	} {
		t.Run(c.name, func(t *testing.T) { scenario{line: c.line, asleep: 10, awake: 1010}.want(t, c.want, c.at) })
	}
}

func TestPlanWarnsOnceOfWorkWithNoProgress(t *testing.T) {
	did, _, _, warnings := scenario{line: timeline{500: {progressAt(500)}, 1200: {progressAt(1200)}}}.play(defaultPlan(t))
	if did != "nothing" || !slices.Equal(warnings, []int{1100}) {
		t.Errorf("got %q, with warnings at %v s; want one warning at 1100 s and nothing more", did, warnings)
	}
}

func TestPlanIsSoundOnAnyTimeline(t *testing.T) {
	changes := []change{
		starting, working, ready, told, toldOfJobs, interrupted, still, unknown, muxIdle, unread, blocked, turnFailed, limited, exited, exitedWell,
		unfinished, complete, complete, reminded, reminderIs(Queued), promptIs(Queued), promptIs(Uncertain), promptIs(Accepted),
		queueMessage, deliverMessage, dropMessage, helper, shellJob, noProcess,
	}
	p := defaultPlan(t)
	rapid.Check(t, func(t *rapid.T) {
		line := timeline(rapid.MapOfN(rapid.IntRange(0, 300), rapid.SliceOfN(rapid.SampledFrom(changes), 1, 3), 0, 8).Draw(t, "timeline"))
		did, at, f, _ := scenario{line: line}.play(p)
		if again, then, _, _ := (scenario{line: line, pester: true}).play(p); again != did || then != at {
			t.Fatalf("%s at %d s, but %s at %d s if asked every second", did, at, again, then)
		}
		s := f.status
		quiet := s.Evidence == agent.ByStillness && f.processes == 0
		over := endedWell(s) || quiet || s.State == screen.Exited && s.Exit == 0
		current := f.waiting == 0 && !f.outdated && !f.dropped
		sound, judged := map[string]bool{
			"nothing":   s.State == screen.Working,
			"remind":    isReady(s) && f.waiting == 0 && !f.prompt.unsent(),
			sealWhole:   over && current,
			sealTurnEnd: endedWell(s) && current && f.reminder == Accepted,
		}[did]
		if !judged {
			sound = s.State != screen.Working || f.prompt.unsent()
		}
		if !sound {
			t.Fatalf("%s at %d s, on %+v", did, at, f)
		}
	})
}
