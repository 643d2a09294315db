package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func TestInstantTurnsEachArriveOnce(t *testing.T) {
	each(t, everyWay, func(s *stage) {
		s.start(bt.Agent{})
		var want []string
		for _, text := range []string{"one", "two\nlines", "1. first do this\n2. then do that", "sure? (y/n) ", "y", "one"} {
			s.ends(s.send(text), screen.Ready)
			want = append(want, text)
			s.logged(bt.Prompted, want...)
			s.equal(len(s.entries().Of(bt.TurnEnded)), len(want))
		}
		s.logged(bt.Dropped)
	})
}

func TestAScreenFullOfOneExchangeTakesAnother(t *testing.T) {
	each(t, append([]way{"plain-osc"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{})
		for range 12 {
			s.ends(s.send("go on"), screen.Ready)
		}
		s.equal(len(s.entries().Of(bt.Prompted)), 12)
	})
}

func TestOnlyAnIgnoredEnterIsRepeated(t *testing.T) {
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{CollapsePaste: true, EnterDelay: 800 * time.Millisecond})
		text := strings.Repeat("a line\n", 24) + "the end"
		s.ends(s.send(text), screen.Ready)
		s.logged(bt.Prompted, text)
		s.logged(bt.Dropped, "\r")
	})
}

func TestAnEnterThatAddsALineIsRepeatedSoon(t *testing.T) {
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{EnterDelay: 200 * time.Millisecond, EarlyEnterAddsLine: true})
		s.becomes(screen.Ready)
		began := time.Now()
		turn := s.send("hello")
		s.took(began, 200*time.Millisecond, time.Second)
		s.ends(turn, screen.Ready)
		s.equal(strings.Fields(strings.Join(s.entries().Texts(bt.Prompted), " ")), []string{"hello"})
	})
}

func TestADroppedPasteIsNotSentAndMayBeRetried(t *testing.T) {
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{DeafFor: 2 * time.Second})
		s.fails(s.conv.Send(s.ctx, "hello"))(backend.ErrNotSent, agent.ErrNoEcho)
		s.ends(s.send("hello"), screen.Ready)
		s.logged(bt.Prompted, "hello")
	})
}

