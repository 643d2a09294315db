package worker

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

// Another process's request travels through the run's directory. The client makes requests/ID with
// a FIFO and the request in it, and writes to the run's FIFO. The server adds the reply and writes to the
// client's FIFO. The client removes the directory, which withdraws a request that is still being served.
//
// Unlike a connection to a socket, such a request outlives a supervisor, so the next one serves it.
// And its path has no limit of about 100 bytes.
const (
	requestsDir = "requests"
	notifyFile  = "bell"
	requestFile = "request.json"
	replyFile   = "reply.json"
	// stopFile is a FIFO that stops the run. Unlike a request, writing to it needs no room on the disk.
	stopFile = "stop"
)

// A storedRequest is a request and its client. One whose client has died is dropped.
type storedRequest struct {
	Request request          `json:"request"`
	From    proctree.Process `json:"from"`
}

// serveFiles serves the requests in a run's directory until ctx ends, and waits for the last of them.
func (c *controlServer) serveFiles(ctx context.Context, runDir string, notifier *statefile.Notifier) {
	defer notifier.Close()
	var serving sync.WaitGroup
	defer serving.Wait()
	root, taken := filepath.Join(runDir, requestsDir), map[string]context.CancelFunc{}
	for err := error(nil); err == nil; err = notifier.Wait(ctx) {
		entries, _ := os.ReadDir(root) // there is none until someone asks
		withdrawn := maps.Clone(taken)
		for _, entry := range entries {
			dir := filepath.Join(root, entry.Name())
			delete(withdrawn, dir)
			var stored storedRequest
			if taken[dir] == nil && statefile.ReadJSON(filepath.Join(dir, requestFile), formatVersion, &stored) == nil {
				// serve ends it when the supervisor leaves.
				ctx, withdraw := context.WithCancel(context.WithoutCancel(ctx))
				taken[dir] = withdraw
				serving.Go(func() { c.serveFile(ctx, withdraw, dir, stored) })
			}
		}
		for dir, withdraw := range withdrawn {
			withdraw()
			delete(taken, dir)
		}
	}
}

func (c *controlServer) serveFile(ctx context.Context, withdraw func(), dir string, stored storedRequest) {
	var watching sync.WaitGroup
	defer watching.Wait()
	defer withdraw()
	if running, err := stored.From.Running(); err == nil && !running {
		_ = os.RemoveAll(dir)
		return
	}
	if _, err := os.Stat(filepath.Join(dir, replyFile)); err == nil {
		return // an earlier supervisor served it
	}
	watching.Go(func() {
		if stored.From.Wait(ctx) == nil {
			withdraw()
			_ = os.RemoveAll(dir)
		}
	})
	rep, served, err := c.serve(ctx, stored.Request)
	if !served || err != nil && ctx.Err() != nil {
		return // the client takes the lock next, or the next supervisor serves it
	}
	rep.Error, _ = errors.AsType[*Error](err)
	// A client that is woken and finds no reply knows that it could not be written.
	_ = statefile.WriteJSON(filepath.Join(dir, replyFile), formatVersion, rep, statefile.Atomic)
	_ = statefile.Notify(filepath.Join(dir, notifyFile))
}

func (c *controlServer) serveStopSignal(ctx context.Context, notifier *statefile.Notifier) {
	defer notifier.Close()
	if notifier.Wait(ctx) == nil {
		c.stopRun()
	}
}
