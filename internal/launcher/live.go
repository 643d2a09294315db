package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/proctree"
)

// HangUp is how long a launcher gets to follow its pane or its server when that has gone.
const HangUp = 2 * time.Second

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
		seen, err := proctree.Sight(leader.PID)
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

// lingers reports whether the launcher has seen its program end, and only keeps the pane open.
func (l Live) lingers() bool {
	helpers, _ := proctree.Rows(func(r proctree.Row) bool { return r.Parent == l.PID && r.Group == l.PID })
	return slices.ContainsFunc(helpers, func(r proctree.Row) bool {
		seen, _ := proctree.Sight(r.PID)
		return seen.Name == "sleep"
	})
}

// ConfirmGone is given the launchers of panes that the server at socket does not have,
// or that have no server there. It returns nil once they have all gone.
//
// Nobody can reach such a pane to destroy it, so it closes one whose program has ended.
// If a program still runs it ends nothing, and its error matches [backend.ErrLost].
func ConfirmGone(ctx context.Context, launchers []Live, socket string) error {
	waiting, cancel := await.WithTimeout(ctx, HangUp)
	defer cancel()
	for _, l := range launchers {
		if l.Wait(waiting) == nil {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if !l.lingers() {
			return fmt.Errorf("%w: the pane's process %d still runs, but no server on %s leads to it; stop its run, or end that process",
				backend.ErrLost, l.PID, socket)
		}
		if err := proctree.End(ctx, l.Tree(""), proctree.Grace); err != nil {
			return err
		}
	}
	return nil
}
