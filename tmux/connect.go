package tmux

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/tmux/internal/control"
)

// idleTime keeps the connection between one pane and the next. Then it goes, and
// so does a private server that has no pane.
const idleTime = 500 * time.Millisecond

// firstReconnect is the pause after the first failure to connect again.
const firstReconnect = 10 * time.Millisecond

// A reach says whether connecting may start a server.
type reach bool

const (
	joinOnly reach = false
	mayStart reach = true
)

// withHub runs call with the connection, which it makes if there is none.
func (b *Backend) withHub(ctx context.Context, r reach, call func(*hub) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	b.mu.Lock()
	b.calls++
	b.stopIdle()
	h := b.hub
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.calls--
		b.startIdle()
	}()
	if h == nil || h.conn.Err() != nil {
		err := b.whileConnecting(ctx, func(ctx context.Context, s *server) (err error) {
			h, err = b.connect(ctx, s, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	return b.explain(call(h))
}

// explain gives a broken connection the contract's name for it.
func (b *Backend) explain(err error) error {
	switch {
	case !errors.Is(err, control.ErrBroken), errors.Is(err, backend.ErrLost):
		return err
	case b.life.Err() != nil:
		return fmt.Errorf("%w: %w", backend.ErrDetached, err)
	}
	return fmt.Errorf("%w: %w", backend.ErrLost, err)
}

func (b *Backend) whileConnecting(ctx context.Context, call func(context.Context, *server) error) error {
	ctx, cancel := b.bounded(ctx, b.opts.Patience)
	defer cancel()
	if err := b.connecting.Lock(ctx); err != nil {
		return err
	}
	defer b.connecting.Unlock()
	if b.life.Err() != nil {
		return backend.ErrDetached
	}
	if b.found == nil {
		s, err := locate(b.address)
		if err != nil {
			return err
		}
		if err := s.findBinary(ctx, b.opts.Binary); err != nil {
			return err
		}
		// Another owner's server may never be visited again.
		launcher.Sweep(filepath.Dir(s.files), "tmux-*/*")
		b.found = s
	}
	return call(ctx, b.found)
}

// connect returns the working hub, or makes one and hands it the stranded feeds.
func (b *Backend) connect(ctx context.Context, s *server, r reach) (*hub, error) {
	b.mu.Lock()
	h := b.hub
	b.mu.Unlock()
	if h != nil {
		if h.conn.Err() == nil {
			return h, nil
		}
		h.conn.Close()
	}
	err := retryRebuff(ctx, b.opts.beat(), func() (err error) {
		h, err = b.dial(ctx, s, r)
		return err
	})
	if errors.Is(err, errNoServer) {
		b.loseStranded(fmt.Errorf("the tmux server at %s has ended", s.socket))
	}
	if err != nil {
		return nil, b.explain(err)
	}
	if err := b.install(h); err != nil {
		h.conn.Close()
		return nil, b.explain(err)
	}
	return h, nil
}

// install makes h the hub. In the same step it gets the stranded feeds of its own
// server, so that no Attach in between gives a pane a second feed.
func (b *Backend) install(h *hub) error {
	b.mu.Lock()
	// A hub that has ended by now would never pass the feeds on.
	if err := h.conn.Err(); err != nil {
		b.mu.Unlock()
		return err
	}
	var resumed, foreign []*feed
	for _, f := range b.stranded {
		if f.server != h.instance {
			foreign = append(foreign, f)
		} else if f.life.Err() == nil {
			resumed = append(resumed, f)
			h.hush(f.ref.Pane)
		}
	}
	for _, f := range resumed {
		h.place(f, f.window)
	}
	b.hub, b.stranded = h, nil
	b.mu.Unlock()
	for _, f := range resumed {
		h.resync(f)
	}
	for _, f := range foreign {
		f.lose(fmt.Errorf("the tmux server at %s has been replaced", h.socket))
	}
	return nil
}

// retryRebuff gives a server that is exiting the time to go.
func retryRebuff(ctx context.Context, limit time.Duration, try func() error) error {
	for pause := 5 * time.Millisecond; ; pause *= 4 {
		err := try()
		if !errors.Is(err, errRebuffed) || pause > limit || !await.Pause(ctx, pause) {
			return err
		}
	}
}

// reconnect looks after the stranded feeds until they have a hub or are lost.
func (b *Backend) reconnect(ended *hub, cause error) {
	ended.conn.Close()
	b.opts.Logger.Warn("lost the tmux connection", "socket", ended.socket, "cause", cause)
	ctx, cancel := b.bounded(b.life, b.opts.Patience)
	defer cancel()
	backoff := await.Backoff{First: firstReconnect, Max: b.opts.beat()}
	// A silent server has used up our patience already.
	for !errors.Is(cause, control.ErrSilent) {
		cause = b.withHub(ctx, joinOnly, func(*hub) error { return nil })
		if cause == nil || errors.Is(cause, errNoServer) {
			return
		}
		if !await.Pause(ctx, backoff.Next()) {
			break
		}
	}
	b.loseStranded(cause)
}

func (b *Backend) loseStranded(cause error) {
	b.mu.Lock()
	stranded := b.stranded
	b.stranded = nil
	b.mu.Unlock()
	for _, f := range stranded {
		f.lose(cause)
	}
}

// isIdle, startIdle and stopIdle need b.mu.
func (b *Backend) isIdle() bool { return b.hub != nil && b.calls == 0 && len(b.hub.feeds) == 0 }

func (b *Backend) startIdle() {
	if b.idle != nil || !b.isIdle() || b.life.Err() != nil {
		return
	}
	b.tasks.Add(1)
	b.idle = time.AfterFunc(idleTime, func() {
		defer b.tasks.Done()
		b.hangUp(b.isIdle)
	})
}

func (b *Backend) stopIdle() {
	if b.idle != nil && b.idle.Stop() {
		b.tasks.Done()
	}
	b.idle = nil
}

// hangUp ends the connection, if due says so under b.mu.
func (b *Backend) hangUp(due func() bool) {
	_ = b.connecting.Lock(context.Background())
	defer b.connecting.Unlock()
	b.mu.Lock()
	h := b.hub
	if h == nil || !due() {
		b.mu.Unlock()
		return
	}
	b.hub = nil
	b.mu.Unlock()

	ctx, cancel := await.WithTimeout(context.Background(), b.opts.beat())
	defer cancel()
	if !h.conn.Stalled() {
		unlock, locked := b.lockBriefly(ctx, h.server)
		defer unlock()
		if locked {
			h.leave(ctx)
		}
	}
	h.conn.Close()
}
