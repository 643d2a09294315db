package stream

import (
	"context"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// A View is one handle's access to a [Stream]. A backend's pane type embeds it.
// Once detached, its calls fail with [backend.ErrDetached], blocked ones included,
// while the stream and its other views go on.
type View struct {
	stream *Stream
	life   context.Context
	detach context.CancelCauseFunc
}

var _ backend.Observer = (*View)(nil)

// View returns a new view. One that is dropped without Detach holds nothing.
func (s *Stream) View() *View {
	life, detach := context.WithCancelCause(context.Background())
	return &View{stream: s, life: life, detach: detach}
}

// Detach releases the view. It is idempotent and always returns nil.
func (v *View) Detach() error {
	v.detach(backend.ErrDetached)
	return nil
}

// Done is closed by Detach.
func (v *View) Done() <-chan struct{} { return v.life.Done() }

// Err returns [backend.ErrDetached] after Detach, and nil before.
func (v *View) Err() error { return context.Cause(v.life) }

// Do runs one of the handle's blocking calls. Detach cancels the context that call
// gets, and Do then returns [backend.ErrDetached] in place of its error. On a view
// that is already detached, call is not run.
func (v *View) Do(ctx context.Context, call func(context.Context) error) error {
	if err := v.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.life, cancel)()
	err := call(ctx)
	if err != nil && v.Err() != nil {
		return v.Err()
	}
	return err
}

// Snapshot is [Stream.Snapshot].
func (v *View) Snapshot(ctx context.Context) (*screen.Snapshot, error) {
	if err := v.Err(); err != nil {
		return nil, err
	}
	return v.stream.Snapshot(ctx)
}

// Position is [Stream.Position].
func (v *View) Position(ctx context.Context) (*screen.Snapshot, tail.Cursor, error) {
	if err := v.Err(); err != nil {
		return nil, "", err
	}
	return v.stream.Position(ctx)
}

// Changed is [Stream.Changed].
func (v *View) Changed(ctx context.Context, seq uint64) (snapshot *screen.Snapshot, err error) {
	err = v.Do(ctx, func(ctx context.Context) error {
		snapshot, err = v.stream.Changed(ctx, seq)
		return err
	})
	return snapshot, err
}

// Output is [Stream.Output].
func (v *View) Output(ctx context.Context, cursor tail.Cursor) (tail.Chunk, error) {
	chunk := tail.Chunk{Next: cursor}
	err := v.Do(ctx, func(ctx context.Context) (err error) {
		chunk, err = v.stream.Output(ctx, cursor)
		return err
	})
	return chunk, err
}
