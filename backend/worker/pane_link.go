package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/subprocess"
)

// A paneLink is a supervisor's hold on the pane of an attempt, and on the backend that has it.
// Only the supervisor's own goroutine changes it.
type paneLink struct {
	connect func(backend.Address) (backend.Backend, func(), error)

	backend backend.Backend
	// disconnect is nil unless backend came from connect.
	disconnect func()
	// pane is nil until it has been opened or attached.
	pane backend.Pane
}

// A paneState is what is known of the pane of an attempt that nobody was supervising.
type paneState int

const (
	// paneAlive also covers a pane whose program may or may not be alive.
	paneAlive paneState = iota
	// paneExited means that the pane is there, and that its program has ended.
	paneExited
	// paneGone means that there is proof of its end.
	paneGone
	// paneUnreachable means that there is no proof either way.
	paneUnreachable
)

// open starts a new attempt's pane on b.
func (l *paneLink) open(ctx context.Context, b backend.Backend, spec backend.Spec) (err error) {
	l.close()
	l.backend = b
	l.pane, err = b.Open(ctx, spec)
	return err
}

// attach finds the pane, or fails with backend.ErrGone if there certainly is none.
func (l *paneLink) attach(ctx context.Context, rec *record) (err error) {
	switch {
	case rec.Headless:
		return backend.ErrGone
	case l.pane != nil:
		return nil
	case l.backend == nil:
		if l.backend, l.disconnect, err = l.connect(rec.Ref.Address); err != nil {
			return err
		}
	}
	l.pane, err = backend.Find(ctx, l.backend, rec.Ref)
	return err
}

// probe attaches if it can. The exit status is for paneExited, and the error for paneGone and paneUnreachable.
func (l *paneLink) probe(ctx context.Context, rec *record) (paneState, backend.Exit, error) {
	switch err := l.attach(ctx, rec); {
	case errors.Is(err, backend.ErrGone):
		return paneGone, 0, err
	case err != nil:
		return paneUnreachable, 0, err
	}
	if life := l.pane.Liveness(ctx); life.State == backend.Dead {
		return paneExited, life.Exit, nil
	}
	return paneAlive, 0, nil
}

// endAgent ends the attempt's pane and processes, even if ctx has ended.
func (l *paneLink) endAgent(ctx context.Context, rec *record) error {
	ctx, cancel := await.WithTimeout(context.WithoutCancel(ctx), cleanupBound)
	defer cancel()
	if rec.Headless {
		return reapHeadless(ctx, rec.Marker)
	}
	err := l.destroy(ctx, rec)
	if err == nil {
		return nil
	}
	// Without the pane, only the marker says which processes are ours.
	if reaper, ok := l.backend.(backend.Reaper); ok {
		if reapErr := reaper.Reap(ctx, rec.Marker); reapErr != nil {
			return errors.Join(unlessGone(err), reapErr)
		}
		if errors.Is(err, backend.ErrLost) && !errors.Is(err, backend.ErrGone) {
			// A backend can close a pane that it cannot reach, once the program has ended.
			err = l.destroy(ctx, rec)
		}
	}
	return unlessGone(err)
}

func (l *paneLink) destroy(ctx context.Context, rec *record) error {
	if err := l.attach(ctx, rec); err != nil {
		return err
	}
	defer l.detach()
	return l.pane.Destroy(ctx)
}

func unlessGone(err error) error {
	if errors.Is(err, backend.ErrGone) {
		return nil
	}
	return err
}

func (l *paneLink) detach() {
	if l.pane != nil {
		_ = l.pane.Detach()
		l.pane = nil
	}
}

// close lets go of the pane and its backend, and ends nothing.
func (l *paneLink) close() {
	l.detach()
	if l.disconnect != nil {
		l.disconnect()
	}
	l.backend, l.disconnect = nil, nil
}

// reapHeadless ends what a headless attempt left, whichever backend the worker has.
func reapHeadless(ctx context.Context, marker string) error {
	b, err := subprocess.New(subprocess.Options{})
	if err != nil {
		return err
	}
	return errors.Join(b.Reap(ctx, marker), b.Close())
}

// lost is the error for a pane that cannot be reached, for whatever reason.
func lost(err error) error {
	switch {
	case errors.Is(err, backend.ErrDetached):
		// The backend was closed under us, which leaves a multiplexer's agent at work.
		return fmt.Errorf("%w: %w", ErrDetach, err)
	case errors.Is(err, backend.ErrLost):
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrLost, err)
}
