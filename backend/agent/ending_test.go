package agent_test

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

// A slideShow is a program that draws what the test tells it to.
type slideShow struct {
	*stage
	output chan string
}

// withSlides follows a slide show as if it were the agent of the profile, in mid-turn.
func withSlides(t *testing.T, profile *agent.Profile, test func(slideShow)) {
	synctest.Test(t, func(t *testing.T) {
		output := make(chan string)
		program := func(ctx context.Context, p *bt.Process) backend.Exit {
			for {
				select {
				case text := <-output:
					_, _ = io.WriteString(p, text)
				case <-ctx.Done():
					return 0
				}
			}
		}
		s := newStage(t, "", bt.NewMemory(bt.MemoryOptions{Programs: map[string]bt.Program{"slides": program}}), time.Hour)
		s.opts.Profile, s.opts.UnderWay, s.size = profile, true, screen.Size{Cols: 120, Rows: 40}
		s.open(backend.Spec{Argv: []string{"slides"}})
		test(slideShow{s, output})
	})
}

func (s slideShow) draw(text string) {
	s.output <- "\x1b[2J\x1b[H" + strings.ReplaceAll(text, "\n", "\r\n")
	time.Sleep(time.Microsecond) // simulated time passes only once the conversation has seen it
}

func (s slideShow) show(capture string) { s.draw(loadSnapshot(s, capture, "").Text()) }

// report writes OSC 7501.
func (s slideShow) report(state, message string) {
	s.output <- "\x1b]7501;state=" + state + ":msg=" + base64.StdEncoding.EncodeToString([]byte(message)) + "\x1b\\"
	time.Sleep(time.Microsecond) // simulated time passes only once the conversation has seen it
}

// works checks that the agent is working now, and stays so for d.
func (s *stage) works(d time.Duration) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, d)
	defer cancel()
	for now, err := s.conv.Status(), error(nil); err == nil; now, err = s.conv.Changed(ctx, now.Seq) {
		if now.State != screen.Working {
			s.Fatalf("the agent is %+v, want it working; the screen:\n%s", now, s.screen())
		}
	}
}

func TestASubagentOnScreenIsWork(t *testing.T) {
	withSlides(t, agent.Claude(), func(s slideShow) {
		s.show("claude/subagent-running.txt")
		s.works(40 * time.Minute)
		s.equal(s.conv.Status().Kind, screen.KindSubagent)
		s.show("claude/subagent-done.txt")
		s.equal(s.becomes(screen.Ready).Kind, screen.Kind(""))
	})
}

func TestAHookThatTellsOfSubagentsKeepsTheAgentWorkingUntilTheTurnThatTheyStart(t *testing.T) {
	each(t, []way{"hooks"}, func(s *stage) {
		s.start(bt.Agent{})
		s.ends(s.send("hello"), screen.Ready)
		hook := func(state string) {
			s.ok(exec.CommandContext(s.ctx, s.opts.Reports.Env(false)["PANEKIT_STATUS"], "hook", state, "{}").Run())
		}
		hook("waiting")
		s.becomes(screen.Working)
		s.works(3 * time.Second)
		s.resume()
		s.equal(s.becomes(screen.Working).Kind, screen.KindSubagent)
		hook("working")
		hook("idle")
		s.becomes(screen.Ready)
	})
}

func TestTheGapBeforeAQueuedMessagesTurnIsWork(t *testing.T) {
	withSlides(t, agent.Codex(), func(s slideShow) {
		s.show("codex/queued.txt")
		s.works(time.Minute)
		s.show("codex/done.txt")
		s.works(2 * time.Second)
		s.becomes(screen.Ready)
	})
}

func TestShellJobsAreCountedAndDoNotHoldATurn(t *testing.T) {
	withSlides(t, agent.Claude(), func(s slideShow) {
		s.report("idle", "")
		s.report("working", "")
		s.show("claude/working.txt")
		began := time.Now()
		s.report("working", "2 shells still running")
		s.show("claude/jobs.txt")
		end := s.becomes(screen.Ready)
		s.equal([]any{end.Jobs, end.Evidence}, []any{2, agent.ByStream})
		s.took(began, 0, time.Second)
	})
}

func TestAReliableReportOfWorkOutlastsAScreenWithNoMarkOfIt(t *testing.T) {
	withSlides(t, agent.Claude(), func(s slideShow) {
		s.report("idle", "")
		s.report("working", "")
		for range 3 {
			s.show("claude/done.txt")
			s.works(50 * time.Second)
			s.show("claude/jobs.txt")
			s.works(50 * time.Second)
		}
		s.equal(s.becomes(screen.Ready).Evidence, agent.ByScreen)
	})
}

func TestAReportOfTheTurnsEndWaitsForTheScreenThatSaysHowItEnded(t *testing.T) {
	for name, test := range map[string]struct {
		profile            *agent.Profile
		working, word, end string
		want               screen.Kind
	}{
		"a person's interrupt": {agent.Claude(), "claude/working.txt", "idle", "claude/denied.txt", screen.KindInterrupted},
		"a refused prompt":     {agent.Codex(), "codex/working.txt", "done", "codex/prompt-refused.txt", screen.KindRefused},
	} {
		t.Run(name, func(t *testing.T) {
			withSlides(t, test.profile, func(s slideShow) {
				s.report("working", "")
				s.show(test.working)
				s.report(test.word, "")
				s.works(40 * time.Millisecond)
				s.show(test.end)
				s.equal(s.leavesWork().Kind, test.want)
			})
		})
	}
}

// leavesWork returns the first status that is not Working.
func (s *stage) leavesWork() agent.Status {
	s.Helper()
	now := s.conv.Status()
	for now.State == screen.Working {
		var err error
		now, err = s.conv.Changed(s.ctx, now.Seq)
		s.ok(err)
	}
	return now
}

