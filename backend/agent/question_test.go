package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func offer(question string, options ...string) bt.Step {
	return bt.Step{Ask: &bt.Dialog{Question: question, Options: options, Optional: true}}
}

func TestStartUpDialogsAreAnsweredByLabelAndThePromptGoesLast(t *testing.T) {
	each(t, ruled, func(s *stage) {
		s.size.Cols = 40
		s.start(bt.Agent{Start: steps(
			offer("Trust ${PWD}?", "No, exit", "Yes, I trust it"),
			offer("New MCP server found", "Use it", "Use all", "Continue without it"),
			offer("Update available", "Update now", "Skip"),
			offer("Notice: be careful"),
		)})
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.Chose, "Yes, I trust it", "Continue without it", "Skip", "Enter")
		s.logged(bt.DialogInput, "\x1b[B", "\r", "\x1b[B", "\x1b[B", "\r", "\x1b[B", "\r", "\r")
		s.logged(bt.Prompted, "hello")
	})
}

func TestADialogThatThePolicyLeavesGetsNoByte(t *testing.T) {
	for name, dialog := range map[string]bt.Step{
		"login":             offer("Log in to go on", "Browser", "Key"),
		"unknown menu":      offer("Pick a plan", "Upgrade", "Stop and wait"),
		"another directory": offer("Trust /srv/other?", "No", "Yes"),
		"bypass":            offer("Bypass permissions?", "No", "Yes"),
		"inherited key":     offer("Use this API key?", "Yes", "No"),
		"unknown page":      offer("Open the link in a browser"),
	} {
		t.Run(name, func(t *testing.T) {
			each(t, []way{"screen", "osc", "generic-osc"}, func(s *stage) {
				s.start(bt.Agent{Start: steps(dialog)})
				began := time.Now()
				s.fails(s.conv.Send(s.ctx, "hello"))(backend.ErrNotSent, agent.ErrBlocked)
				s.took(began, 0, 6*time.Second)
				s.equal(strings.Contains(s.conv.Status().Question.Text, dialog.Ask.Question), true)
				s.stays(time.Minute)
				s.logged(bt.DialogInput)
			})
		})
	}
}

func TestAnApprovalBlocksUntilItIsAnswered(t *testing.T) {
	each(t, everyWay, func(s *stage) {
		s.start(turns(steps(approval(), bt.Step{Work: 300 * time.Millisecond}, bt.Step{Say: "Done."})))
		turn := s.send("hello")
		q := s.ends(turn, screen.Blocked).Question
		s.equal(q.Options, []string{"Yes", "Yes, always", "No"})
		s.fails(s.conv.Send(s.ctx, "a reminder"))(backend.ErrNotSent, agent.ErrBlocked)
		s.is(s.conv.Answer(s.ctx, "q9", "Yes"), agent.ErrQuestionGone)
		for _, bad := range []string{"", "Y", "4", "maybe"} {
			s.is(s.conv.Answer(s.ctx, q.ID, bad), backend.ErrInvalid)
		}
		s.logged(bt.DialogInput)

		s.ok(s.conv.Answer(s.ctx, q.ID, "yes, a"))
		s.is(s.conv.Answer(s.ctx, q.ID, "Yes"), agent.ErrQuestionGone)
		s.ends(turn, screen.Ready)
		s.logged(bt.Chose, "Yes, always")
		s.logged(bt.TurnEnded, "done")
		s.logged(bt.Prompted, "hello")
	})
}

func TestADenialEndsTheTurn(t *testing.T) {
	each(t, ruled, func(s *stage) {
		s.start(bt.Agent{Default: steps(approval())})
		for _, answer := range []string{"3", "escape"} {
			turn := s.send("hello")
			s.ok(s.conv.Answer(s.ctx, s.ends(turn, screen.Blocked).Question.ID, answer))
			s.equal(s.ends(turn, screen.Ready).Kind, screen.KindInterrupted)
		}
		s.logged(bt.Chose, "No", "Escape")
	})
}

func TestTheSameDialogAskedAgainHasAnotherID(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(turns(steps(approval(), bt.Step{Say: "Once more."}, approval(), bt.Step{Say: "Done."})))
		turn := s.send("hello")
		first := s.ends(turn, screen.Blocked).Question
		s.ok(s.conv.Answer(s.ctx, first.ID, "Yes"))
		second := s.ends(turn, screen.Blocked).Question
		s.equal(second.Number, first.Number+1)
		s.is(s.conv.Answer(s.ctx, first.ID, "Yes"), agent.ErrQuestionGone)
		s.logged(bt.Chose, "Yes")
		s.ok(s.conv.Answer(s.ctx, second.ID, "Yes"))
		s.ends(turn, screen.Ready)
		s.logged(bt.Chose, "Yes", "Yes")
	})
}

