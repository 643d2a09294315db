package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

func (c *Conversation) followScreen(ctx context.Context) {
	pace := pacer{every: c.timing.Frame}
	snap, err := c.pane.Snapshot(ctx)
	for seq := uint64(0); ctx.Err() == nil; snap, err = c.pane.Changed(ctx, seq) {
		var working bool
		switch {
		case err == nil:
			seq = snap.Seq
			c.update(func(t *tracker) {
				t.seeScreen(snap)
				working = t.status.State == screen.Working
			})
			if working {
				pause(ctx, pace.next(time.Now()))
			}
		case errors.Is(err, backend.ErrExited):
			c.followExit(ctx)
			return
		case errors.Is(err, backend.ErrLost), errors.Is(err, backend.ErrDetached), errors.Is(err, backend.ErrGone):
			c.fail(err)
			return
		default:
			c.update(func(t *tracker) { t.unread = true })
			pause(ctx, c.timing.Settle)
			seq = 0
		}
	}
}

func (c *Conversation) followExit(ctx context.Context) {
	exit, err := c.pane.Wait(ctx)
	if err == nil {
		c.update(func(t *tracker) { t.exit = &exit })
		err = fmt.Errorf("%w with %v", backend.ErrExited, exit)
	}
	c.fail(err)
}

func (c *Conversation) followReports(ctx context.Context) {
	for seq := uint64(0); ; {
		r, err := c.reports.Changed(ctx, seq)
		if err != nil {
			return
		}
		seq = r.Seq
		_ = c.refresh(ctx) // followScreen deals with a failed read
	}
}

func (c *Conversation) followMultiplexer(ctx context.Context, watcher backend.AgentWatcher) {
	var seen backend.AgentStatus
	for err := error(nil); err == nil; {
		if seen, err = watcher.AgentStatus(ctx, seen); err != nil {
			seen = backend.AgentUnknown
		}
		c.update(func(t *tracker) { t.seeMultiplexer(seen) })
	}
}

// A pacer lets a burst of screens through at once, and a flood at a steady rate.
type pacer struct {
	every time.Duration
	due   time.Time
}

// next returns how long to wait before reading another screen.
func (p *pacer) next(now time.Time) time.Duration {
	const burst = 8
	p.due = later(p.due, now).Add(p.every)
	return p.due.Sub(now) - burst*p.every
}

func pause(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
