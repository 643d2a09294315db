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

// idleTime is how long an unused connection stays open, so that the next pane can reuse it. When
// it closes, a private server that has no pane ends too.
const idleTime = 500 * time.Millisecond

// firstReconnect is the pause after the first failure to connect again.
const firstReconnect = 10 * time.Millisecond

// A connectMode says whether connecting may start a server.
type connectMode bool

const (
	joinOnly connectMode = false
	mayStart connectMode = true
)

// withControlSession runs call with the connection, which it makes if there is none.
func (b *Backend) withControlSession(ctx context.Context, r connectMode, call func(*controlSession) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	b.mu.Lock()
	b.calls++
	b.stopIdle()
	cs := b.controlSession
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.calls--
		b.startIdle()
	}()
	if cs == nil || cs.conn.Err() != nil {
		err := b.whileConnecting(ctx, func(ctx context.Context, s *server) (err error) {
			cs, err = b.connect(ctx, s, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	return b.explain(call(cs))
}

// explain makes the error of a broken connection match [backend.ErrLost], or [backend.ErrDetached]
// after Close.
func (b *Backend) explain(err error) error {
	switch {
	case !errors.Is(err, control.ErrBroken), errors.Is(err, backend.ErrLost):
		return err
	case b.life.Err() != nil:
		return fmt.Errorf("%w: %w", backend.ErrDetached, err)
	}
	return fmt.Errorf("%w: %w", backend.ErrLost, err)
}

// whileConnecting runs call with the connecting lock held. The first call finds the server and its
// binary.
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
		// This sweeps every owner's files, since another owner may never run again to remove its own.
		launcher.Sweep(filepath.Dir(s.files), "tmux-*/*")
		b.found = s
	}
	return call(ctx, b.found)
}

// connect returns the working control session, or makes one and hands it the disconnected feeds.
func (b *Backend) connect(ctx context.Context, s *server, r connectMode) (*controlSession, error) {
	b.mu.Lock()
	cs := b.controlSession
	b.mu.Unlock()
	if cs != nil {
		if cs.conn.Err() == nil {
			return cs, nil
		}
		cs.conn.Close()
	}
	err := retryIfRefused(ctx, b.opts.heartbeat(), func() (err error) {
		cs, err = b.dial(ctx, s, r)
		return err
	})
	if errors.Is(err, errNoServer) {
		b.loseDisconnected(fmt.Errorf("the tmux server at %s has ended", s.socket))
	}
	if err != nil {
		return nil, b.explain(err)
	}
	if err := b.install(cs); err != nil {
		cs.conn.Close()
		return nil, b.explain(err)
	}
	return cs, nil
}

// install makes cs the current control session. In the same step cs takes over the disconnected
// feeds of its server, so that no Attach in between gives a pane a second feed.
func (b *Backend) install(cs *controlSession) error {
	b.mu.Lock()
	// A control session that has ended by now would never pass the feeds on.
	if err := cs.conn.Err(); err != nil {
		b.mu.Unlock()
		return err
	}
	var resumed, foreign []*feed
	for _, f := range b.disconnected {
		if f.server != cs.instance {
			foreign = append(foreign, f)
		} else if f.life.Err() == nil {
			resumed = append(resumed, f)
			cs.pauseOutput(f.ref.Pane)
		}
	}
	for _, f := range resumed {
		cs.place(f, f.window)
	}
	b.controlSession, b.disconnected = cs, nil
	b.mu.Unlock()
	for _, f := range resumed {
		cs.resync(f)
	}
	for _, f := range foreign {
		f.lose(fmt.Errorf("the tmux server at %s has been replaced", cs.socket))
	}
	return nil
}

// retryIfRefused repeats try while the server refuses clients, as one that is exiting does for a
// moment. It stops once the next pause would be longer than limit.
func retryIfRefused(ctx context.Context, limit time.Duration, try func() error) error {
	for pause := 5 * time.Millisecond; ; pause *= 4 {
		err := try()
		if !errors.Is(err, errClientRefused) || pause > limit || !await.Pause(ctx, pause) {
			return err
		}
	}
}

// reconnect tries to connect again, until the disconnected feeds have a control session or are
// given up as lost.
func (b *Backend) reconnect(ended *controlSession, cause error) {
	ended.conn.Close()
	b.opts.Logger.Warn("lost the tmux connection", "socket", ended.socket, "cause", cause)
	ctx, cancel := b.bounded(b.life, b.opts.Patience)
	defer cancel()
	backoff := await.Backoff{First: firstReconnect, Max: b.opts.heartbeat()}
	// ErrSilent means that Options.Patience has passed already, so there is no further try.
	for !errors.Is(cause, control.ErrSilent) {
		cause = b.withControlSession(ctx, joinOnly, func(*controlSession) error { return nil })
		if cause == nil || errors.Is(cause, errNoServer) {
			return
		}
		if !await.Pause(ctx, backoff.Next()) {
			break
		}
	}
	b.loseDisconnected(cause)
}

func (b *Backend) loseDisconnected(cause error) {
	b.mu.Lock()
	disconnected := b.disconnected
	b.disconnected = nil
	b.mu.Unlock()
	for _, f := range disconnected {
		f.lose(cause)
	}
}

// isIdle, startIdle and stopIdle need b.mu.
func (b *Backend) isIdle() bool {
	return b.controlSession != nil && b.calls == 0 && len(b.controlSession.feeds) == 0
}

func (b *Backend) startIdle() {
	if b.idle != nil || !b.isIdle() || b.life.Err() != nil {
		return
	}
	b.tasks.Add(1)
	b.idle = time.AfterFunc(idleTime, func() {
		defer b.tasks.Done()
		b.disconnect(b.isIdle)
	})
}

func (b *Backend) stopIdle() {
	if b.idle != nil && b.idle.Stop() {
		b.tasks.Done()
	}
	b.idle = nil
}

// disconnect ends the connection if due returns true. It calls due with b.mu held.
func (b *Backend) disconnect(due func() bool) {
	_ = b.connecting.Lock(context.Background())
	defer b.connecting.Unlock()
	b.mu.Lock()
	cs := b.controlSession
	if cs == nil || !due() {
		b.mu.Unlock()
		return
	}
	b.controlSession = nil
	b.mu.Unlock()

	ctx, cancel := await.WithTimeout(context.Background(), b.opts.heartbeat())
	defer cancel()
	if !cs.conn.Stalled() {
		unlock, locked := b.lockBriefly(ctx, cs.server)
		defer unlock()
		if locked {
			cs.leave(ctx)
		}
	}
	cs.conn.Close()
}
