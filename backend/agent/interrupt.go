package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// interruptRounds is how often the keys are tried. In a vim mode the first Escape only leaves
// insert mode. Subagents take a round of their own, and so does the turn that their end starts.
const interruptRounds = 3

// Interrupt stops the running turn with the profile's keys, and any subagents that it left.
// With none running it does nothing, since those keys mean something else to an idle agent.
// It fails if the agent is seen to work on.
func (c *Conversation) Interrupt(ctx context.Context) (err error) {
	if len(c.profile.Interrupt) == 0 {
		return fmt.Errorf("interrupt: %w: the profile names no keys for it", errors.ErrUnsupported)
	}
	for range interruptRounds {
		var stopped bool
		if stopped, err = c.interruptOnce(ctx); stopped {
			return nil
		}
		if err != nil {
			break
		}
	}
	c.update(func(t *tracker) { t.interrupted = false })
	if err == nil {
		err = fmt.Errorf("%w: the agent works on after the keys %q; see whether its key bindings have changed them", errors.ErrUnsupported, c.profile.Interrupt)
	}
	return fmt.Errorf("interrupt: %w", err)
}

// interruptOnce presses the keys for what is running, and waits for that to stop.
func (c *Conversation) interruptOnce(ctx context.Context) (stopped bool, _ error) {
	keys, subagents := c.profile.Interrupt, c.Status().Kind == screen.KindSubagent
	if subagents && len(c.profile.InterruptSubagents) > 0 {
		keys = c.profile.InterruptSubagents
	}
	if err := c.pressWhileRunning(ctx, keys); err != nil {
		return false, err
	}
	err := c.await(ctx, c.timing.React, func(t *tracker) bool {
		s := t.status
		if stopped = s.State != screen.Working || !t.seenWorking() && s.Kind != screen.KindSubagent; stopped {
			return true
		}
		// The other kind of work takes other keys.
		return subagents != (s.Kind == screen.KindSubagent)
	})
	switch {
	case stopped, err == nil:
		return stopped, nil
	case !errors.Is(err, errBound):
		return false, err
	}
	// A stalled agent may yet act on the keys, and would take more of them for something else.
	if c.stalled(ctx) {
		err = c.await(ctx, c.timing.React, func(t *tracker) bool { return t.status.State != screen.Working })
		return err == nil, context.Cause(ctx)
	}
	return false, nil
}

// pressWhileRunning presses each key only if there is still a turn to interrupt.
func (c *Conversation) pressWhileRunning(ctx context.Context, keys []backend.Key) error {
	if err := c.keyboard.Lock(ctx); err != nil {
		return err
	}
	defer c.keyboard.Unlock()
	for _, key := range keys {
		if err := c.refresh(ctx); err != nil {
			return err
		}
		var running bool
		var seq uint64
		c.update(func(t *tracker) {
			running = t.running()
			t.interrupted, seq = t.interrupted || running, t.snap.Seq
		})
		if !running {
			return nil
		}
		if err := c.pressAlone(ctx, key, seq); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// pressAlone presses key on the screen numbered seq, and lets it take effect:
// an Escape that another key follows at once is read as Alt.
func (c *Conversation) pressAlone(ctx context.Context, key backend.Key, seq uint64) error {
	if err := c.pane.Keys(ctx, key); err != nil {
		return err
	}
	pressed := time.Now()
	_ = c.await(ctx, c.timing.Doubt/4, func(t *tracker) bool {
		return t.snap.Seq > seq && t.stood(pressed, t.timing.Settle)
	})
	return nil
}

// running says that there may be a turn to interrupt.
func (t *tracker) running() bool {
	switch s := t.status; {
	case t.turn != nil, s.State == screen.Working:
		return true
	case s.State == screen.Blocked:
		return t.begun && s.Question.Kind != KindDraft
	default:
		// Stillness may be silent work.
		return s.Evidence == ByStillness && t.prompted
	}
}
