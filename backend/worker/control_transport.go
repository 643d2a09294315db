package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/statefile"
)

// askSupervisor returns the supervisor's reply to req or, if there is no supervisor or it leaves first, the run's lock.
func (w *Worker) askSupervisor(ctx context.Context, id string, req request) (reply, *statefile.Lock, error) {
	if _, err := w.store.load(id); err != nil {
		return reply{}, nil, err
	}
	if lock, err := w.store.tryLock(id); lock != nil || err != nil {
		return reply{}, lock, err
	}
	dir := filepath.Join(w.store.dir(id), requestsDir, req.ID)
	defer func() {
		_ = os.RemoveAll(dir)
		_ = statefile.Notify(filepath.Join(w.store.dir(id), notifyFile))
	}()
	notifier, err := leaveRequest(w.store.dir(id), dir, req)
	if err != nil && req.Verb == verbStop && w.hasStopFIFO(id) {
		lock, err := w.signalStop(ctx, id)
		return reply{}, lock, err
	}
	if err != nil {
		return reply{}, nil, stateError(err)
	}
	defer notifier.Close()

	waiting, stopWaiting := context.WithCancel(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		defer stopWaiting()
		_ = notifier.Wait(waiting)
	})
	lock, lockErr := w.store.waitLock(waiting, id)
	stopWaiting()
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

func leaveRequest(runDir, dir string, req request) (*statefile.Notifier, error) {
	self, err := proctree.Identify(os.Getpid())
	if err == nil {
		err = statefile.MkdirAll(dir)
	}
	if err != nil {
		return nil, err
	}
	notifier, err := statefile.Listen(filepath.Join(dir, notifyFile))
	if err != nil {
		return nil, err
	}
	if err := statefile.WriteJSON(filepath.Join(dir, requestFile), formatVersion, storedRequest{req, self}, statefile.Atomic); err != nil {
		return nil, errors.Join(err, notifier.Close())
	}
	// A supervisor that is not listening yet looks when it starts to.
	_ = statefile.Notify(filepath.Join(runDir, notifyFile))
	return notifier, nil
}

func (w *Worker) hasStopFIFO(id string) bool {
	_, err := os.Stat(filepath.Join(w.store.dir(id), stopFile))
	return err == nil
}

// signalStop writes to a run's stop FIFO until its supervisor has let go, and returns the lock.
func (w *Worker) signalStop(ctx context.Context, id string) (*statefile.Lock, error) {
	for {
		if err := statefile.Notify(filepath.Join(w.store.dir(id), stopFile)); err != nil {
			return nil, stateError(err)
		}
		// A supervisor that was not listening yet has missed it.
		if lock, err := w.store.waitLockFor(ctx, id, askAgain); lock != nil || err != nil {
			return lock, err
		}
	}
}