func TestTextIsNeverACommandOrACompletion(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{Shortcuts: true, Completion: true})
		for i, test := range [][2]string{
			{"!echo hello", "Request:\n!echo hello"},
			{"/nosuch thing", "Request:\n/nosuch thing"},
			{" exit ", "Request:\n exit "},
			{"read @README", "read @README\n"},
			{"write to /tmp/out\n", "write to /tmp/out\n"},
			{`ends in \`, "ends in \\\n"},
			{"Enter", "Enter"}, {"C-c", "C-c"}, {"-n", "-n"}, {"A != B", "A != B"},
			{"saved\r\non Windows\r\n", "saved\non Windows"},
		} {
			s.ends(s.send(test[0]), screen.Ready)
			s.equal(s.entries().Texts(bt.Prompted)[i:], []string{test[1]})
		}
		s.logged(bt.Commanded)
	})
}

func TestALongPromptArrivesWholeAsOneTurn(t *testing.T) {
	text := strings.Repeat("'q' \"d\" $(x)\t日本語 👩‍💻 é\n", 3000) + "the end"
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{CollapsePaste: s.way.is("osc")})
		s.ends(s.send(text), screen.Ready)
		s.logged(bt.Prompted, text)
	})
}

func TestBadTextIsRefusedAtOnce(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{})
		for _, text := range []string{"", " \n", "a\x1b[201~\rb", "\xff"} {
			s.fails(s.conv.Send(s.ctx, text))(backend.ErrNotSent, backend.ErrInvalid)
		}
		s.fails(s.conv.Deliver(s.ctx, agent.Message{Text: "a", Postscript: "\x03"}))(backend.ErrNotSent, backend.ErrInvalid)
		s.fails(s.conv.Deliver(s.ctx, agent.Message{Text: "a", From: "posted"}))(backend.ErrInvalid)
		s.logged(bt.Prompted)
	})
}

func TestWithoutBracketedPasteAMessageIsOneLine(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{NoBracketedPaste: true})
		s.fails(s.conv.Send(s.ctx, "two\nlines"))(backend.ErrNotSent, errors.ErrUnsupported)
		turn, err := s.conv.Deliver(s.ctx, agent.Message{Text: "one\n", Postscript: "more\n"})
		s.ok(err)
		s.ends(turn, screen.Ready)
		s.logged(bt.Prompted, "one more")
	})
}

func TestConcurrentSendsQueueInOrder(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{Default: steps(bt.Step{Work: 3 * time.Second}, bt.Step{Say: "Done."})})
		var want []string
		var senders sync.WaitGroup
		for i := range 8 {
			text := fmt.Sprint("message ", i)
			want = append(want, text)
			senders.Go(func() {
				turn, err := s.conv.Send(s.ctx, text)
				if err == nil {
					_, err = turn.Wait(s.ctx)
				}
				s.is(err, nil)
			})
			synctest.Wait()
		}
		senders.Wait()
		s.logged(bt.Prompted, want...)
		for i, entry := range s.entries().Of(bt.Prompted) {
			s.equal(entry.Turn, i)
			s.equal(i == 0 || !entry.Time.Before(s.entries().Of(bt.TurnEnded)[i-1].Time), true)
		}
	})
}

func TestACancelledSendIsNotSent(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(turns(steps(bt.Step{Work: time.Minute}, bt.Step{Say: "Done."})))
		first := s.send("first")
		ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
		defer cancel()
		s.fails(s.conv.Send(ctx, "second"))(backend.ErrNotSent, context.DeadlineExceeded)
		s.ends(first, screen.Ready)
		s.logged(bt.Prompted, "first")
	})
}

func TestAnEnterWithNoEffectIsUncertain(t *testing.T) {
	each(t, append([]way{"plain-screen"}, inBubble...), func(s *stage) {
		s.start(bt.Agent{EnterDelay: time.Hour})
		s.fails(s.conv.Send(s.ctx, "hello"))(agent.ErrUncertain)
		s.equal(strings.Count(s.screen(), "hello"), 1)
	})
}

func TestAFailedCallEndsASendTruthfully(t *testing.T) {
	for name, test := range map[string]struct {
		fault bt.Fault
		want  error
	}{
		"paste refused":       {bt.Fault{Calls: bt.CallPaste, Times: 1}, backend.ErrNotSent},
		"paste's reply lost":  {bt.Fault{Calls: bt.CallPaste, Times: 1, After: true}, backend.ErrNotSent},
		"Enter refused":       {bt.Fault{Calls: bt.CallKeys, Times: 1}, backend.ErrNotSent},
		"Enter's reply lost":  {bt.Fault{Calls: bt.CallKeys, Times: 1, After: true}, nil},
		"reads fail":          {bt.Fault{Calls: bt.CallRead, Times: 5}, nil},
		"a read hangs":        {bt.Fault{Calls: bt.CallRead, Times: 1, Hang: 5 * time.Second}, nil},
		"later reads fail":    {bt.Fault{Calls: bt.CallRead, Skip: 2, Times: 3}, nil},
		"the last reads fail": {bt.Fault{Calls: bt.CallRead, Skip: 4, Times: 3}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, inBubble, func(s *stage) {
				s.start(bt.Agent{})
				s.becomes(screen.Ready)
				s.memory.Inject(test.fault)
				if test.want != nil {
					s.fails(s.conv.Send(s.ctx, "hello"))(test.want)
					s.logged(bt.Prompted)
				}
				s.ends(s.send("hello"), screen.Ready)
				s.logged(bt.Prompted, "hello")
			})
		})
	}
}

func TestWorkThatStartsBetweenPasteAndEnterIsWaitedOut(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{OnPaste: steps(bt.Step{Wake: &bt.Wake{Steps: steps(bt.Step{Work: time.Minute})}})})
		turn, err := s.conv.Deliver(s.ctx, agent.Message{Text: "hello", Record: func(agent.Stage) error {
			time.Sleep(time.Millisecond)
			return nil
		}})
		s.ok(err)
		s.ends(turn, screen.Ready)
		s.logged(bt.Prompted, "hello")
		s.logged(bt.TurnEnded, "done", "done")
	})
}

func TestACommandRunsAsOne(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{Shortcuts: true, Completion: true})
		for _, bad := range []string{"compact", "!ls", "/a\n/b"} {
			s.fails(s.conv.Command(s.ctx, bad))(backend.ErrNotSent, backend.ErrInvalid)
		}
		turn, err := s.conv.Command(s.ctx, "/compact")
		s.ok(err)
		s.ends(turn, screen.Ready)
		s.logged(bt.Commanded, "/compact")
		s.logged(bt.Prompted)
	})
}

func TestAPersonsDraftIsLeftAlone(t *testing.T) {
	each(t, boxed, func(s *stage) {
		s.start(bt.Agent{Start: steps(bt.Step{Draft: "the"})})
		s.fails(s.conv.Send(s.ctx, "read the file"))(backend.ErrNotSent, agent.ErrBlocked)
		s.equal(s.becomes(screen.Blocked).Question.Kind, agent.KindDraft)
		s.ok(s.conv.Interrupt(s.ctx))
		s.equal(strings.Contains(s.screen(), "❯ the\n"), true)

		s.ok(s.pane.Keys(s.ctx, "C-u"))
		s.becomes(screen.Ready)
		s.ends(s.send("read the file"), screen.Ready)
		s.logged(bt.Prompted, "read the file")
	})
}

func TestTypingAfterOurPasteIsNotSubmitted(t *testing.T) {
	for name, text := range map[string]string{"short": "hello", "scrolled": strings.Repeat("a long line\n", 100) + "and the end"} {
		t.Run(name, func(t *testing.T) {
			each(t, inBubble, func(s *stage) {
				s.start(bt.Agent{OnPaste: steps(bt.Step{Draft: " and mine"})})
				s.fails(s.conv.Send(s.ctx, text))(backend.ErrNotSent)
				s.logged(bt.Prompted)
			})
		})
	}
}

func TestADimSuggestionIsNoDraft(t *testing.T) {
	each(t, inBubble, func(s *stage) {
		s.start(bt.Agent{Suggestion: "run the tests"})
		s.ends(s.send("run the tests"), screen.Ready)
		s.logged(bt.Prompted, "run the tests")
	})
}

func TestNothingIsTypedAfterClose(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{})
		s.becomes(screen.Ready)
		s.ok(s.conv.Close())
		s.fails(s.conv.Send(s.ctx, "hello"))(backend.ErrNotSent, backend.ErrDetached)
		synctest.Wait()
		s.equal(strings.Contains(s.screen(), "hello"), false)
	})
}

// A laggingPane shows each screen late, as a multiplexer that repaints does, while the agent's reports come at once.
type laggingPane struct {
	backend.Pane
	frozen atomic.Pointer[screen.Snapshot]
	thaw   chan struct{}
}

func (p *laggingPane) Keys(ctx context.Context, keys ...backend.Key) error {
	select {
	case <-p.thaw:
	default:
		snap, _ := p.Pane.Snapshot(ctx)
		p.frozen.Store(snap)
	}
	return p.Pane.Keys(ctx, keys...)
}

func (p *laggingPane) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	if snap := p.frozen.Load(); snap != nil {
		return snap, nil
	}
	return p.Pane.Snapshot(ctx)
}

func (p *laggingPane) Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error) {
	if _, err := p.Pane.Changed(ctx, seq); err == nil && p.frozen.Load() != nil {
		select {
		case <-p.thaw:
		case <-ctx.Done():
		}
	}
	return p.Pane.Changed(ctx, seq)
}

func TestAReportThatOutrunsTheScreenEndsTheTurnForGood(t *testing.T) {
	each(t, []way{"bridge", "generic-bridge", "plain-bridge", "plain-hooks"}, func(s *stage) {
		s.start(bt.Agent{})
		pane := &laggingPane{Pane: s.pane, thaw: make(chan struct{})}
		s.pane = pane
		s.resume()
		s.ends(s.send("one"), screen.Ready)
		defer time.AfterFunc(time.Second, func() {
			pane.frozen.Store(nil)
			close(pane.thaw)
		}).Stop()
		if s.way.is("plain") {
			s.stays(1500 * time.Millisecond)
		}
		s.ends(s.send("two"), screen.Ready)
		s.logged(bt.Prompted, "one", "two")
	})
}

// A modelessPane does not know whether the program wants its pastes in brackets, as after a reattach.
type modelessPane struct{ backend.Pane }

func forgetMode(snap *screen.Snapshot, err error) (*screen.Snapshot, error) {
	if err == nil {
		snap = new(*snap)
		snap.Paste = screen.ModeUnknown
	}
	return snap, err
}

func (p modelessPane) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	return forgetMode(p.Pane.Snapshot(ctx))
}

func (p modelessPane) Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error) {
	return forgetMode(p.Pane.Changed(ctx, seq))
}

func TestWithThePasteModeUnknownWeAddNoLineBreakAndVouchForNone(t *testing.T) {
	each(t, []way{"plain-osc"}, func(s *stage) {
		s.start(bt.Agent{NoBracketedPaste: true, Turns: [][]bt.Step{nil, {approval()}}})
		s.pane = modelessPane{s.pane}
		s.resume()
		turn, err := s.conv.Deliver(s.ctx, agent.Message{Text: "one", Postscript: "write to /tmp/out"})
		s.ok(err)
		s.ends(turn, screen.Ready)
		s.logged(bt.Prompted, "one write to /tmp/out ")
		s.fails(s.conv.Send(s.ctx, "two\nlines"))(agent.ErrUncertain)
	})
}
