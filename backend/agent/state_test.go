package agent_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

const quotedDialog = "The log shows:\n\nTrust ${PWD}? \n\n❯ 1. Yes\n  2. No\n\nEnter to confirm · Esc to cancel\nesc to interrupt"

func TestSilentWorkEndsWhenItEndsAndNoLater(t *testing.T) {
	each(t, append([]way{"plain-osc"}, inBubble...), func(s *stage) {
		s.start(turns(nil, steps(bt.Step{Work: 90 * time.Second}, bt.Step{Say: "Done."})))
		s.ends(s.send("first"), screen.Ready)
		began := time.Now()
		end := s.ends(s.send("second"), screen.Ready)
		lag, evidence := time.Duration(0), agent.ByStream
		switch s.way {
		case "screen":
			lag, evidence = 80*time.Millisecond, agent.ByScreen
		case "generic-screen":
			lag, evidence = 2*time.Second, agent.ByStillness
		}
		s.took(began, 90*time.Second, 90*time.Second+lag)
		s.equal(end.Evidence, evidence)
	})
}

func TestAReportEndsATurnAndSaysSo(t *testing.T) {
	each(t, []way{"plain-bridge"}, func(s *stage) {
		s.start(turns(steps(bt.Step{Await: "gate"})))
		turn := s.send("hello")
		s.equal(s.conv.Status().State, screen.Working)
		s.touch("gate")
		s.equal(s.ends(turn, screen.Ready).Evidence, agent.ByReport)
	})
}

func TestALateReportIsDropped(t *testing.T) {
	tell := func(state string, seq uint64) bt.Step { return bt.Step{Tell: &bt.Status{State: state, Seq: seq}} }
	each(t, []way{"plain-bridge"}, func(s *stage) {
		s.start(turns(steps(bt.Step{Mute: true}, tell("blocked", 9), tell("idle", 8), bt.Step{Await: "gate"}, tell("idle", 10))))
		turn := s.send("hello")
		s.waitFor(bt.Told, 4)
		s.equal(s.ends(turn, screen.Blocked).Evidence, agent.ByReport)
		s.touch("gate")
		s.becomes(screen.Ready)
		s.ends(turn, screen.Ready)
	})
}

func TestAnIdleReportBeforeTheWorkEndsNothing(t *testing.T) {
	each(t, []way{"osc", "generic-osc"}, func(s *stage) {
		idle := bt.Step{Tell: &bt.Status{State: "idle"}}
		s.start(bt.Agent{Start: steps(idle, bt.Step{Mute: true}), Default: steps(idle, bt.Step{Work: time.Minute}, bt.Step{Say: "Done."})})
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.TurnEnded, "done")
	})
}

func TestAReportYieldsToAScreenThatContradictsItFor2Seconds(t *testing.T) {
	each(t, []way{"osc"}, func(s *stage) {
		s.start(turns(steps(bt.Step{Mute: true}, bt.Step{Work: time.Second}, bt.Step{Say: "Done."})))
		turn := s.send("hello")
		began := time.Now()
		s.equal(s.ends(turn, screen.Ready).Evidence, agent.ByScreen)
		s.took(began, 3*time.Second, 3100*time.Millisecond)
	})
}

func TestQuotedScreensChangeNothing(t *testing.T) {
	each(t, boxed, func(s *stage) {
		s.start(turns(steps(bt.Step{Say: quotedDialog}, bt.Step{Work: 500 * time.Millisecond},
			bt.Step{Say: "API Error, or ⎿ Usage limit reached · resets 7pm, is how it looks.\n" + quotedDialog})))
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.TurnEnded, "done")
		s.logged(bt.Dropped)
		s.logged(bt.Prompted, "hello")
	})
}

func TestATurnThatTheAgentStartsItselfIsSeen(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(turns(steps(bt.Step{Wake: &bt.Wake{After: 30 * time.Second, Steps: steps(bt.Step{Work: time.Minute}, bt.Step{Say: "Awake."})}})))
		turn := s.send("hello")
		s.ends(turn, screen.Ready)
		s.becomes(screen.Working)
		s.ends(turn, screen.Ready)
		s.ends(s.send("again"), screen.Ready)
		s.logged(bt.TurnEnded, "done", "done", "done")
	})
}

func TestAFailureIsAnOutcomeAndDoesNotOutliveItsTurn(t *testing.T) {
	for name, test := range map[string]struct {
		step bt.Step
		want agent.Status
	}{
		"error": {bt.Step{Fail: "500"}, agent.Status{State: screen.Failed, Message: "API Error: 500"}},
		"limit": {bt.Step{Limit: "7:30pm"}, agent.Status{State: screen.Limited, Message: "Usage limit reached · resets 7:30pm", Reset: "7:30pm"}},
		"login": {bt.Step{LoggedOut: true}, agent.Status{State: screen.Failed, Kind: screen.KindLogin, Message: "Login expired · Please run /login"}},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, ruled, func(s *stage) {
				work := bt.Step{Work: 200 * time.Millisecond}
				s.start(turns(steps(work, test.step), steps(test.step), steps(work, bt.Step{Say: "Done."})))
				for range 2 {
					end := s.ends(s.send("hello"), test.want.State)
					s.equal(agent.Status{State: end.State, Kind: end.Kind, Message: end.Message, Reset: end.Reset}, test.want)
				}
				s.ends(s.send("again"), screen.Ready)
				s.logged(bt.TurnEnded, "failed", "failed", "done")
			})
		})
	}
}

