package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

// Interrupt stops the running turn with the profile's keys. With none running it
// does nothing, since those keys mean something else to an idle agent.
func (c *Conversation) Interrupt(ctx context.Context) error {
	if len(c.profile.Interrupt) == 0 {
		return fmt.Errorf("interrupt: %w: the profile names no keys for it", errors.ErrUnsupported)
	}
	if err := c.keyboard.Take(ctx); err != nil {
		return err
	}
	defer c.keyboard.Give()
	for _, key := range c.profile.Interrupt {
		if err := c.refresh(ctx); err != nil {
			return fmt.Errorf("interrupt: %w", err)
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
			return fmt.Errorf("interrupt: %w", err)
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
		return s.Evidence == ByStillness && t.sent != nil
	}
}