func TestAQuestionKeepsItsIDAcrossAResizeAndOurRestart(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		s.size.Cols = 200
		long := "Yes, and never ask again about anything in this directory"
		s.start(turns(steps(offer("Allow the agent to remove every file under the build directory?", "Yes", long, "No"))))
		q := s.ends(s.send("hello"), screen.Blocked).Question
		s.ok(s.pane.Resize(s.ctx, screen.Size{Cols: 40, Rows: 24}))
		s.stays(time.Minute)

		s.opts.Asked = q.Number - 1
		s.resume()
		s.equal(s.becomes(screen.Blocked).Question.ID, q.ID)
		s.ok(s.conv.Answer(s.ctx, q.ID, "No"))
		s.logged(bt.Chose, "No")
	})
}

func TestAQuestionIsWithdrawnWhenAPersonAnswersIt(t *testing.T) {
	each(t, everyWay, func(s *stage) {
		s.start(turns(steps(approval(), bt.Step{Say: "Done."})))
		turn := s.send("hello")
		q := s.ends(turn, screen.Blocked).Question
		s.ok(s.pane.Keys(s.ctx, backend.Enter))
		s.equal(s.becomes(screen.Ready).Question, (*agent.Question)(nil))
		s.is(s.conv.Answer(s.ctx, q.ID, "No"), agent.ErrQuestionGone)
		s.logged(bt.Chose, "Yes")
	})
}

func TestADialogBetweenPasteAndEnterGetsNoEnter(t *testing.T) {
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{OnPaste: steps(approval())})
		s.becomes(screen.Ready)
		began := time.Now()
		s.fails(s.conv.Send(s.ctx, "hello"))(backend.ErrNotSent, agent.ErrBlocked)
		s.took(began, 0, time.Second)
		s.logged(bt.DialogInput)
		s.ok(s.conv.Answer(s.ctx, s.conv.Status().Question.ID, "Yes"))
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.Prompted, "hello")
	})
}

func TestADialogThatThePolicyAnswersHoldsUpNeitherSendNorTurn(t *testing.T) {
	each(t, ruled, func(s *stage) {
		update := offer("Update available", "Update now", "Skip")
		s.start(bt.Agent{OnPaste: steps(update), Default: steps(update, bt.Step{Say: "Done."})})
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.Chose, "Skip", "Skip")
		s.logged(bt.Prompted, "hello")
	})
}

func TestOnlyADialogThatKeepsComingBackIsReferred(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		var start []bt.Step
		for i := range 8 {
			start = append(start, offer(fmt.Sprint("New MCP server number ", i), "Use it", "Continue without it"))
		}
		for range 8 {
			start = append(start, offer("Update available", "Update now", "Skip"))
		}
		s.start(bt.Agent{Start: start})
		q := s.becomes(screen.Blocked).Question
		s.equal([]any{q.Kind, q.Reason}, []any{screen.KindUpdate, "it keeps coming back when answered"})
	})
}

func TestAPolicyOverrulesTheDefault(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		s.opts.Policy = func(_ context.Context, q agent.Question, usual agent.Decision) agent.Decision {
			time.Sleep(10 * time.Second)
			if q.Kind == screen.KindPermission {
				return agent.Decision{Option: "Yes, always"}
			}
			return agent.Decision{Reason: fmt.Sprint("usually ", usual.Proceed)}
		}
		s.start(turns(steps(approval(), offer("Update available", "Update now", "Skip"))))
		s.equal(s.ends(s.send("hello"), screen.Blocked).Question.Reason, "usually true")
		s.logged(bt.Chose, "Yes, always")
	})
}

func TestSecretsAreMasked(t *testing.T) {
	const key, marked = "sk-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJ", "correct-horse-battery"
	each(t, []way{"screen", "osc", "generic-osc"}, func(s *stage) {
		var log bytes.Buffer
		s.size.Cols, s.opts.Logger = 30, slog.New(slog.NewTextHandler(&log, nil))
		s.opts.Launch.Env, s.opts.Launch.Secrets = map[string]string{"SCRIPTED_API_KEY": key}, []string{marked}
		s.opts.Policy = func(_ context.Context, q agent.Question, usual agent.Decision) agent.Decision {
			s.opts.Logger.Info(fmt.Sprint(q))
			return usual
		}
		s.start(turns(steps(offer("Allow curl with "+key+"?", "Yes", "Send "+marked), bt.Step{Fail: "bad key " + key})))
		turn := s.send("hello")
		q := s.ends(turn, screen.Blocked).Question
		err := s.conv.Answer(s.ctx, q.ID, "none of them")
		s.ok(s.conv.Answer(s.ctx, q.ID, "1"))
		end := s.ends(turn, screen.Failed)
		s.ok(s.conv.Close())
		all := strings.Join(strings.Fields(fmt.Sprint(*q, err, end, log.String())), "")
		for _, secret := range []string{key, marked} {
			for i := 0; i+12 <= len(secret); i++ {
				if strings.Contains(all, secret[i:i+12]) {
					s.Fatalf("%q shows in %s", secret[i:i+12], all)
				}
			}
		}
		s.equal(strings.Contains(q.Text, "Allow curl with"), true)
	})
}

