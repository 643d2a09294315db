package backendtest

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/internal/terminput"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// A memoryPane is one handle on a memoryProcess.
type memoryPane struct {
	backend    *Memory
	proc       *memoryProcess
	view       *stream.View
	reattached bool
	destroyed  atomic.Bool
}

// call runs f as one of the handle's calls, subject to Detach, faults and loss.
func call[T any](ctx context.Context, p *memoryPane, kind Calls, f func(context.Context) (T, error)) (T, error) {
	var result, none T
	err := p.view.Do(ctx, func(ctx context.Context) error {
		return p.backend.server.faults.around(ctx, kind, p.proc.ref.Name, func() (err error) {
			if p.proc.lost.Load() {
				return backend.ErrLost
			}
			result, err = f(ctx)
			return err
		})
	})
	if err != nil {
		return none, fmt.Errorf("pane %q: %w", p.proc.ref.Name, err)
	}
	return result, nil
}

func (p *memoryPane) Ref() backend.Ref { return p.proc.ref }

func (p *memoryPane) Info(ctx context.Context) (backend.Info, error) {
	return call(ctx, p, CallInfo, func(context.Context) (backend.Info, error) {
		return backend.Info{Size: p.proc.size(), Reattached: p.reattached}, nil
	})
}

func (p *memoryPane) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	return call(ctx, p, CallRead, p.proc.stream.Snapshot)
}

func (p *memoryPane) Changed(ctx context.Context, seq uint64) (*screen.Snapshot, error) {
	return call(ctx, p, CallRead, func(ctx context.Context) (*screen.Snapshot, error) { return p.proc.stream.Changed(ctx, seq) })
}

func (p *memoryPane) Output(ctx context.Context, cursor tail.Cursor) (tail.Chunk, error) {
	chunk, err := call(ctx, p, CallRead, func(ctx context.Context) (tail.Chunk, error) { return p.proc.stream.Output(ctx, cursor) })
	if err != nil {
		chunk.Next = cursor
	}
	return chunk, err
}

func (p *memoryPane) Position(ctx context.Context) (*screen.Snapshot, tail.Cursor, error) {
	var cursor tail.Cursor
	snap, err := call(ctx, p, CallRead, func(ctx context.Context) (snap *screen.Snapshot, err error) {
		snap, cursor, err = p.proc.stream.Position(ctx)
		return snap, err
	})
	return snap, cursor, err
}

func (p *memoryPane) Paste(ctx context.Context, text string) error {
	return p.send(ctx, CallPaste, func(s *screen.Snapshot) ([]byte, error) { return terminput.PasteBytes(text, s.Paste == screen.ModeOn) })
}

func (p *memoryPane) Keys(ctx context.Context, keys ...backend.Key) error {
	return p.send(ctx, CallKeys, func(s *screen.Snapshot) ([]byte, error) { return terminput.KeyBytes(keys, s.AppCursor) })
}

func (p *memoryPane) Write(ctx context.Context, data []byte) error {
	return p.send(ctx, CallWrite, func(*screen.Snapshot) ([]byte, error) { return data, nil })
}

// send delivers what encode makes of the terminal's modes.
func (p *memoryPane) send(ctx context.Context, kind Calls, encode func(*screen.Snapshot) ([]byte, error)) error {
	sent := false
	_, err := call(ctx, p, kind, func(ctx context.Context) (none struct{}, err error) {
		if err := ctx.Err(); err != nil {
			return none, err
		}
		snap, err := p.proc.stream.Snapshot(ctx)
		if err != nil {
			return none, err
		}
		data, err := encode(snap)
		if err != nil {
			return none, err
		}
		if p.proc.exited() {
			return none, backend.ErrExited
		}
		p.proc.deliver(data)
		sent = true
		return none, nil
	})
	if err != nil && !sent {
		return fmt.Errorf("%w: %w", backend.ErrNotSent, err)
	}
	return err
}

func (p *memoryPane) Resize(ctx context.Context, size screen.Size) error {
	return errOf(call(ctx, p, CallResize, func(context.Context) (struct{}, error) { return struct{}{}, p.proc.resize(size) }))
}

func (p *memoryPane) Liveness(ctx context.Context) backend.Liveness {
	life, err := call(ctx, p, CallLiveness, func(context.Context) (backend.Liveness, error) {
		if p.proc.exited() {
			return backend.Liveness{State: backend.Dead, Exit: p.proc.status}, nil
		}
		return backend.Liveness{State: backend.Alive}, nil
	})
	life.Err = err
	return life
}

func (p *memoryPane) Wait(ctx context.Context) (backend.Exit, error) {
	status, err := call(ctx, p, CallWait, func(ctx context.Context) (backend.Exit, error) {
		select {
		case <-p.proc.done:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if p.proc.lost.Load() {
			return 0, backend.ErrLost
		}
		return p.proc.status, nil
	})
	if err != nil {
		return backend.ExitUnknown, err
	}
	return status, nil
}

func (p *memoryPane) Detach() error {
	p.backend.server.mu.Lock()
	defer p.backend.server.mu.Unlock()
	delete(p.backend.handles, p)
	return p.view.Detach()
}

func (p *memoryPane) Destroy(ctx context.Context) error {
	_, err := call(ctx, p, CallDestroy, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, p.backend.server.destroy(ctx, p.proc)
	})
	if err != nil && !p.destroyed.Load() {
		return err
	}
	p.destroyed.Store(true)
	return p.Detach()
}
