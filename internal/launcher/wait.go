package launcher

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/statefile"
)

// PID returns the program's process id, which is also its group's, once it has one.
// The id stays on record after the program has ended.
func (l *Launcher) PID() (pid int, ok bool, err error) { return l.number(pidFile) }

// Exit returns the program's status, once it has ended.
func (l *Launcher) Exit() (exit backend.Exit, ok bool, err error) {
	status, ok, err := l.number(statusFile)
	return backend.Exit(status), ok, err
}

// WaitPID blocks until the process that becomes the program has deleted the
// command from disk and is about to exec. If that process is killed sooner the
// error matches [backend.ErrExited]. Bound ctx: a pane may never run the launcher.
func (l *Launcher) WaitPID(ctx context.Context) (pid int, err error) {
	err = l.await(ctx, pidFIFO, func() (bool, error) {
		// The status is read first, so that a program which starts and ends between the two reads is still
		// seen to have a pid.
		exit, ended, err := l.Exit()
		if err != nil {
			return false, err
		}
		var ok bool
		if pid, ok, err = l.PID(); err == nil && !ok && ended {
			err = fmt.Errorf("%w before it started, with %v", backend.ErrExited, exit)
		}
		return ok, err
	})
	return pid, err
}

// WaitExit blocks until the program has ended. The multiplexer may not have read
// its last output yet: where that matters, use [Launcher.Scanner]. It does not
// return for a pane that is closed under the launcher, so end ctx then.
func (l *Launcher) WaitExit(ctx context.Context) (exit backend.Exit, err error) {
	err = l.await(ctx, exitFIFO, func() (ok bool, err error) {
		exit, ok, err = l.Exit()
		return ok, err
	})
	return exit, err
}

func (l *Launcher) await(ctx context.Context, name string, done func() (bool, error)) error {
	if ok, err := done(); ok || err != nil {
		return err
	}
	notifier, err := statefile.Listen(l.path(name))
	if err != nil {
		return err
	}
	defer func() {
		// A notification reaches only one waiter, so each wakes the next as it leaves.
		_ = notifier.Notify()
		_ = notifier.Close()
	}()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := notifier.Wait(ctx); err != nil {
			return err
		}
	}
}

// number reads a file that the shell fills once, with a number and a newline.
func (l *Launcher) number(name string) (int, bool, error) {
	data, err := os.ReadFile(l.path(name))
	if err != nil {
		return 0, false, err
	}
	line, _, whole := strings.Cut(string(data), "\n")
	if !whole {
		return 0, false, nil
	}
	n, err := strconv.ParseUint(line, 10, 31)
	if err != nil {
		return 0, false, &statefile.FormatError{Path: l.path(name), Err: fmt.Errorf("%w: %w", statefile.ErrCorrupt, err)}
	}
	return int(n), true, nil
}
