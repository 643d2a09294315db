package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend/worker"
)

// echoWindow is how long further signals count as the first one. A closing terminal,
// timeout(1) and many supervisors signal both a process and its group.
const echoWindow = time.Second

// A signalled error is the cause of a context that a signal ended. SIGQUIT asks to detach.
type signalled syscall.Signal

func (s signalled) Error() string { return "interrupted by " + unix.SignalName(syscall.Signal(s)) }

func (s signalled) Unwrap() error {
	if syscall.Signal(s) == syscall.SIGQUIT {
		return worker.ErrDetach
	}
	return context.Canceled
}

// interruptible returns a context that the first signal ends. A later one exits at once.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader of our output that goes away must not take the run's supervisor with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		cancel(signalled((<-signals).(syscall.Signal)))
		first := time.Now()
		for s := range signals {
			// A terminal hangs up once for each of its processes that exits, and never out of impatience.
			if s != syscall.SIGHUP && time.Since(first) > echoWindow {
				os.Exit(int(exitCancelled))
			}
		}
	}()
	return ctx
}

// unlessInterrupted returns what f does, or gives f up when ctx ends. It is for reads
// and writes of pipes and terminals, which no context can stop, in a program about to exit.
func unlessInterrupted[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
