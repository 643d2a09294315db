package worker

import (
	"context"
	"sync"

	"github.com/panekit/panekit/internal/await"
)

// A desk is the only way by which a request reaches a holder, so that none is
// still touching the pane or the receipt when the holder has let go of them.
type desk struct {
	mu     sync.RWMutex
	holder *holder // nil while the desk is closed
	open   context.Context
}

// openDesk takes requests, from this process and others, until the function that it returns has returned.
func (h *holder) openDesk() (shut func()) {
	ctx, cancel := context.WithCancel(context.Background())
	h.run.desk.staff(ctx, h)
	lastMail, lastStop := h.openMailbox(ctx), h.listenForStop(ctx)
	h.run.markStarted()
	return func() {
		cancel()
		h.run.desk.staff(ctx, nil)
		lastMail()
		lastStop()
	}
}

func (d *desk) staff(open context.Context, h *holder) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holder, d.open = h, open
}

// serve says whether req was served. If not, it is for the run's next holder.
func (d *desk) serve(ctx context.Context, req request) (rep reply, served bool, err error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.holder == nil {
		return reply{}, false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.open, func() {
		if req.Verb == verbAnswer {
			// The answer may be what ended the run, with its effect not yet on screen.
			await.Pause(ctx, lastLook)
		}
		cancel()
	})()
	switch rep, err = d.holder.serve(ctx, req); {
	case err == nil && rep.Delivery == Queued && d.open.Err() != nil:
		// Whether it will ever be delivered depends on why the holder is leaving.
		return reply{}, false, nil
	case err == nil:
		return rep, true, nil
	case d.open.Err() != nil:
		return reply{}, false, nil
	}
	return rep, true, d.holder.masked(err)
}
