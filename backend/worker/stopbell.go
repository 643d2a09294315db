package worker

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/panekit/panekit/internal/statefile"
)

// stopFile is a bell that stops the run. Unlike a request, ringing it needs no room on the disk.
const stopFile = "stop"

// listenForStop stops the run if its stop bell rings before ctx ends. It returns a wait for its goroutine.
func (h *holder) listenForStop(ctx context.Context) (wait func()) {
	var listening sync.WaitGroup
	// If the bell cannot be made, neither can the mailbox's, which has been warned of.
	if bell, err := statefile.Listen(filepath.Join(h.dir(), stopFile)); err == nil {
		listening.Go(func() {
			defer bell.Close()
			if bell.Wait(ctx) == nil {
				h.run.cancel(errStopped)
			}
		})
	}
	return listening.Wait
}

func (w *Worker) hasStopBell(id string) bool {
	_, err := os.Stat(filepath.Join(w.store.dir(id), stopFile))
	return err == nil
}

// ringForStop rings a run's stop bell until its holder has let go, and returns the lock.
func (w *Worker) ringForStop(ctx context.Context, id string) (*statefile.Lock, error) {
	for {
		if err := statefile.Ring(filepath.Join(w.store.dir(id), stopFile)); err != nil {
			return nil, stateError(err)
		}
		// A holder that was not listening yet has missed the ring.
		if lock, err := w.store.waitLockFor(ctx, id, askAgain); lock != nil || err != nil {
			return lock, err
		}
	}
}
