package herdr

import (
	"context"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

var ErrBadReply = errBadReply

// ReadFromServer reads a pane's screen over the socket, past its handle's own copy.
func ReadFromServer(ctx context.Context, p backend.Pane) (string, error) {
	at := p.(*pane).place()
	return at.read(ctx, at.pane, 0)
}

// StartedServer returns the server that an owner started.
func StartedServer(b *Backend) (server proctree.Process, err error) {
	s, err := b.store()
	if err == nil {
		err = statefile.ReadJSON(s.startedPath(), recordVersion, &server)
	}
	return server, err
}
