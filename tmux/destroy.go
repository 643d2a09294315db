package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/tmux/internal/control"
)

// Destroy does not depend on the server: if that does not answer, the launcher is
// killed instead, and tmux closes the pane when it next runs.
func (p *pane) Destroy(ctx context.Context) error {
	if p.destroyed.Load() {
		return nil
	}
	if err := p.destroy(ctx); err != nil && !p.destroyed.Load() {
		return fmt.Errorf("destroy tmux pane %s: %w", p.f.ref.Pane, err)
	}
	p.destroyed.Store(true)
	return p.Detach()
}

func (p *pane) destroy(ctx context.Context) error {
	if err := p.Err(); err != nil {
		return err
	}
	if p.adopted != nil {
		return fmt.Errorf("%w: the pane is a person's; detach from it", errors.ErrUnsupported)
	}
	f := p.f
	// A program that has yet to start, or whose files are gone, is found under its launcher.
	root := cmp.Or(f.identify(), f.first)
	err := p.b.processes.End(ctx, root.Tree(f.tag.Marker).Under(f.first), proctree.Grace)
	if err != nil {
		return err
	}
	if err = p.closePane(ctx); err == nil {
		err = p.awaitLauncher(ctx)
	}
	if err != nil && f.first.PID != 0 {
		p.b.opts.Logger.Debug("ending a launcher without tmux", "pane", f.ref.Pane, "cause", err)
		if err := p.b.processes.End(ctx, f.first.Tree(""), 0); err != nil {
			return err
		}
	}
	return launcher.Remove(filepath.Join(p.server.files, f.tag.Instance))
}

// awaitLauncher waits for the launcher to exit. When tmux closes a pane, it sends SIGHUP and does
// not wait.
func (p *pane) awaitLauncher(ctx context.Context) error {
	ctx, cancel := p.b.bounded(ctx, p.b.opts.heartbeat())
	defer cancel()
	return p.f.first.Wait(ctx)
}

func (p *pane) closePane(ctx context.Context) error {
	f := p.f
	ctx, cancel := p.b.bounded(ctx, 2*p.b.opts.heartbeat())
	defer cancel()
	if f.launch != nil {
		// Waiting for the launcher to announce the exit lets other handles, in any process, get the last
		// output and the status.
		announced, cancel := await.WithTimeout(f.life, p.b.opts.heartbeat())
		defer cancel()
		select {
		case <-announced.Done():
		case <-ctx.Done():
		}
	}
	return p.withControlSession(ctx, func(cs *controlSession) error {
		unlock, _ := p.b.lockBriefly(ctx, cs.server)
		defer unlock()
		if _, err := cs.conn.Do(ctx, new(control.Script).Add("kill-pane", "-t", f.ref.Pane)); err != nil && !control.Missing(err) {
			return err
		}
		cs.markGone(f)
		if f.tag.Caller != "" {
			cs.balance(ctx, f.tag.Caller)
		}
		return nil
	})
}
