package worker

import (
	"context"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/screen"
)

// A view reads a pane for a caller who may print what it shows.
type view struct {
	pane backend.Observer
	// mask is nil for a caller who wants the screen as it is.
	mask *secret.Masker
}

// viewUnheld returns a view that masks the secrets in our environment and in the agent's.
func viewUnheld(ctx context.Context, pane backend.Pane, rec *record) view {
	return view{pane, secret.New(nil, secretsOfProgram(ctx, pane, rec), rec.Dir)}
}

// read serves the requests that type nothing. Output with no cursor starts with the screen.
func (v view) read(ctx context.Context, req request) (reply, error) {
	if req.Verb == verbOutput && req.Cursor != "" {
		chunk, err := v.pane.Output(ctx, req.Cursor)
		return reply{Output: Output{v.mask.Mask(chunk.Text()), chunk.Next, chunk.Missed, chunk.Closed}}, err
	}
	snap, cursor, err := v.pane.Position(ctx)
	if err != nil {
		return reply{}, err
	}
	snap = v.masked(*snap)
	return reply{Screen: snap, Output: Output{Text: snap.Text() + "\n", Next: cursor}}, nil
}

func (v view) masked(snap screen.Snapshot) *screen.Snapshot {
	// The rows are masked together, since a secret may be wrapped over several.
	snap.Lines = strings.Split(v.mask.Mask(strings.Join(snap.Lines, "\n")), "\n")
	snap.Title, snap.Status.Message = v.mask.Mask(snap.Title), v.mask.Mask(snap.Status.Message)
	return &snap
}
