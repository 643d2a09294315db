package agent_test

import (
	"errors"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func TestStagesAreRecordedBeforeTheirSteps(t *testing.T) {
	each(t, onScreen, func(s *stage) {
		s.start(bt.Agent{})
		var stages []agent.Stage
		full := errors.New("disk full")
		record := func(failAt agent.Stage) agent.Message {
			return agent.Message{Text: "hello", Record: func(stage agent.Stage) error {
				s.logged(bt.Prompted)
				if stages = append(stages, stage); stage == failAt {
					return full
				}
				return nil
			}}
		}
		s.fails(s.conv.Deliver(s.ctx, record(agent.Pasted)))(backend.ErrNotSent, full)
		s.fails(s.conv.Deliver(s.ctx, record(agent.Entered)))(backend.ErrNotSent, full)
		turn, err := s.conv.Deliver(s.ctx, record(agent.Unsent))
		s.ok(err)
		s.ends(turn, screen.Ready)
		s.equal(stages, []agent.Stage{agent.Pasted, agent.Pasted, agent.Entered, agent.Entered})
		s.logged(bt.Prompted, "hello")
	})
}

// Each case leaves the pane as a crash would, after an earlier turn with the same text.
func TestADeliveryIsTakenUpFromEachStage(t *testing.T) {
	const text = "review the change\nand report"
	for name, test := range map[string]struct {
		from          agent.Stage
		paste, enter  bool
		after         time.Duration
		wantsNewPaste bool
	}{
		"before the paste": {from: agent.Pasted, wantsNewPaste: true},
		"after the paste":  {from: agent.Pasted, paste: true},
		"before the Enter": {from: agent.Entered, paste: true},
		"during the turn":  {from: agent.Entered, paste: true, enter: true},
		"after the turn":   {from: agent.Entered, paste: true, enter: true, after: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, append([]way{"plain-osc"}, inBubble...), func(s *stage) {
				s.start(bt.Agent{CollapsePaste: s.way == "osc", Default: steps(bt.Step{Work: 10 * time.Second}, bt.Step{Say: "Done."})})
				s.ends(s.send(text), screen.Ready)
				s.ok(s.conv.Close())
				if test.paste {
					s.ok(s.pane.Paste(s.ctx, text))
				}
				if test.enter {
					s.ok(s.pane.Keys(s.ctx, backend.Enter))
				}
				time.Sleep(test.after + time.Millisecond)

				s.resume()
				m := agent.Message{Text: text, From: test.from}
				if test.wantsNewPaste {
					s.fails(s.conv.Deliver(s.ctx, m))(backend.ErrNotSent, agent.ErrNoEcho)
					m.From = agent.Unsent
				}
				turn, err := s.conv.Deliver(s.ctx, m)
				s.ok(err)
				s.ends(turn, screen.Ready)
				s.logged(bt.Prompted, text, text)
				s.logged(bt.TurnEnded, "done", "done")
				s.logged(bt.Dropped)
			})
		})
	}
}

func TestADeliveryLeftAtItsEnterIsNeverCalledUnsent(t *testing.T) {
	m := agent.Message{Text: "hello", From: agent.Entered}
	t.Run("our Enter is refused", func(t *testing.T) {
		each(t, onScreen, func(s *stage) {
			s.start(bt.Agent{Start: steps(bt.Step{Draft: "hello"})})
			s.memory.Inject(bt.Fault{Calls: bt.CallKeys})
			s.fails(s.conv.Deliver(s.ctx, m))(agent.ErrUncertain)
		})
	})
	t.Run("a person has added to it", func(t *testing.T) {
		each(t, inBubble, func(s *stage) {
			s.start(bt.Agent{Start: steps(bt.Step{Draft: "hello and more"})})
			s.fails(s.conv.Deliver(s.ctx, m))(agent.ErrUncertain)
			s.logged(bt.Prompted)
		})
	})
	t.Run("nothing tells", func(t *testing.T) {
		each(t, []way{"plain-screen"}, func(s *stage) {
			s.start(bt.Agent{})
			s.fails(s.conv.Deliver(s.ctx, m))(agent.ErrUncertain)
		})
	})
}
