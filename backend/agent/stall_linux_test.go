package agent_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

// slowEditor echoes five letters, shows nothing of the Enter after them, runs $1, and answers the next key.
const slowEditor = `stty raw -echo; printf '> '; head -c 5; head -c 1 >/dev/null
	eval "$1"
	head -c 1 >/dev/null; printf '\r\ntaken\r\n> '; cat`

type keyCounter struct {
	backend.Pane
	pressed atomic.Int32
}

func (p *keyCounter) Keys(ctx context.Context, keys ...backend.Key) error {
	p.pressed.Add(int32(len(keys)))
	return p.Pane.Keys(ctx, keys...)
}

func sendToSlowEditor(t *testing.T, stall string, accept time.Duration) (*stage, *keyCounter, error) {
	s := withTiming(t, agent.Timing{Doubt: 400 * time.Millisecond, React: time.Second, Accept: accept}, "sh", "-c", slowEditor, "sh", stall)
	for snap, _ := s.pane.Snapshot(s.ctx); snap.Lines[0] == ""; {
		var err error
		snap, err = s.pane.Changed(s.ctx, snap.Seq)
		s.ok(err)
	}
	counter := &keyCounter{Pane: s.pane}
	s.pane = counter
	s.resume()
	for {
		// On a loaded machine the echo can take longer than React.
		if _, err := s.conv.Send(s.ctx, "hello"); !errors.Is(err, agent.ErrNoEcho) {
			return s, counter, err
		}
	}
}

func TestAStalledProcessGetsNoSecondEnter(t *testing.T) {
	t.Parallel()
	for name, stall := range map[string]string{
		"it computes":        "while :; do :; done",
		"its child computes": "(while :; do :; done)",
		"its child stopped":  `sh -c 'kill -STOP $$'`,
	} {
		t.Run(name, func(t *testing.T) {
			s, keys, err := sendToSlowEditor(t, stall, 2*time.Second)
			s.is(err, agent.ErrUncertain)
			s.equal(keys.pressed.Load(), int32(1))

			s.resume()
			s.fails(s.conv.Deliver(s.ctx, agent.Message{Text: "hello", From: agent.Entered}))(agent.ErrUncertain)
			s.equal(keys.pressed.Load(), int32(1))
		})
	}
}

func TestAProcessThatAwaitsInputGetsASecondEnter(t *testing.T) {
	s, keys, err := sendToSlowEditor(t, ":", realPatience)
	s.ok(err)
	s.equal(keys.pressed.Load(), int32(2))
}
