package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/proctree"
)

// HangUpTimeout is how long a launcher gets to exit after its pane or its server has gone.
const HangUpTimeout = 2 * time.Second

const (
	// exitVar holds the program's status in the environment of the sleep that launcher.sh lingers with.
	exitVar = "PANEKIT_EXIT"
	// exitRetry is how often a launcher is checked between its program's exit and the start of that
	// sleep.
	exitRetry = 5 * time.Millisecond
)

// A Live is a launcher that is running. A launcher lives exactly as long as its pane,
// so the process table says whether a pane exists when sockets and files cannot.
type Live struct {
	proctree.Process
	// Server is the process id of its parent.
	Server int
	// Argv is what [Launcher.Argv] gave, and Dir is the directory of its files, which may be gone.
	Argv []string
	Dir  string
}

// Running returns this user's live launchers whose directory matches.
func Running(match func(dir string) bool) ([]Live, error) {
	leaders, err := proctree.Rows(func(r proctree.Row) bool { return r.PID == r.Session })
	if err != nil {
		return nil, err
	}
	var found []Live
	for _, leader := range leaders {
		seen, err := proctree.Describe(leader.PID)
		if errors.Is(err, os.ErrProcessDone) || errors.Is(err, os.ErrPermission) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !seen.OurUser || len(seen.Argv) != 2 || filepath.Base(seen.Argv[1]) != launcherFile {
			continue
		}
		if dir := filepath.Dir(seen.Argv[1]); match(dir) {
			found = append(found, Live{Process: leader.Process, Server: leader.Parent, Argv: seen.Argv, Dir: dir})
		}
	}
	return found, nil
}

// Program returns the launcher's program, which is zero if that is not running.
func (l Live) Program() (proctree.Process, error) {
	// The launcher's other children stay in its own group.
	jobs, err := proctree.Rows(func(r proctree.Row) bool { return r.Parent == l.PID && r.Group != l.PID })
	if len(jobs) == 0 {
		return proctree.Process{}, err
	}
	return jobs[0].Process, nil
}

// Exit is [Launcher.Exit] without files. It reports whether the launcher has seen its program end
// and only keeps the pane open. The status is unknown if the system hides a process's environment.
func (l Live) Exit() (exit backend.Exit, ended bool) {
	helpers, _ := proctree.Rows(func(r proctree.Row) bool { return r.Parent == l.PID && r.Group == l.PID })
	for _, helper := range helpers {
		if seen, _ := proctree.Describe(helper.PID); len(seen.Argv) == 0 || filepath.Base(seen.Argv[0]) != "sleep" {
			continue
		}
		if status, err := strconv.Atoi(helper.Getenv(exitVar)); err == nil {
			return backend.Exit(status), true
		}
		return backend.ExitUnknown, true
	}
	return backend.ExitUnknown, false
}

// WaitExit is [Launcher.WaitExit] without files. The status is unknown if the launcher has gone.
func (l Live) WaitExit(ctx context.Context) (backend.Exit, error) {
	for {
		exit, ended := l.Exit()
		if running, err := l.Running(); ended || !running && err == nil {
			return exit, nil
		}
		if program, _ := l.Program(); program.PID != 0 {
			_ = program.Wait(ctx) // The next look decides.
		}
		if !await.Pause(ctx, exitRetry) {
			return backend.ExitUnknown, ctx.Err()
		}
	}
}

// ConfirmGone is given the launchers of panes that the server at socket does not have,
// or that have no server there. It returns nil once they have all gone.
//
// Nobody can reach such a pane to destroy it, so it closes one whose program has ended.
// If a program still runs it ends nothing, and its error matches [backend.ErrLost].
func ConfirmGone(ctx context.Context, launchers []Live, socket string) error {
	waiting, cancel := await.WithTimeout(ctx, HangUpTimeout)
	defer cancel()
	for _, l := range launchers {
		if l.Wait(waiting) == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, ended := l.Exit(); !ended {
			return fmt.Errorf("%w: the pane's process %d still runs, but no server on %s leads to it; stop its run, or end that process",
				backend.ErrLost, l.PID, socket)
		}
		if err := proctree.End(ctx, l.Tree(""), proctree.Grace); err != nil {
			return err
		}
	}
	return nil
}
