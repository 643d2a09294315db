package herdr

import (
	"context"

	"github.com/panekit/panekit/backend"
)

// ReadFromServer reads a pane's screen over the socket, past its handle's own copy.
func ReadFromServer(ctx context.Context, p backend.Pane) (string, error) {
	at := p.(*pane).location()
	return at.read(ctx, at.pane, 0)
}
