package tail

import "context"

// A Source attaches a [Table] to panes.
type Source interface {
	// Attach starts to collect a pane's output. ctx bounds the attaching, not the feed's life.
	Attach(ctx context.Context, pane string) (Feed, error)
}

// SourceFunc is a function that serves as a [Source].
type SourceFunc func(ctx context.Context, pane string) (Feed, error)

// Attach calls f.
func (f SourceFunc) Attach(ctx context.Context, pane string) (Feed, error) { return f(ctx, pane) }

// A Feed is one attachment to one pane. A type that embeds the [*Ring] to which
// it writes has Since and Wait from it, and says through that ring when the pane
// has closed, output was lost or the connection broke.
type Feed interface {
	// Screen returns the pane's visible text and the cursor that follows it: the
	// output before the cursor is on that screen, and none after it.
	// A table makes one such call at a time.
	Screen(ctx context.Context) (string, Cursor, error)

	// Since is as [Ring.Since]. After an error the table closes the feed.
	Since(c Cursor) (Chunk, error)

	// Wait is as [Ring.Wait].
	Wait(ctx context.Context, c Cursor) (Chunk, error)

	// Close stops collecting and leaves the pane alone. A table calls it once,
	// when no other call on the feed is running.
	Close() error
}
