package live_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
)

const (
	draftBody = "# Report\n\nThe work is nearly done.\n"
	finalBody = "# Report\n\nThe work is done.\n"
)

// reporting returns the step that writes a whole report. A headless run asks for no file, and gets no step.
func reporting(d mockmodel.Delivery, body string) []mockmodel.Step {
	if path, endLine, ok := d.Instruction(); ok {
		return []mockmodel.Step{mockmodel.Write(path, body+endLine+"\n")}
	}
	return nil
}

// finishing returns the steps that give body as the report, and end the turn.
func finishing(d mockmodel.Delivery, body string) []mockmodel.Step {
	if steps := reporting(d, body); steps != nil {
		return append(steps, mockmodel.Say("It is written."))
	}
	return []mockmodel.Step{mockmodel.Say(body)}
}

// sealedFinal waits for finalBody, which a headless agent gives as its closing words.
func (r *rig) sealedFinal(run *worker.Run) worker.Result {
	r.Helper()
	body := finalBody
	res, err := run.Wait(r.ctx)
	r.must(err)
	if got := string(res.Report.Body); r.backend == headless && strings.TrimSpace(got) == strings.TrimSpace(body) {
		body = got // Print modes differ in the blank lines that they add.
	}
	return r.sealed(run, body)
}

// fullTask is a task in which every command runs with no question.
func (r *rig) fullTask() worker.Task {
	task := r.task("Do the work.")
	task.Permission = agent.Full
	return task
}

func TestWorkAfterTheReportIsFinishedAndTheLastReportSealed(t *testing.T) {
	overlapping(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			// Gemini switches git's hooks off for its commands, so the command names them again.
			commit := mockmodel.Shell("git -c core.hooksPath=.git/hooks commit -qam 'Finish the work'")
			commit.Text = draftBody
			return slices.Concat(reporting(d, draftBody), []mockmodel.Step{commit}, finishing(d, finalBody))
		})
		r.must(os.MkdirAll(r.dir+"/.git/hooks", 0o700))
		r.must(os.WriteFile(r.dir+"/.git/hooks/pre-commit", []byte("#!/bin/sh\nsleep 30 && touch checked\n"), 0o700))
		r.sealedFinal(r.start(r.fullTask()))
		r.wantFiles(true, "checked")
		r.delivered("Do the work.")
		if subject := r.git("log", "-1", "--format=%s"); subject != "Finish the work\n" {
			t.Errorf("the last commit is %q", subject)
		}
	})
}

func TestADevServerDoesNotHoldUpAFinishedRun(t *testing.T) {
	overlapping(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			start := []mockmodel.Step{mockmodel.Background("sh server.sh"), mockmodel.Shell("until test -s server.pid; do sleep 0.1; done")}
			return slices.Concat(start, finishing(d, finalBody))
		})
		r.write(r.dir+"/server.sh", "echo $$ >server.pid\nexec sleep 900\n")
		if c != (cell{"codex", headless}) && c != (cell{"gemini", headless}) {
			// Those two end their jobs themselves as they exit.
			r.expectWarning("shell jobs still running.*sleep 900")
		}
		res := r.sealedFinal(r.start(r.fullTask()))
		r.delivered("Do the work.")

		started, err := os.Stat(r.dir + "/server.pid")
		r.must(err)
		if took := res.Finished.Sub(started.ModTime()); took > 30*time.Second {
			t.Errorf("the run ended %v after the server started", took)
		}
		pid, err := os.ReadFile(r.dir + "/server.pid")
		r.must(err)
		if command, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/cmdline"); len(command) > 0 {
			t.Errorf("%q still runs", command)
		}
	})
}