func TestAReportedFailureNeedsNoRule(t *testing.T) {
	each(t, []way{"generic-osc", "plain-osc"}, func(s *stage) {
		s.start(turns(steps(bt.Step{Fail: "500"})))
		s.equal(s.ends(s.send("hello"), screen.Failed).Evidence, agent.ByStream)
		s.ends(s.send("again"), screen.Ready)
	})
}

func TestInterruptEndsTheTurnAsInterrupted(t *testing.T) {
	each(t, everyWay, func(s *stage) {
		s.start(bt.Agent{Spinner: true, Turns: [][]bt.Step{{{Work: time.Hour}}}})
		s.becomes(screen.Ready)
		s.ok(s.conv.Interrupt(s.ctx))
		turn := s.send("hello")
		s.ok(s.conv.Interrupt(s.ctx))
		s.equal(s.ends(turn, screen.Ready).Kind, screen.KindInterrupted)
		s.equal(s.ends(s.send("again"), screen.Ready).Kind, screen.Kind(""))
		s.logged(bt.TurnEnded, "interrupted", "done")
	})
}

func TestInterruptPressesNothingWithNoTurnOrNoKeys(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{})
		s.becomes(screen.Ready)
		s.memory.Inject(bt.Fault{Calls: bt.CallInput})
		s.ok(s.conv.Interrupt(s.ctx))
		s.opts.Profile.Interrupt = nil
		s.is(s.conv.Interrupt(s.ctx), errors.ErrUnsupported)
	})
}

func TestAnExitIsNeverTakenForReady(t *testing.T) {
	exit := bt.Step{Exit: new(3)}
	t.Run("at start", func(t *testing.T) {
		each(t, everyWay, func(s *stage) {
			s.start(bt.Agent{Start: steps(exit)})
			s.fails(s.conv.Send(s.ctx, "touch marker"))(backend.ErrNotSent, backend.ErrExited)
			s.equal(s.becomes(screen.Exited).Exit, backend.Exit(3))
		})
	})
	t.Run("between paste and Enter", func(t *testing.T) {
		each(t, inBubble, func(s *stage) {
			s.start(bt.Agent{OnPaste: steps(exit)})
			s.fails(s.conv.Deliver(s.ctx, agent.Message{Text: "touch marker", Record: func(agent.Stage) error {
				synctest.Wait()
				return nil
			}}))(backend.ErrNotSent, backend.ErrExited)
		})
	})
	t.Run("in a turn, with the box still drawn", func(t *testing.T) {
		each(t, everyWay, func(s *stage) {
			s.start(turns(steps(bt.Step{Say: "Bye."}, exit)))
			s.equal(s.ends(s.send("hello"), screen.Exited).Exit, backend.Exit(3))
			s.fails(s.conv.Send(s.ctx, "touch marker"))(backend.ErrNotSent, backend.ErrExited)
		})
	})
	t.Run("when asking for the status fails once", func(t *testing.T) {
		each(t, onScreen, func(s *stage) {
			s.memory.Inject(bt.Fault{Calls: bt.CallWait, Times: 1})
			s.start(bt.Agent{Start: steps(exit)})
			s.equal(s.becomes(screen.Exited).Exit, backend.Exit(3))
		})
	})
}

func TestAnUnreadableScreenIsUnknownAndEndsNoTurn(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{Spinner: true, Default: steps(bt.Step{Work: time.Minute}, bt.Step{Say: "Done."})})
		turn := s.send("hello")
		mend := s.memory.Inject(bt.Fault{Calls: bt.CallRead})
		s.becomes(screen.Unknown)
		s.stays(30 * time.Second)
		mend()
		s.ends(turn, screen.Ready)
		s.logged(bt.TurnEnded, "done")
	})
}

func TestALostBackendEndsEveryWait(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(turns(steps(bt.Step{Work: time.Hour})))
		turn := s.send("hello")
		s.memory.Lose()
		_, err := turn.Wait(s.ctx)
		s.is(err, backend.ErrLost)
		s.equal(s.conv.Status().State, screen.Unknown)
		s.fails(s.conv.Send(s.ctx, "again"))(backend.ErrNotSent, backend.ErrLost)
	})
}

// A watchedPane has a multiplexer's view of its agent.
type watchedPane struct {
	backend.Pane
	view chan backend.AgentStatus
}

func (p watchedPane) AgentStatus(ctx context.Context, _ backend.AgentStatus) (backend.AgentStatus, error) {
	select {
	case s := <-p.view:
		return s, nil
	case <-ctx.Done():
		return backend.AgentUnknown, ctx.Err()
	}
}

func TestAMultiplexersViewOutranksStillness(t *testing.T) {
	each(t, []way{"plain-screen"}, func(s *stage) {
		s.start(turns(steps(bt.Step{Work: time.Hour})))
		view := make(chan backend.AgentStatus)
		s.pane = watchedPane{s.pane, view}
		s.resume()
		view <- backend.AgentIdle
		turn := s.send("hello")
		view <- backend.AgentWorking
		synctest.Wait()
		s.stays(time.Minute)
		view <- backend.AgentBlocked
		s.equal(s.ends(turn, screen.Blocked).Evidence, agent.ByMultiplexer)
		view <- backend.AgentIdle
		s.becomes(screen.Ready)
		s.equal(s.ends(turn, screen.Ready).Evidence, agent.ByMultiplexer)
	})
}
