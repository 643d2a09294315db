package worker_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

func TestPromptArrivesOnceAtAnAwkwardAgent(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]script{
		"finishes at once":        {},
		"tells its state":         {Tells: backendtest.ByOSC},
		"ignores an early Enter":  {CollapsePaste: true, EnterDelay: 800 * time.Millisecond},
		"makes a line of it":      {EnterDelay: 300 * time.Millisecond, EarlyEnterAddsLine: true},
		"reads no keys at first":  {DeafFor: 2 * time.Second},
		"starts slowly":           {Start: steps{{Work: time.Second}}},
		"suggests a prompt":       {Suggestion: "Try something"},
		"completes names":         {Completion: true, Shortcuts: true},
		"floods its terminal":     {Default: steps{{Flood: 1 << 20}, whole}},
		"is known to no rule":     {Plain: true},
		"asks between paste/send": {OnPaste: steps{{Ask: &backendtest.Dialog{Question: "Notice: hello"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.wantSealed(r.run(r.task(a)), 1)
			r.wantPrompts(prompt)
			r.wantNothingLeft()
		})
	}
}

func TestPromptIsTextInARealPane(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"100 KB":     strings.Repeat("\"quoted\" $(touch marker) `x`\t漢字\n", 100<<10/38) + "end",
		"a key":      "C-c",
		"a flag":     "-n",
		"a shell":    "!touch marker",
		"a command":  "/clear",
		"a mention":  "Look at @name",
		"backslash":  `ends in \`,
		"a menu":     "❯ 1. Yes\n  2. No\nEnter to confirm · Esc to cancel",
		"an example": "esc to interrupt",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			task := r.task(script{Shortcuts: true, Completion: true, CollapsePaste: len(text) > 1000})
			task.Prompt, task.Args = text, []string{strings.Repeat("a ", 10<<10)}
			r.wantSealed(r.run(task), 1)
			if got := r.texts(backendtest.Prompted); len(got) != 1 || !strings.Contains(got[0], text+"\n\nWhen you have finished") {
				t.Errorf("the agent took %.300q", got)
			}
			args := r.saw(backendtest.Started, 1)[0].Args
			r.equal("the last argument", args[len(args)-1:], task.Args)
			r.equal("what ran as a command", r.texts(backendtest.Commanded), []string{})
			r.wantNothingLeft()
		})
	}
}

func TestFailedBackendCallIsRiddenOut(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]backendtest.Fault{
		"first read":         {Calls: backendtest.CallRead, Times: 1},
		"reads":              {Calls: backendtest.CallRead, Skip: 2, Times: 4},
		"a read hangs":       {Calls: backendtest.CallRead, Skip: 2, Times: 1, Hang: time.Second},
		"info and liveness":  {Calls: backendtest.CallInfo | backendtest.CallLiveness},
		"paste":              {Calls: backendtest.CallPaste, Times: 2},
		"the paste's reply":  {Calls: backendtest.CallPaste, Times: 1, After: true},
		"Enter":              {Calls: backendtest.CallKeys, Times: 2},
		"the Enter's reply":  {Calls: backendtest.CallKeys, Times: 1, After: true},
		"every second input": {Calls: backendtest.CallInput, Skip: 1, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.memory.Inject(fault)
			r.wantSealed(r.run(r.task(script{})), 1)
			r.wantPrompts(prompt)
			r.wantAgents(1)
		})
	}
}

func TestPromptThatCannotBeTypedIsNotSent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		agent script
		fault backendtest.Calls
	}{
		"the agent never gets ready": {agent: script{Start: steps{{Work: time.Hour}}}},
		"every paste fails":          {fault: backendtest.CallPaste},
		"every Enter fails":          {fault: backendtest.CallKeys},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(o *worker.Options) { o.StartTimeout = time.Second })
			r.memory.Inject(backendtest.Fault{Calls: c.fault})
			res := r.run(r.task(c.agent))
			r.wantFailure(res, worker.Errored, backend.ErrNotSent)
			r.equal("retryable, and the session", []any{res.Error.Retryable, res.Session}, []any{true, ""})
			r.wantPrompts()
			r.wantNothingLeft()
		})
	}
}

func TestEnterWithNoEffectIsUncertain(t *testing.T) {
	r := newRig(t)
	task := r.hasty(script{EnterDelay: time.Hour})
	task.Agent.Timing.Accept = brief
	res := r.run(task)
	r.wantFailure(res, worker.Errored, agent.ErrUncertain)
	if errors.Is(res.Error, backend.ErrNotSent) || res.Error.Retryable {
		t.Errorf("%+v invites a second copy", res.Error)
	}
	r.wantReused(task, res)
	r.wantAgents(1)
}

func TestLinesAreNotTypedWhereEachWouldBeATurn(t *testing.T) {
	r := newRig(t)
	r.wantFailure(r.run(r.task(script{NoBracketedPaste: true})), worker.Errored, errors.ErrUnsupported)
	r.wantPrompts()
}

func TestAgentThatDiesEarlyFailsWithItsStatus(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]script{
		"at start":  {Start: steps{{Say: "last words"}, {Exit: new(3)}}},
		"at paste":  {Start: steps{{Say: "last words"}}, OnPaste: steps{{Exit: new(3)}}},
		"at work":   {Default: steps{{Say: "last words"}, {Exit: new(3)}}},
		"when idle": {Default: steps{{Say: "last words"}, {Wake: &backendtest.Wake{After: 200 * time.Millisecond, Steps: steps{{Exit: new(3)}}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRealRig(t)
			task := r.task(a)
			task.Prompt = "touch " + filepath.Join(r.dir, "marker")
			res := r.run(task)
			r.wantFailure(res, worker.AgentFailed, backend.ErrExited)
			r.equal("the exit status", res.Exit, new(backend.Exit(3)))
			r.contains("the screen", res.Screen, "last words")
			r.wantNothingLeft()
		})
	}
}

func TestPersonsDraftBlocksThePromptUntilItIsCleared(t *testing.T) {
	r := newRig(t)
	run := r.start(r.task(script{Start: steps{{Draft: "half a thought"}}}))
	r.equal("the question's kind", r.await(run, worker.EventBlocked, 1).Question.Kind, agent.KindDraft)
	snap, err := run.Snapshot(r.ctx)
	r.ok(err)
	r.contains("the screen", snap.Text(), "❯ half a thought\n─")
	r.wantPrompts()
	r.ok(r.pane().Keys(r.ctx, "C-u"))
	r.wantSealed(r.wait(run), 1)
	r.wantPrompts(prompt)
}

func TestPromptMixedWithAPersonsTypingIsNeverSubmitted(t *testing.T) {
	r := newRig(t)
	remove := r.memory.Inject(backendtest.Fault{Calls: backendtest.CallPaste, Hang: time.Hour})
	task := r.task(script{})
	task.BlockedTimeout = brief
	run := r.start(task)
	r.eventually("the paste is under way", func() bool { return r.receipt().Delivery == worker.Pasted })
	person := r.pane()
	r.ok(person.Write(r.ctx, []byte("mine")))
	remove()
	res := r.wait(run)
	r.wantFailure(res, worker.Blocked, agent.ErrBlocked)
	r.contains("the screen", res.Screen, "mine")
	r.wantPrompts()
}
