package herdr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

// startedPath names the record of the server's process, if any owner started it.
func (s store) startedPath() string { return filepath.Join(s.dir, s.server+".started") }

// gate is shared by the calls of every owner, and held alone to stop a server. So
// no call meets one that is shutting down, or loses one that it is about to use.
func (s store) gate() *flock.Flock { return flock.New(s.dir, flock.SetFlag(os.O_RDONLY)) }

// shareGate holds the gate for one call.
func (b *Backend) shareGate(ctx context.Context) (release func(), err error) {
	s, err := b.store()
	if err != nil {
		return func() {}, nil //nolint:nilerr // A call that needs the store reports this itself.
	}
	b.used.Store(&s)
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	gate := s.gate()
	if _, err := gate.TryRLockContext(ctx, startRetry); err != nil {
		return nil, fmt.Errorf("wait for a herdr server to stop: %w", err)
	}
	return func() { _ = gate.Unlock() }, nil
}

// retire stops a server that an owner started, if it has no workspace. Nobody is
// looking at such a server, as herdr gives a person's window a workspace at once.
func (b *Backend) retire(s store) error {
	ctx, cancel := context.WithTimeout(context.Background(), b.opts.Timeout)
	defer cancel()
	if _, unused, err := b.unusedServer(ctx, s); !unused {
		return err
	}
	gate := s.gate()
	if _, err := gate.TryLockContext(ctx, startRetry); err != nil {
		return err
	}
	defer func() { _ = gate.Unlock() }()
	server, unused, err := b.unusedServer(ctx, s)
	if !unused {
		return err
	}
	if running, _ := server.Running(); running {
		// The server may leave before its reply does.
		stopErr := b.connect().command(ctx, "server.stop", params{}, "ok")
		if err := server.Wait(ctx); err != nil {
			return errors.Join(stopErr, err)
		}
	}
	return os.Remove(s.startedPath())
}

// unusedServer says whether an owner started a server that is now empty, or has gone.
func (b *Backend) unusedServer(ctx context.Context, s store) (server proctree.Process, unused bool, err error) {
	if err := statefile.ReadJSON(s.startedPath(), recordVersion, &server); errors.Is(err, fs.ErrNotExist) {
		return server, false, nil
	} else if err != nil {
		return server, false, err
	}
	if running, err := server.Running(); !running {
		return server, err == nil, err
	}
	workspaces, err := b.connect().workspaces(ctx)
	return server, err == nil && len(workspaces) == 0, err
}
