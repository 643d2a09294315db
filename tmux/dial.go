package tmux

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/tmux/internal/control"
)

// controlSessionPrefix starts the name of every control session, including those of other releases.
const controlSessionPrefix = "panekit_hub_"

// cleanupScript runs in the control session's only window of its own. That window stays current,
// so that no pane is told that it has the focus. The script ends the session once nobody has the
// FIFO $2 open, which happens at the latest when our process dies. The destroy-unattached option
// cannot do that job: tmux then frees the session under a client that is still leaving, and
// crashes.
//
// A full disk has no room for the FIFO. The session then lasts as long as the process $6.
const cleanupScript = `trap '' INT QUIT TSTP; if [ "$6" = 0 ]; then command exec 3<>"$2" <"$2" 3>&- && read -r _; ` +
	`else while kill -0 "$6"; do sleep 1; done; fi; ` +
	shareDirLock + `; rm -f "$2"; exec "$3" -N -S "$4" kill-session -t "=$5"`

// dial attaches a control client to a new control session, and clears away what dead processes left.
func (b *Backend) dial(ctx context.Context, s *server, r connectMode) (*controlSession, error) {
	unlock, err := b.lock(ctx, s)
	if err != nil {
		return nil, err
	}
	defer unlock()
	unlockDir := b.lockDir(ctx, s, (*flock.Flock).TryLockContext)
	defer unlockDir()
	idleSessions, err := s.checkUsable(ctx)
	hasPanes := false
	if errors.Is(err, errNoServer) {
		if hasPanes, err = s.restoreSocket(ctx); err == nil {
			idleSessions, err = s.checkUsable(ctx)
		}
	}
	if len(idleSessions) > 0 {
		// Their clean-up scripts could end these sessions just as we connect, which can crash tmux. So we
		// end them first.
		for _, name := range idleSessions {
			_, _ = s.run(ctx, "-N", "kill-session", "-t", "="+name)
		}
		_, err = s.checkUsable(ctx)
	}
	fresh := errors.Is(err, errNoServer)
	if fresh && !hasPanes {
		s.removeFiles()
	}
	if fresh && r == mayStart {
		err = s.startable()
	}
	if err != nil {
		return nil, err
	}

	cs := newControlSession(b, s, controlSessionPrefix+strings.ToLower(rand.Text()[:10]))
	if err := cs.start(ctx, fresh); err != nil {
		cs.closeOwnerFIFO()
		_ = os.Remove(s.files)
		return nil, err
	}
	if !fresh {
		cs.sweep(ctx)
	}
	b.opts.Logger.Debug("attached to tmux", "socket", s.socket, "version", s.version.name, "started", fresh)
	return cs, nil
}

func (cs *controlSession) ownerFIFOPath() string { return filepath.Join(cs.files, cs.name) }

func (cs *controlSession) closeOwnerFIFO() {
	if cs.ownerFIFO != nil {
		_ = cs.ownerFIFO.Close()
	}
	_ = os.Remove(cs.ownerFIFOPath())
}

func (cs *controlSession) start(ctx context.Context, fresh bool) (err error) {
	if err = statefile.MkdirAll(cs.files); err == nil {
		cs.ownerFIFO, err = statefile.Listen(cs.ownerFIFOPath())
	}
	if err != nil && !launcher.DiskIsFull(err) {
		return err
	}
	conn, err := control.Dial(ctx, control.Config{
		Tmux:    cs.command(context.WithoutCancel(ctx), cs.args(fresh)...),
		Beat:    cs.b.opts.heartbeat(),
		Parting: []string{shareDirLock, cs.files},
	}, cs)
	if errors.Is(err, control.ErrBroken) {
		err = fmt.Errorf("%w: attach to tmux at %s: %w: %w", backend.ErrUnavailable, cs.socket, errClientRefused, err)
	}
	if err != nil {
		return err
	}
	cs.b.mu.Lock()
	cs.conn = conn
	cs.b.mu.Unlock()
	blocks, err := conn.Query(ctx, new(control.Script).Add("display-message", "-p", "#{pid}.#{start_time}"))
	if err != nil {
		conn.Close()
		return err
	}
	cs.instance = strings.Join(blocks[0], "")
	return nil
}

// args returns the arguments of the control client. With pause-after, a server drops the output
// that a slow client has not read, and says so. Otherwise that output would grow without limit.
func (cs *controlSession) args(fresh bool) []string {
	args := []string{"-C", "-N"}
	if fresh {
		// The message log would replay our commands. Under the default window-size,
		// a pane would start at the size of someone who is watching another.
		args = []string{"-C", "set-option", "-s", "message-limit", "0", ";", "set-option", "-gw", "window-size", "largest", ";"}
	}
	args = append(args, "new-session", "-E", "-s", cs.name, "-n", "panekit", "-f", "pause-after=5", "--", "/bin/sh", "-c", cleanupScript, "sh")
	owner := 0
	if cs.ownerFIFO == nil {
		owner = os.Getpid()
	}
	for _, word := range []string{cs.files, cs.ownerFIFOPath(), cs.binary, cs.socket, cs.name, strconv.Itoa(owner)} {
		// On a command line, a ";" at the end of a word would end the command.
		if start, ok := strings.CutSuffix(word, ";"); ok {
			word = start + `\;`
		}
		args = append(args, word)
	}
	return append(args,
		";", "set-option", "-t", "="+cs.name+":", "destroy-unattached", "off",
		";", "set-option", "-t", "="+cs.name+":", "detach-on-destroy", "on")
}
