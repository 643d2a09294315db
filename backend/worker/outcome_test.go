package worker_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

var noEndLine = backendtest.Step{Report: backendtest.NoEndLine}

func TestRunTellsItsStoryInOrder(t *testing.T) {
	r := newRig(t)
	task := r.task(r.busy())
	task.Model, task.Permission = "small", "read-only"
	run := r.working(task)
	r.open("go")
	res := r.wait(run)
	r.wantSealed(res, 1)
	var story []worker.EventType
	for e := range run.Events(r.ctx) {
		if e.Type != worker.EventState {
			story = append(story, e.Type)
		}
	}
	r.equal("the events", story, []worker.EventType{worker.EventStarted, worker.EventSent, worker.EventSealed, worker.EventResult})
	args := strings.Join(r.saw(backendtest.Started, 1)[0].Args, " ")
	r.contains("the arguments", args, "--session "+res.Session+" --read-only --allow "+filepath.Join(r.dir, ".panekit"))
	r.contains("the arguments", args, "--model small")
	r.equal("the turn's end", r.texts(backendtest.TurnEnded), []string{"done"})
	r.wantNothingLeft()
}

func TestSentComesBeforeSealed(t *testing.T) {
	r := newRig(t)
	// The Enter takes effect, and the call that pressed it does not return.
	remove := r.memory.Inject(backendtest.Fault{Calls: backendtest.CallKeys, Hang: time.Hour, After: true})
	run := r.start(r.task(script{Default: steps{whole, {Exit: new(0)}}}))
	sent, sealed := r.await(run, worker.EventSent, 1), r.await(run, worker.EventSealed, 1)
	remove()
	res := r.wait(run)
	r.equal("the order, what was sent, and the delivery",
		[]any{sealed.Time.Before(sent.Time), r.messages(run, worker.EventSent), res.Delivery}, []any{false, []string{"prompt"}, worker.Accepted})
}

func TestSizeThatTheBackendIgnoresIsWarnedOf(t *testing.T) {
	r := newRig(t)
	r.w = r.worker(fixedSize{r.b})
	task := r.task(script{})
	task.Size = screen.Size{Cols: 200, Rows: 60}
	run := r.start(task)
	r.wantSealed(r.wait(run), 1)
	r.equal("the warnings", r.messages(run, worker.EventWarning), []string{"the pane's size: the backend chose 90x30"})
}

type fixedSize struct{ backend.Backend }

func (b fixedSize) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	spec.Size = screen.Size{Cols: 90, Rows: 30}
	return b.Backend.Open(ctx, spec)
}

func TestWorkIsNotMistakenForItsEnd(t *testing.T) {
	t.Parallel()
	pause := backendtest.Step{Work: 12 * brief}
	for name, turn := range map[string]steps{
		"silence":            {pause, whole},
		"two halves":         {{Report: backendtest.FirstHalf}, pause, {Report: backendtest.SecondHalf}},
		"an empty file":      {{Report: backendtest.Empty}, pause, whole},
		"a quoted dialog":    {{Say: "────────────\nAllow it?\n❯ 1. Yes\n  2. No\nEnter to confirm · Esc to cancel"}, pause, whole},
		"a quoted limit":     {{Say: "It says: Usage limit reached · resets 7pm"}, pause, whole},
		"a quoted end line":  {noEndLine, {Say: "${PANEKIT_REPORT_END}"}, pause, whole},
		"a link at the path": {{Report: backendtest.Symlink, Body: "Linked."}, pause, whole},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.wantSealed(r.run(r.hasty(script{Default: turn})), 1)
			r.wantPrompts(prompt)
			r.equal("stray input", r.texts(backendtest.Dropped), []string{})
		})
	}
}

func TestReportFromBackgroundWorkIsReturned(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{{Say: "esc to interrupt"}, {Wake: &backendtest.Wake{Await: r.gate("go").Await, Steps: steps{whole}}}}})
	task.ReportGrace = time.Hour
	run := r.start(task)
	r.awaitWorking(run)
	r.eventually("the turn has ended", func() bool { return r.receipt().State == screen.Ready })
	r.open("go")
	r.wantSealed(r.wait(run), 1)
	r.wantPrompts(prompt)
}

func TestReminderGetsAReport(t *testing.T) {
	r := newRig(t)
	r.wantSealed(r.run(r.hasty(script{Turns: []steps{{{Say: "Here it is."}}}})), 2)
	r.wantPrompts(prompt, reminder)
}

func TestFileWithNoEndLineIsSealedAfterTheReminder(t *testing.T) {
	r := newRig(t)
	r.wantSealedBy(r.run(r.hasty(script{Default: steps{noEndLine, {Say: "Done."}}})), report.ByTurnEnd, 2)
	r.wantPrompts(prompt, reminder)
	r.wantNothingLeft()
}

func TestNoReportAfterOneReminder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step backendtest.Step
		why  string
		kept bool
	}{
		"nothing":            {why: "even after a reminder"},
		"an empty file":      {step: backendtest.Step{Report: backendtest.Empty}, why: "even after a reminder"},
		"a link":             {backendtest.Step{Report: backendtest.Symlink}, "link", true},
		"a little too large": {backendtest.Step{Report: backendtest.NoEndLine, Body: strings.Repeat("x", 200)}, "limit is 100 bytes", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(o *worker.Options) { o.MaxReport = 100 })
			res := r.run(r.hasty(script{Default: steps{c.step, {Say: "All done."}}}))
			r.wantFailure(res, worker.NoReport, report.ErrNoReport)
			r.contains("the error", res.Error.Message, c.why)
			r.contains("the screen", res.Screen, "All done.")
			r.equal("that a file is named", res.File != "", c.kept)
			r.wantPrompts(prompt, reminder)
		})
	}
}