// One subagent fails early, which must neither fail the run nor hold it.
func TestARunWaitsForSubagentsAndTheTurnThatTheyStart(t *testing.T) {
	overlapping(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			steps := []mockmodel.Step{
				mockmodel.Delegate("Try the hopeless part", mockmodel.Fail(mockmodel.BadRequest)),
				mockmodel.Shell("sleep 3"),
				mockmodel.Delegate("Take the slow part", mockmodel.Shell("sleep 20 && touch part"), mockmodel.Say("My part is done.")),
			}
			if inBackground := c.agent == "codex" || c.agent == "claude" && c.backend != headless; inBackground {
				steps = slices.Concat(steps, finishing(d, draftBody))
			}
			return slices.Concat(steps, []mockmodel.Step{mockmodel.Shell("cp part whole")}, finishing(d, finalBody))
		})
		r.sealedFinal(r.start(r.fullTask()))
		r.delivered("Do the work.")
		r.wantFiles(true, "part", "whole")
	})
}

// The model then puts the end line in backticks, which must cost no further turn.
func TestAnAnswerInChatAloneEarnsOneReminder(t *testing.T) {
	overlapping(t, panes(), func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Turns(mockmodel.Steps(mockmodel.Say(finalBody)), func(d mockmodel.Delivery) []mockmodel.Step {
			path, endLine, _ := d.Instruction()
			return []mockmodel.Step{mockmodel.Write(path, finalBody+"`"+endLine+"`\n")}
		}))
		r.sealed(r.start(r.task("Do the work.")), finalBody)
		r.delivered("Do the work.", "I do not see your finished answer")
	})
}

func TestAReportFromBeforeAMessageIsNotSealed(t *testing.T) {
	overlapping(t, panes(), func(t *testing.T, c cell) {
		sent := make(chan struct{})
		r := c.rig(t, mockmodel.Turns(
			func(d mockmodel.Delivery) []mockmodel.Step {
				return append(reporting(d, draftBody), mockmodel.Step{Text: "It is written.\n", Hold: sent})
			},
			mockmodel.Ignore,
			func(d mockmodel.Delivery) []mockmodel.Step { return finishing(d, finalBody) },
		))
		run := r.start(r.task("Do the work."))
		r.awaitPrompt(run)
		_, err := run.Send(r.ctx, "Cover the tests too.")
		r.must(err)
		close(sent)
		r.sealed(run, finalBody)
		r.delivered("Do the work.", "Cover the tests too.", "I do not see your finished answer")
	})
}

// hookedTask returns a task for a user who has a hook on the event that Claude calls event.
func (r *rig) hookedTask(event, command string) worker.Task {
	task, file := r.fullTask(), ".claude/settings.json"
	switch r.agent {
	case "codex":
		file, task.Args = ".codex/hooks.json", []string{"--dangerously-bypass-hook-trust"}
	case "gemini":
		file, event = ".gemini/settings.json", map[string]string{"Stop": "AfterAgent", "UserPromptSubmit": "BeforeAgent"}[event]
	case "opencode":
		r.Skip("it has no hooks that can refuse")
	}
	r.setUp(file, fmt.Sprintf(`{"hooks": {%q: [{"hooks": [{"type": "command", "command": %q}]}]}}`, event, command))
	return task
}

func TestAUsersSlowStopHookCanSendTheModelBackToWork(t *testing.T) {
	overlapping(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			return slices.Concat(finishing(d, draftBody), []mockmodel.Step{mockmodel.Shell("sleep 3 && touch tested")}, finishing(d, finalBody))
		})
		// The mock takes what starts with "System:" for no prompt.
		task := r.hookedTask("Stop", "sleep 5; test -e tested && exit 0; echo System: Run the tests first. >&2; exit 2")
		r.sealedFinal(r.start(task))
		r.wantFiles(true, "tested")
	})
}

func TestAPromptThatAUsersHookRefusesFailsTheRun(t *testing.T) {
	overlapping(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Obey)
		res, err := r.start(r.hookedTask("UserPromptSubmit", "echo Not today. >&2; exit 2")).Wait(r.ctx)
		if !errors.Is(err, worker.ErrTurnFailed) || res.Report != nil {
			t.Fatalf("got %v with the report %v, want a failed turn and none", err, res.Report)
		}
		// Codex's print mode keeps the hook's words to itself.
		if !strings.Contains(err.Error(), "Not today.") && c != (cell{"codex", headless}) {
			t.Errorf("%v lacks the hook's words", err)
		}
		r.delivered()
	})
}