func TestAPromptThatComesBackToTheBoxDidNotEndWell(t *testing.T) {
	const prompt = "Review the last commit."
	rule := "\n" + strings.Repeat("─", 40) + "\n"
	frame := func(history, box, footer string) string { return history + "\n" + rule + "❯ " + box + rule + footer }
	for history, want := range map[string]screen.Kind{
		"∷ UserPromptSubmit operation blocked by hook:\n  Not today.\n\n  Original prompt: " + prompt: screen.KindRefused,
		"  " + prompt + "\n  </pasted_content id=\"1847\">":                                           screen.KindRefused,
		"Welcome": screen.KindInterrupted,
	} {
		withSlides(t, agent.Claude(), func(s slideShow) {
			s.draw(frame("Welcome", "", "  ? for shortcuts"))
			turn, err := s.conv.Deliver(s.ctx, agent.Message{Text: prompt, Record: func(stage agent.Stage) error {
				if stage == agent.Pasted {
					s.draw(frame("Welcome", prompt, ""))
				} else {
					time.AfterFunc(time.Millisecond, func() { s.draw(frame("❯ "+prompt, "", "  esc to interrupt")) })
				}
				return nil
			}})
			s.ok(err)
			s.report("working", "")
			s.draw(frame(history, prompt, ""))
			began := time.Now()
			end, err := turn.Wait(s.ctx)
			s.ok(err)
			s.equal([]any{end.Kind, end.State == screen.Failed}, []any{want, want == screen.KindRefused})
			s.took(began, 0, 3*time.Second)
		})
	}
}

func TestSpinnersAndTimersAreNoProgress(t *testing.T) {
	withSlides(t, agent.Claude(), func(s slideShow) {
		text := loadSnapshot(t, "claude/subagent-running.txt", "").Text()
		began := time.Now()
		s.draw(text)
		time.Sleep(time.Minute)
		s.draw(strings.NewReplacer("✻", "*", "0s ·", "1m 2s ·").Replace(text))
		s.equal(s.conv.LastProgress(), began)
		now := time.Now()
		s.draw(strings.Replace(text, "20 tokens", "90 tokens", 1))
		s.equal(s.conv.LastProgress(), now)
	})
}

func TestACounterFromStartUpIsProgressUnlessItTickedThen(t *testing.T) {
	withSlides(t, agent.Generic(), func(s slideShow) {
		s.opts.UnderWay = false
		s.resume()
		s.draw("files done: 0\nmemory: 10")
		s.draw("files done: 0\nmemory: 11")
		s.becomes(screen.Ready)
		before := s.conv.LastProgress()
		s.draw("files done: 0\nmemory: 12")
		s.equal(s.conv.LastProgress(), before)
		now := time.Now()
		s.draw("files done: 1\nmemory: 12")
		s.equal(s.conv.LastProgress(), now)
	})
}

func TestAConversationThatJoinsInMidTurnIsPastStartUp(t *testing.T) {
	t.Run("movement is work", func(t *testing.T) {
		withSlides(t, agent.Generic(), func(s slideShow) {
			for _, count := range []string{"1", "2", "3", "4", "5"} {
				s.draw("thinking " + count)
				s.works(time.Second)
			}
			s.equal(s.becomes(screen.Ready).Evidence, agent.ByStillness)
		})
	})
	t.Run("a ready screen needs no warm-up", func(t *testing.T) {
		withSlides(t, agent.Gemini(), func(s slideShow) {
			began := time.Now()
			s.show("gemini/jobs.txt")
			s.becomes(screen.Ready)
			s.took(began, 0, 100*time.Millisecond)
		})
	})
}

// A reboundPane turns keys into others, as a user's key bindings do. A key that maps to none is dropped.
type reboundPane struct {
	backend.Pane
	rebind func(backend.Key) backend.Key
}

func (p reboundPane) Keys(ctx context.Context, keys ...backend.Key) error {
	if key := p.rebind(keys[0]); key != "" {
		return p.Pane.Keys(ctx, key)
	}
	return nil
}

func TestInterruptPressesItsKeysAgainAndFailsIfTheTurnRunsOn(t *testing.T) {
	for name, ignored := range map[string]int{"a vim mode": 1, "another key": 100} {
		t.Run(name, func(t *testing.T) {
			each(t, []way{"screen", "osc"}, func(s *stage) {
				s.start(turns(steps(bt.Step{Work: time.Minute}, bt.Step{Say: "Done."})))
				escapes := 0
				s.pane = reboundPane{s.pane, func(key backend.Key) backend.Key {
					if key == backend.Escape {
						if escapes++; escapes <= ignored {
							return ""
						}
					}
					return key
				}}
				s.resume()
				turn := s.send("hello")
				if err := s.conv.Interrupt(s.ctx); ignored == 1 {
					s.ok(err)
					s.logged(bt.TurnEnded, "interrupted")
				} else {
					s.is(err, errors.ErrUnsupported)
					s.equal(s.ends(turn, screen.Ready).Kind, screen.Kind(""))
				}
			})
		})
	}
}

func TestAnEnterThatOnlyAddsLinesIsNotSentWithinSeconds(t *testing.T) {
	each(t, []way{"screen", "osc"}, func(s *stage) {
		s.start(bt.Agent{EnterDelay: time.Hour, EarlyEnterAddsLine: true})
		began := time.Now()
		turn, err := s.conv.Send(s.ctx, "hello")
		s.fails(turn, err)(backend.ErrNotSent, errors.ErrUnsupported)
		s.equal(strings.Contains(err.Error(), "key bindings"), true)
		s.took(began, 2*time.Second, 6*time.Second)
		s.logged(bt.Prompted)
	})
}