func TestOversizedReportFailsWithTheLimit(t *testing.T) {
	r := newRig(t, func(o *worker.Options) { o.MaxReport = 100 })
	res := r.run(r.hasty(script{Default: steps{{Report: backendtest.Whole, Body: strings.Repeat("x", 101)}, {Say: "Done."}}}))
	r.wantFailure(res, worker.NoReport, report.ErrNoReport)
	r.contains("the error", res.Error.Message, "100 bytes")
	r.contains("the kept file", r.read(res.File), "xxx")
}

func TestFailedTurnIsItsOwnOutcomeAndKeepsTheFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step         backendtest.Step
		outcome      worker.Outcome
		sentinel     error
		words, reset string
	}{
		"limited":     {backendtest.Step{Limit: "7:30pm"}, worker.Limited, worker.ErrLimited, "Usage limit reached", "7:30pm"},
		"turn-failed": {backendtest.Step{Fail: "529 overloaded"}, worker.AgentFailed, worker.ErrTurnFailed, "529 overloaded", ""},
		"login":       {backendtest.Step{LoggedOut: true}, worker.AgentFailed, worker.ErrLogin, "Login expired", ""},
	} {
		for _, headless := range []bool{false, true} {
			t.Run(name+map[bool]string{true: " headless"}[headless], func(t *testing.T) {
				r := newRig(t)
				task := r.hasty(script{Default: steps{noEndLine, c.step}})
				task.Headless = headless
				res := r.run(task)
				r.wantFailure(res, c.outcome, c.sentinel)
				r.equal("the code and the reset time", []string{res.Error.Code, res.Reset}, []string{name, c.reset})
				r.contains("the error", res.Error.Message, c.words)
				r.wantPrompts(prompt)
				if headless {
					res.File = filepath.Join(res.File, "stdout.log")
				}
				r.contains("the kept file", r.read(res.File), "Report on turn 1.")
				r.wantFailure(r.run(task), c.outcome, c.sentinel)
				r.wantAgents(1)
			})
		}
	}
}

func TestStoredReportOutlivesItsDirectory(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	r.wantSealed(r.run(task), 1)
	r.ok(os.RemoveAll(r.dir))
	r.wantSealed(r.run(task), 1)
}

func TestLostBackendEndsTheRun(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	r.memory.Lose()
	r.wantFailure(r.wait(run), worker.Errored, backend.ErrLost)
	r.equal("the clean-up", r.receipt().Cleanup, worker.CleanupPending)
}

func TestSelfReportingAgentNeedsNoRules(t *testing.T) {
	t.Parallel()
	tell := func(state string, seq uint64) backendtest.Step {
		return backendtest.Step{Tell: &backendtest.Status{State: state, Seq: seq}}
	}
	// A reminder is sent only on the agent's own word that it is idle, so turn 2 proves that the word was heard.
	for name, turn := range map[string]steps{
		"in order":     {{Say: "Thinking."}},
		"out of order": {{Mute: true}, tell("idle", 9), tell("working", 8), tell("blocked", 7)},
		"restarted":    {tell("working", 900), {Restart: &script{Plain: true, Tells: backendtest.ByHerdr, Default: steps{{Report: backendtest.Whole, Body: "Report on turn 2."}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			task := r.task(script{Plain: true, Tells: backendtest.ByHerdr, Turns: []steps{turn}})
			task.Agent.Rules, task.ReportGrace = nil, time.Second
			r.wantSealed(r.run(task), 2)
			r.wantPrompts(prompt, reminder)
		})
	}
}

func TestResultSurvivesJSON(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{permission("it")}})
	task.BlockedTimeout = brief
	run := r.start(task)
	res := r.wait(run)
	line, err := json.Marshal(r.await(run, worker.EventResult, 1))
	r.ok(err)
	var decoded worker.Result
	r.ok(json.Unmarshal(line, &decoded))
	r.equal("the result event", decoded, res)
	if decoded.Question == nil {
		t.Errorf("no question in %s", line)
	}
}

func TestHeadlessRunSealsItsOutput(t *testing.T) {
	r := newRig(t)
	task := r.task(script{})
	task.Headless = true
	res := r.run(task)
	r.wantSealedBy(res, report.ByStdout, 1)
	r.equal("the prompt on stdin", r.texts(backendtest.Prompted), []string{prompt})
	if args := strings.Join(r.saw(backendtest.Started, 1)[0].Args, " "); strings.Contains(args, "Describe") {
		t.Errorf("the prompt is in %q", args)
	}
	res.Reused = true
	r.equal("a second run", r.run(task), res)
	r.equal("the logs", r.glob(r.stored("logs"), "*"), []string{})
	r.wantNothingLeft()
}

func TestHeadlessRunWithNoUsableAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		turn     steps
		timeout  time.Duration
		outcome  worker.Outcome
		sentinel error
	}{
		"blank":     {steps{{Report: backendtest.Empty}}, 0, worker.NoReport, report.ErrNoReport},
		"too large": {steps{{Flood: 1 << 20}}, 0, worker.NoReport, report.ErrNoReport},
		"late":      {steps{whole, {Work: time.Hour}}, time.Second, worker.TimedOut, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(o *worker.Options) { o.MaxReport = 1000 })
			task := r.task(script{Default: c.turn})
			task.Headless, task.Timeout = true, c.timeout
			r.wantFailure(r.run(task), c.outcome, c.sentinel)
			r.wantNothingLeft()
		})
	}
}
