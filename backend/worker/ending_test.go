package worker_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

var (
	draftReport = backendtest.Step{Report: backendtest.Whole, Body: "A first version."}
	sayDone     = backendtest.Step{Say: "Done."}
)

// wantAttached checks that a failed run has the report of a turn, sealed.
func (r *rig) wantAttached(res worker.Result, body string) {
	r.Helper()
	if res.Report == nil {
		r.Fatalf("the run ended as %s (%v) with no report attached", res.Outcome, res.Error)
	}
	verified, err := r.operator().Verify(res.ID)
	r.ok(err)
	r.equal("the attached report, its stored copy and the unsealed file",
		[]string{string(res.Report.Body), string(verified.Body), res.File}, []string{body, body, ""})
}

const firstReport = "Report on turn 1.\n"

func TestWorkAfterTheReportIsWaitedForAndItsLastVersionSealed(t *testing.T) {
	t.Parallel()
	for name, tells := range map[string]backendtest.Channel{"by its screen": "", "by its own word": backendtest.ByOSC} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			res := r.run(r.hasty(script{Tells: tells, Default: steps{draftReport, {Work: 12 * brief}, whole, sayDone}}))
			r.wantSealed(res, 1)
			r.equal("the turn's end", r.texts(backendtest.TurnEnded), []string{"done"})
			r.wantPrompts(prompt)
			r.wantNothingLeft()
		})
	}
}

func TestFailureAfterTheReportIsTheOutcomeAndHasTheReport(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		then     backendtest.Step
		outcome  worker.Outcome
		sentinel error
	}{
		"a crash":       {backendtest.Step{Exit: new(1)}, worker.AgentFailed, backend.ErrExited},
		"a failed turn": {backendtest.Step{Fail: "529 overloaded"}, worker.AgentFailed, worker.ErrTurnFailed},
		"a limit":       {backendtest.Step{Limit: "7pm"}, worker.Limited, worker.ErrLimited},
		"a question":    {permission("more"), worker.Blocked, agent.ErrBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{whole, c.then}})
			task.BlockedTimeout = brief
			run := r.start(task)
			for _, res := range []worker.Result{r.wait(run), r.run(task)} {
				r.wantFailure(res, c.outcome, c.sentinel)
				r.wantAttached(res, firstReport)
			}
			r.equal("the events that tell of a success", r.messages(run, worker.EventSealed), []string{})
			r.wantAgents(1)
			r.wantNothingLeft()
		})
	}
}

func TestRunThatIsEndedAfterItsReportFailsAndHasTheReport(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end      func(*rig, *worker.Run) worker.Result
		outcome  worker.Outcome
		sentinel error
	}{
		"stopped": {func(_ *rig, run *worker.Run) worker.Result { return run.Stop() }, worker.Cancelled, context.Canceled},
		"lost": {func(r *rig, run *worker.Run) worker.Result {
			r.memory.Lose()
			return r.wait(run)
		}, worker.Errored, backend.ErrLost},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			run := r.working(r.task(script{Default: steps{whole, r.gate("never")}}))
			r.saw(backendtest.Reported, 1)
			res := c.end(r, run)
			r.wantFailure(res, c.outcome, c.sentinel)
			r.wantAttached(res, firstReport)
		})
	}
}

func TestExitStatusZeroWithAReportSucceeds(t *testing.T) {
	r := newRig(t)
	r.wantSealed(r.run(r.task(script{Default: steps{whole, {Exit: new(0)}}})), 1)
}

func TestAgentThatEndedUnsupervisedIsJudgedByItsExitStatus(t *testing.T) {
	t.Parallel()
	for status, want := range []worker.Outcome{worker.Sealed, worker.AgentFailed} {
		t.Run(string(want), func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{r.gate("go"), whole, {Exit: new(status)}}})
			r.working(task)
			r.restart()
			r.open("go")
			r.ok(errOf(r.pane().Wait(r.ctx)))
			res := r.run(task)
			r.equal("the outcome", res.Outcome, want)
			r.wantAttached(res, firstReport)
		})
	}
}

func TestTakingUpAReportedRunWaitsForItsTurn(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{draftReport, r.gate("go"), whole, sayDone}})
	r.working(task)
	r.saw(backendtest.Reported, 1)
	r.restart()
	collected, err := r.operator().GC(r.ctx, 0)
	r.ok(err)
	r.equal("what gc did", collected, worker.Collected{})
	run := r.start(task)
	r.awaitWorking(run)
	r.open("go")
	r.wantSealed(r.wait(run), 1)
}

func TestAgentThatSaysItIsDoneIsRemindedWithoutTheGrace(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Tells: backendtest.ByOSC, Turns: []steps{{sayDone}}})
	task.ReportGrace = time.Hour
	r.wantSealed(r.run(task), 2)
	r.wantPrompts(prompt, reminder)
}

func TestReportFromBeforeAMessageIsNoSuccess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		later   []steps
		outcome worker.Outcome
		body    string
		prompts []string
	}{
		"its turn hits a limit":      {[]steps{{{Limit: "7pm"}}}, worker.Limited, firstReport, []string{prompt, "more"}},
		"the report is left alone":   {[]steps{{sayDone}, {sayDone}}, worker.NoReport, firstReport, []string{prompt, "more", reminder}},
		"the reminder brings it":     {[]steps{{sayDone}}, worker.Sealed, "Report on turn 3.\n", []string{prompt, "more", reminder}},
		"the same words are written": {[]steps{{{Report: backendtest.Whole, Body: firstReport}, sayDone}}, worker.Sealed, firstReport, []string{prompt, "more"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			run := r.working(r.hasty(script{Turns: append([]steps{{whole, r.gate("go")}}, c.later...)}))
			r.saw(backendtest.Reported, 1)
			r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
			r.open("go")
			res := r.wait(run)
			r.equal("the outcome", res.Outcome, c.outcome)
			r.wantAttached(res, c.body)
			r.wantPrompts(c.prompts...)
			r.contains("the message", r.texts(backendtest.Prompted)[1], "report.md")
		})
	}
}

