package worker

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/statefile"
)

// answerGrace is how long an answer may go on after the supervisor has begun to leave.
// The answer may be what ended the run, with its effect not yet on screen.
const answerGrace = 3 * time.Second

// A controlServer is the only way by which a request reaches a supervisor, from this process or another.
// So none is still touching the pane or the receipt when the supervisor has let go of them.
type controlServer struct {
	// onStart is called whenever the server begins to take requests.
	onStart func()
	stopRun func()

	// mu is held for reading while a request is served.
	mu sync.RWMutex
	// handler is nil while the server is stopped.
	handler *requestHandler
	running context.Context
}

// start takes requests until ctx ends. The caller must run wait, which returns when the last of them is over.
func (c *controlServer) start(ctx context.Context, handler *requestHandler) (wait func()) {
	c.setHandler(ctx, handler)
	var listeners sync.WaitGroup
	dir := handler.store.dir()
	if notifier, err := statefile.Listen(filepath.Join(dir, notifyFile)); err == nil {
		listeners.Go(func() { c.serveFiles(ctx, dir, notifier) })
	} else {
		handler.events.warn("other processes cannot reach this run", err)
	}
	// If this FIFO cannot be made, neither can the other, which has been warned of.
	if notifier, err := statefile.Listen(filepath.Join(dir, stopFile)); err == nil {
		listeners.Go(func() { c.serveStopSignal(ctx, notifier) })
	}
	c.onStart()
	return func() {
		<-ctx.Done()
		c.setHandler(ctx, nil)
		listeners.Wait()
	}
}

func (c *controlServer) setHandler(running context.Context, handler *requestHandler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handler, c.running = handler, running
}

// serve says whether req was served. If not, it is for the run's next supervisor.
func (c *controlServer) serve(ctx context.Context, req request) (rep reply, served bool, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.handler == nil {
		return reply{}, false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.running, func() {
		if req.Verb == verbAnswer {
			await.Pause(ctx, answerGrace)
		}
		cancel()
	})()
	rep, err = c.handler.serve(ctx, req)
	leaving := c.running.Err() != nil
	switch {
	case leaving && err != nil:
		return reply{}, false, nil
	case leaving && rep.Delivery == Queued:
		// Whether it will ever be delivered depends on why the supervisor is leaving.
		return reply{}, false, nil
	case err != nil:
		return rep, true, c.handler.secrets.error(err)
	}
	return rep, true, nil
}
