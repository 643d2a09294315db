package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
)

// socketRetry is how often a socket that tmux has been asked to make again is tried.
const socketRetry = 5 * time.Millisecond

// launchers returns the live launchers of the panes that were opened through this socket, by any owner.
func (s *server) launchers() ([]launcher.Live, error) { return launcher.Running(s.hasLaunch) }

func (s *server) hasLaunch(dir string) bool {
	return filepath.Base(filepath.Dir(dir)) == filepath.Base(s.files)
}

// restoreSocket is called when nothing listens on the socket. A cleaner of /tmp may have removed
// the socket of a server that still has our panes, and tmux makes it again on SIGUSR1. It reports
// whether there are such panes.
func (s *server) restoreSocket(ctx context.Context) (hasPanes bool, err error) {
	live, err := s.launchers()
	if len(live) == 0 {
		return false, err
	}
	i := slices.IndexFunc(live, func(l launcher.Live) bool { return isServer(l.Server) })
	if i < 0 {
		return true, nil
	}
	if os.MkdirAll(filepath.Dir(s.socket), 0o700) != nil {
		return true, nil
	}
	if syscall.Kill(live[i].Server, syscall.SIGUSR1) != nil {
		return true, nil
	}
	ctx, cancel := await.WithTimeout(ctx, launcher.HangUpTimeout)
	defer cancel()
	await.Poll(ctx, socketRetry, func() bool {
		return !errors.Is(s.listening(), errNoServer) || !isServer(live[i].Server)
	})
	return true, nil
}

// serverPID returns the process id with which a server's instance starts, or 0.
func serverPID(instance string) (pid int) {
	_, _ = fmt.Sscanf(instance, "%d.", &pid)
	return pid
}

func isServer(pid int) bool {
	seen, err := proctree.Describe(pid)
	// A process that has exited has no arguments.
	return err == nil && strings.HasPrefix(seen.Name, "tmux") && len(seen.Argv) > 0
}

// confirmGone returns nil if the process table agrees that ref's pane does not exist.
// answered is the process id of the server that said so, or 0 if none listens.
func (b *Backend) confirmGone(ctx context.Context, ref backend.Ref, answered int) error {
	s := serverAt(b.address)
	if ref.Adopted {
		if pid := serverPID(ref.Instance); pid != answered && isServer(pid) {
			return fmt.Errorf("%w: its server still runs, but not on %s; send SIGUSR1 to process %d to restore the socket", backend.ErrLost, s.socket, pid)
		}
		return nil
	}
	live, err := launcher.Running(func(dir string) bool { return filepath.Base(dir) == ref.Instance })
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(l launcher.Live) bool { return l.Server == answered })
	return launcher.ConfirmGone(ctx, live, s.socket)
}

// runtimeDirOf implements RuntimeDirOf of [launcher.Delegates].
func runtimeDirOf(dir string, ref backend.Ref) (string, bool) {
	at := ref.Address
	at.RuntimeDir = filepath.Dir(filepath.Dir(dir))
	return at.RuntimeDir, serverAt(at).hasLaunch(dir) && (ref.Pane == "" || ref.Instance == filepath.Base(dir))
}

// followWithoutFiles watches the process table for the exit of a program whose launch files have
// been removed.
func (b *Backend) followWithoutFiles(f *feed) {
	ctx, cancel := context.WithCancel(b.life)
	defer cancel()
	defer context.AfterFunc(f.life, cancel)()
	select {
	case <-f.drawn:
	case <-ctx.Done():
		return
	}
	exit, err := launcher.Live{Process: f.first}.WaitExit(ctx)
	if err != nil {
		return
	}
	// tmux answers this ping after it has sent the program's last output.
	_ = b.withControlSession(ctx, joinOnly, func(cs *controlSession) error {
		_, err := cs.conn.Do(ctx, cs.conn.Ping())
		return err
	})
	f.exited(exit)
}
