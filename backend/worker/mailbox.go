package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

// Requests travel through the run's directory. The asker makes requests/ID with a
// bell and the request in it, and rings the run's bell. The holder adds the reply
// and rings the asker's bell. The asker removes the directory, which withdraws a
// request that is still being served, and rings again.
const (
	requestsDir = "requests"
	bellFile    = "bell"
	requestFile = "request.json"
	replyFile   = "reply.json"
)

// An envelope is a request and who asks. One whose asker has died is dropped.
type envelope struct {
	Request request          `json:"request"`
	From    proctree.Process `json:"from"`
}

// openMailbox serves other processes' requests until ctx ends. It returns a wait for the last of them.
func (h *holder) openMailbox(ctx context.Context) (wait func()) {
	bell, err := statefile.Listen(filepath.Join(h.dir(), bellFile))
	if err != nil {
		h.warn("other processes cannot reach this run", err)
		return func() {}
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		defer bell.Close()
		root, taken := filepath.Join(h.dir(), requestsDir), map[string]context.CancelFunc{}
		for err := error(nil); err == nil; err = bell.Wait(ctx) {
			entries, _ := os.ReadDir(root) // there is none until someone asks
			withdrawn := maps.Clone(taken)
			for _, entry := range entries {
				dir := filepath.Join(root, entry.Name())
				delete(withdrawn, dir)
				var e envelope
				if taken[dir] == nil && statefile.ReadJSON(filepath.Join(dir, requestFile), formatVersion, &e) == nil {
					// The desk ends it when the holder leaves.
					ctx, withdraw := context.WithCancel(context.WithoutCancel(ctx))
					taken[dir] = withdraw
					serving.Go(func() { h.answerMail(ctx, withdraw, dir, e) })
				}
			}
			for dir, withdraw := range withdrawn {
				withdraw()
				delete(taken, dir)
			}
		}
	})
	return serving.Wait
}

func (h *holder) answerMail(ctx context.Context, withdraw func(), dir string, e envelope) {
	var watching sync.WaitGroup
	defer watching.Wait()
	defer withdraw()
	if running, err := e.From.Running(); err == nil && !running {
		_ = os.RemoveAll(dir)
		return
	}
	if _, err := os.Stat(filepath.Join(dir, replyFile)); err == nil {
		return // an earlier holder served it
	}
	watching.Go(func() {
		if e.From.Wait(ctx) == nil {
			withdraw()
			_ = os.RemoveAll(dir)
		}
	})
	rep, served, err := h.run.desk.serve(ctx, e.Request)
	if !served || err != nil && ctx.Err() != nil {
		return // the asker takes the lock next, or the next holder serves it
	}
	if err != nil {
		rep.Error = h.masked(err)
	}
	// An asker who is rung and finds no reply knows that it could not be written.
	_ = statefile.WriteJSON(filepath.Join(dir, replyFile), formatVersion, rep, statefile.Atomic)
	_ = statefile.Ring(filepath.Join(dir, bellFile))
}

// askHolder returns the holder's reply to req or, if there is no holder or it leaves first, the run's lock.
func (w *Worker) askHolder(ctx context.Context, id string, req request) (reply, *statefile.Lock, error) {
	if _, err := w.store.load(id); err != nil {
		return reply{}, nil, err
	}
	if lock, err := w.store.tryLock(id); lock != nil || err != nil {
		return reply{}, lock, err
	}
	dir := filepath.Join(w.store.dir(id), requestsDir, req.ID)
	defer func() {
		_ = os.RemoveAll(dir)
		_ = statefile.Ring(filepath.Join(w.store.dir(id), bellFile))
	}()
	bell, err := leaveRequest(w.store.dir(id), dir, req)
	if err != nil && req.Verb == verbStop && w.hasStopBell(id) {
		lock, err := w.ringForStop(ctx, id)
		return reply{}, lock, err
	}
	if err != nil {
		return reply{}, nil, stateError(err)
	}
	defer bell.Close()

	waiting, rung := context.WithCancel(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		defer rung()
		_ = bell.Wait(waiting)
	})
	lock, lockErr := w.store.waitLock(waiting, id)
	rung()
	listening.Wait()

	var rep reply
	err = statefile.ReadJSON(filepath.Join(dir, replyFile), formatVersion, &rep)
	switch {
	case errors.Is(err, fs.ErrNotExist) && lock != nil:
		return reply{}, lock, nil
	case errors.Is(err, fs.ErrNotExist):
		if errors.Is(lockErr, context.Canceled) && ctx.Err() == nil {
			lockErr = fmt.Errorf("%w: the reply could not be written", ErrState)
		}
		if req.Verb == verbSend {
			lockErr = fmt.Errorf("%w: %w", agent.ErrUncertain, lockErr)
		}
		return reply{}, nil, fmt.Errorf("no reply from the owner of run %q: %w", id, lockErr)
	case lock != nil:
		_ = lock.Unlock()
	}
	if err == nil && rep.Error != nil {
		return rep, nil, rep.Error
	}
	return rep, nil, stateError(err)
}

func leaveRequest(runDir, dir string, req request) (*statefile.Bell, error) {
	self, err := proctree.Identify(os.Getpid())
	if err == nil {
		err = statefile.MkdirAll(dir)
	}
	if err != nil {
		return nil, err
	}
	bell, err := statefile.Listen(filepath.Join(dir, bellFile))
	if err != nil {
		return nil, err
	}
	if err := statefile.WriteJSON(filepath.Join(dir, requestFile), formatVersion, envelope{req, self}, statefile.Atomic); err != nil {
		return nil, errors.Join(err, bell.Close())
	}
	// A holder that is not listening yet looks when it starts to.
	_ = statefile.Ring(filepath.Join(runDir, bellFile))
	return bell, nil
}