// A lossyPane drops the first press of each key, as an agent does that draws a dialog before it listens.
type lossyPane struct {
	backend.Pane
	pressed map[backend.Key]bool
}

func (p lossyPane) Keys(ctx context.Context, keys ...backend.Key) error {
	if !p.pressed[keys[0]] {
		p.pressed[keys[0]] = true
		return nil
	}
	return p.Pane.Keys(ctx, keys...)
}

func TestLostKeysNeverConfirmTheWrongOption(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		s.start(bt.Agent{Start: steps(bt.Step{Work: time.Second}, offer("Update available", "Update now", "Skip", "Never"))})
		s.pane = lossyPane{s.pane, map[backend.Key]bool{}}
		s.resume()
		s.becomes(screen.Ready)
		s.logged(bt.Chose, "Skip")
	})
}

func TestASendDoesNotWaitForEverOnAScreenThatNoRuleKnows(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		page := offer("Open the link in a browser")
		s.start(turns(steps(bt.Step{Say: "Done."}, bt.Step{Wake: &bt.Wake{After: time.Second, Steps: steps(page)}})))
		s.ends(s.send("hello"), screen.Ready)
		s.becomes(screen.Unknown)
		s.fails(s.conv.Send(s.ctx, "again"))(backend.ErrNotSent, agent.ErrBlocked)
		s.equal(s.conv.Status().Question.Kind, agent.KindUnknown)
		s.stays(time.Minute)
		s.logged(bt.DialogInput)
	})
}

// A relapsingPane puts a menu's selection back once, between the look that finds it right and the next.
type relapsingPane struct {
	backend.Pane
	looks *int
}

func (p relapsingPane) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	if snap, err := p.Pane.Snapshot(ctx); err == nil && strings.Contains(snap.Text(), "❯ Skip") {
		if *p.looks++; *p.looks == 2 {
			_ = p.Keys(ctx, backend.Up)
			time.Sleep(time.Millisecond)
		}
	}
	return p.Pane.Snapshot(ctx)
}

func TestASelectionThatGoesBackIsMovedAgain(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{Start: steps(bt.Step{Work: time.Second}, offer("Update available", "Update now", "Skip"))})
		s.pane = relapsingPane{s.pane, new(0)}
		s.resume()
		s.becomes(screen.Ready)
		s.logged(bt.DialogInput, "\x1b[B", "\x1b[A", "\x1b[B", "\r")
	})
}

func TestASlowRestartAfterAnAnswerIsNoQuestion(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{Start: steps(offer("Trust ${PWD}?", "Yes", "No"), bt.Step{Say: "Restarting"}, bt.Step{Work: 15 * time.Second})})
		s.ends(s.send("hello"), screen.Ready)
	})
}

func TestAnAnswerThatTheDialogIgnoresIsAnError(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(turns(steps(approval(), bt.Step{Say: "Done."})))
		s.ends(s.send("hello"), screen.Blocked)
		s.pane = lossyPane{s.pane, map[backend.Key]bool{}}
		s.resume()
		s.is(s.conv.Answer(s.ctx, s.becomes(screen.Blocked).Question.ID, "Yes"), agent.ErrUncertain)
		s.logged(bt.Chose)
		s.ok(s.conv.Answer(s.ctx, s.becomes(screen.Blocked).Question.ID, "Yes"))
		s.logged(bt.Chose, "Yes")
	})
}

func TestASlowPolicyHoldsUpNeitherCloseNorTheNextQuestion(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		asked, release := make(chan context.Context), make(chan struct{})
		defer close(release)
		s.opts.Policy = func(ctx context.Context, _ agent.Question, _ agent.Decision) agent.Decision {
			asked <- ctx
			<-release
			return agent.Decision{Option: "Yes, always"}
		}
		s.start(turns(steps(approval(), offer("Allow more?", "Yes", "Yes, always"))))
		s.send("hello")
		first := <-asked
		s.ok(s.pane.Keys(s.ctx, backend.Enter))
		second := <-asked
		s.is(first.Err(), context.Canceled)
		s.ok(second.Err())

		began := time.Now()
		s.ok(s.conv.Close())
		s.took(began, 0, 0)
		s.is(second.Err(), context.Canceled)
		s.logged(bt.Chose, "Yes")
	})
}