// With no hooks, all but Codex and Claude on subprocess are judged by their screens.
func TestARetryAndACompactionEndNoTurn(t *testing.T) {
	overlapping(t, panes(), func(t *testing.T, c cell) {
		filling := mockmodel.AfterAnOutage(mockmodel.Shell("touch retried"))
		filling.Context = 990_000
		slow := mockmodel.Step{Text: "The work so far.\n", Pace: 4 * time.Second}
		// An agent asks for its summary, and goes on after it, with prompts of its own.
		r := c.rig(t, mockmodel.Turns(mockmodel.Steps(mockmodel.Shell("true"), filling, slow), mockmodel.Steps(slow)))
		conv, _ := r.converse(screen.Size{Cols: 80, Rows: 24})
		r.turn(conv, "Do the work.")
		r.wantFiles(true, "retried")
		if c.agent != "gemini" && len(r.model.Deliveries()) < 2 {
			t.Errorf("the turn ended with no compaction: %s", r.seen())
		}
		r.staysReady(conv, 6*time.Second)
	})
}

func TestAMessageThatAPersonQueuedKeepsTheAgentWorking(t *testing.T) {
	overlapping(t, panes(), func(t *testing.T, c cell) {
		queued := make(chan struct{})
		r := c.rig(t, mockmodel.Turns(
			mockmodel.Steps(mockmodel.Step{Text: "Nearly there.\n", Hold: queued}),
			mockmodel.Steps(mockmodel.Shell("sleep 3 && touch second")),
		))
		conv, pane := r.converse(screen.Size{Cols: 80, Rows: 24})
		turn, err := conv.Send(r.ctx, "Do the work.")
		r.must(err)
		_, err = r.model.Await(r.ctx, 1)
		r.must(err)

		const message = "Then do more."
		awaitDraft := func(want string) {
			for snap := (&screen.Snapshot{}); ; {
				snap, err = pane.Changed(r.ctx, snap.Seq)
				r.must(err)
				if in := r.profile.Rules.Classify(snap).Input; in != nil && in.Draft == want {
					return
				}
			}
		}
		r.must(pane.Paste(r.ctx, message))
		awaitDraft(message)
		// Gemini takes an Enter that closely follows a paste for a new line.
		time.Sleep(time.Second)
		key := backend.Enter
		if c.agent == "codex" {
			key = backend.Tab
		}
		r.must(pane.Keys(r.ctx, key))
		awaitDraft("")
		close(queued)

		_, err = turn.Wait(r.ctx)
		r.must(err)
		r.wantFiles(true, "second")
	})
}

func TestASubagentThatWaitsForItsOwnJobIsAtWork(t *testing.T) {
	overlapping(t, panes(), func(t *testing.T, c cell) {
		if c.agent != "claude" {
			t.Skip("no job wakes its subagents")
		}
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			subagent := mockmodel.Delegate("Take the slow part", mockmodel.Background("sleep 12"), mockmodel.Say("I wait."), mockmodel.Shell("touch part"))
			return slices.Concat([]mockmodel.Step{subagent, mockmodel.Shell("sleep 3")}, finishing(d, finalBody))
		})
		r.sealedFinal(r.start(r.fullTask()))
		r.wantFiles(true, "part")
	})
}

func TestWordsBeforeTheLastToolCallAreNoHeadlessAnswer(t *testing.T) {
	overlapping(t, []string{headless}, func(t *testing.T, c cell) {
		silence := slices.Repeat([]mockmodel.Step{mockmodel.Say("")}, 5)
		r := c.rig(t, mockmodel.Steps(append([]mockmodel.Step{mockmodel.Shell("true")}, silence...)...))
		if res, err := r.start(r.fullTask()).Wait(r.ctx); err == nil {
			t.Errorf("%q was sealed", res.Report.Body)
		}
	})
}