func TestRestartRemembersThatTheReportIsOutdated(t *testing.T) {
	r := newRig(t)
	task := r.hasty(script{Turns: []steps{{whole, r.gate("one")}, {r.gate("two"), sayDone}}})
	run := r.working(task)
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.open("one")
	r.await(run, worker.EventSent, 2)
	r.restart()
	r.open("two")
	r.saw(backendtest.TurnEnded, 2)
	r.wantSealed(r.run(task), 3)
}

func TestQueuedMessageWhoseFateIsUnknownFailsTheRun(t *testing.T) {
	r := newRig(t)
	task := r.hasty(r.busy())
	run := r.working(task)
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.restart()
	r.ok(os.Remove(r.glob(r.stored("private"), "letter-*")[0]))
	r.open("go")
	r.wantFailure(r.run(task), worker.NoReport, report.ErrNoReport)
}

func TestQueuedMessageThatIsNeverDeliveredFailsTheRun(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(script{Default: steps{whole, r.gate("go"), sayDone}}))
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.memory.Inject(backendtest.Fault{Calls: backendtest.CallPaste, Err: backend.ErrInvalid})
	r.open("go")
	res := r.wait(run)
	r.wantFailure(res, worker.NoReport, report.ErrNoReport)
	r.wantAttached(res, firstReport)
}

// shell is a task for a program that no profile knows, which runs a script after it has read its prompt.
func (r *rig) shell(lines ...string) worker.Task {
	profile := agent.Generic()
	profile.Timing.Doubt = 4 * brief
	text := "printf 'you: '; read -r _; echo On it.\n" + strings.Join(lines, "\n") + "\nread -r _"
	return worker.Task{ID: "job", Agent: profile, Command: []string{"sh", "-c", text}, Dir: r.dir, Prompt: "Describe it", ReportGrace: brief}
}

func TestSilentCommandOfAnUnknownAgentIsWork(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{
		"after half a report":  `echo Half. >"$PANEKIT_REPORT"`,
		"after a whole report": `printf 'Early.\n%s\n' "$PANEKIT_REPORT_END" >"$PANEKIT_REPORT"`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			r.wantSealed(r.run(r.shell(first, "sleep 4", `printf 'Report on turn 1.\n%s\n' "$PANEKIT_REPORT_END" >"$PANEKIT_REPORT"`)), 1)
		})
	}
}

func TestHalfAReportOfAnUnknownAgentIsNamedAndNotSealed(t *testing.T) {
	r := newRealRig(t)
	res := r.run(r.shell(`echo Half. >"$PANEKIT_REPORT"`))
	r.wantFailure(res, worker.NoReport, report.ErrNoReport)
	r.equal("the file, and that nothing is sealed", []any{r.read(res.File), res.Report == nil}, []any{"Half.\n", true})
}

func TestMessageWaitsForAnUnknownAgentsSilentCommand(t *testing.T) {
	r := newRealRig(t)
	const write = `printf 'Report on turn %d.\n%s\n' $turn "$PANEKIT_REPORT_END" >"$PANEKIT_REPORT"`
	run := r.working(r.shell("sleep 4; turn=1", write, "printf 'you: '; read -r _; echo On it.; sleep 3; turn=2", write))
	r.eventually("the agent looks idle", func() bool { return r.receipt().State == screen.Ready })
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.wantSealed(r.wait(run), 2)
}

func TestJobThatAnUnknownAgentLeavesAtItsExitIsNamed(t *testing.T) {
	r := newRealRig(t)
	run := r.start(r.shell("trap '' HUP; sleep 600 &", `printf 'Report on turn 1.\n%s\n' "$PANEKIT_REPORT_END" >"$PANEKIT_REPORT"`, "sleep 1; exit 0"))
	r.wantSealed(r.wait(run), 1)
	r.contains("the warnings", strings.Join(r.messages(run, worker.EventWarning), "\n"), "sleep 600")
}

func TestShellJobIsEndedAndNamedWhenTheRunSucceeds(t *testing.T) {
	t.Parallel()
	for name, headless := range map[string]bool{"in a pane": false, "headless": true} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			task := r.task(script{Default: steps{{Spawn: true}, whole}, Tells: backendtest.ByOSC})
			task.Headless = headless
			run := r.start(task)
			r.equal("the outcome", r.wait(run).Outcome, worker.Sealed)
			r.contains("the warnings", strings.Join(r.messages(run, worker.EventWarning), "\n"), filepath.Base(os.Args[0]))
			r.wantEnded(r.saw(backendtest.Spawned, 1)[0].PID)
		})
	}
}

func TestEventOfAnyTypeCanBeAskedForItsError(t *testing.T) {
	r := newRig(t)
	run := r.start(r.task(script{Default: steps{{Fail: "529 overloaded"}}}))
	var failed []worker.EventType
	for e := range run.Events(r.ctx) {
		if e.Error != nil || e.Report != nil || e.Outcome != "" {
			failed = append(failed, e.Type)
		}
	}
	r.equal("the events with an error", failed, []worker.EventType{worker.EventResult})
}
