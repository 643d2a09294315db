package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

// followScreen feeds the tracker until the program exits or the pane is out of reach for good.
func (c *Conversation) followScreen(ctx context.Context) {
	for retry := c.backoff(); ctx.Err() == nil; retry(ctx) {
		snap, err := c.pane.Snapshot(ctx)
		if err == nil {
			retry = c.backoff()
			err = c.followChanges(ctx, snap)
		}
		if errors.Is(err, backend.ErrExited) {
			var exit backend.Exit
			if exit, err = c.pane.Wait(ctx); err == nil {
				c.update(func(t *tracker) { t.exit = &exit })
				err = fmt.Errorf("%w with %v", backend.ErrExited, exit)
			}
		}
		if ctx.Err() == nil {
			c.update(func(t *tracker) { t.unread = true })
		}
		if final(err) {
			c.fail(err)
			return
		}
	}
}

func (c *Conversation) followChanges(ctx context.Context, snap *screen.Snapshot) (err error) {
	pace := pacer{every: c.timing.Frame}
	for ; err == nil; snap, err = c.pane.Changed(ctx, snap.Seq) {
		var working bool
		c.update(func(t *tracker) {
			t.seeScreen(snap)
			working = t.status.State == screen.Working
		})
		if working {
			await.Pause(ctx, pace.next(time.Now()))
		} else {
			pace.due = time.Time{}
		}
	}
	return err
}

// final says that trying a failed call on a pane again cannot help.
func final(err error) bool {
	return errors.Is(err, backend.ErrExited) || errors.Is(err, backend.ErrLost) ||
		errors.Is(err, backend.ErrDetached) || errors.Is(err, backend.ErrGone)
}

// backoff returns a wait for between failed reads, which grows with each use.
func (c *Conversation) backoff() func(context.Context) {
	d := c.timing.Frame
	return func(ctx context.Context) {
		await.Pause(ctx, d)
		d = min(2*d, c.timing.Doubt)
	}
}

func (c *Conversation) followReports(ctx context.Context) {
	for seq := uint64(0); ; {
		r, err := c.reports.Changed(ctx, seq)
		if err != nil {
			return
		}
		seq = r.Seq
		_ = c.look(ctx) // followScreen deals with a failed read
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
