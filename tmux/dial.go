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

const hubPrefix = "panekit_hub_"

// keeperScript runs in the hub's one window of its own, which stays current so that
// no pane is told that it has the focus. It ends the hub once nobody holds the FIFO
// $2 open, which outlasts no owner. destroy-unattached cannot do that: tmux then
// frees the session under a client that is still leaving, and crashes.
//
// A full disk has no room for the FIFO. The hub then lasts as long as the process $6.
const keeperScript = `trap '' INT QUIT TSTP; if [ "$6" = 0 ]; then command exec 3<>"$2" <"$2" 3>&- && read -r _; ` +
	`else while kill -0 "$6"; do sleep 1; done; fi; ` +
	shareGate + `; rm -f "$2"; exec "$3" -N -S "$4" kill-session -t "=$5"`

// dial attaches a control client to a new hub, and clears away what dead processes left.
func (b *Backend) dial(ctx context.Context, s *server, r reach) (*hub, error) {
	unlock, err := b.lock(ctx, s)
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer b.gate(ctx, s, (*flock.Flock).TryLockContext)()
	idleHubs, err := s.vet(ctx)
	hasPanes := false
	if errors.Is(err, errNoServer) {
		if hasPanes, err = s.restoreSocket(ctx); err == nil {
			idleHubs, err = s.vet(ctx)
		}
	}
	if len(idleHubs) > 0 {
		// Their keepers would end them at any moment, and that may be as we connect.
		for _, name := range idleHubs {
			_, _ = s.run(ctx, "-N", "kill-session", "-t", "="+name)
		}
		_, err = s.vet(ctx)
	}
	fresh := errors.Is(err, errNoServer)
	if fresh && !hasPanes {
		s.forget()
	}
	if fresh && r == mayStart {
		err = s.startable()
	}
	if err != nil {
		return nil, err
	}

	h := newHub(b, s, hubPrefix+strings.ToLower(rand.Text()[:10]))
	if err := h.start(ctx, fresh); err != nil {
		h.cutLifeline()
		_ = os.Remove(s.files)
		return nil, err
	}
	if !fresh {
		h.sweep(ctx)
	}
	b.opts.Logger.Debug("attached to tmux", "socket", s.socket, "version", s.version.name, "started", fresh)
	return h, nil
}

func (h *hub) lifelinePath() string { return filepath.Join(h.files, h.name) }

func (h *hub) cutLifeline() {
	if h.lifeline != nil {
		_ = h.lifeline.Close()
	}
	_ = os.Remove(h.lifelinePath())
}

func (h *hub) start(ctx context.Context, fresh bool) (err error) {
	if err = statefile.MkdirAll(h.files); err == nil {
		h.lifeline, err = statefile.Listen(h.lifelinePath())
	}
	if err != nil && !launcher.DiskIsFull(err) {
		return err
	}
	conn, err := control.Dial(ctx, control.Config{
		Tmux:    h.command(context.WithoutCancel(ctx), h.args(fresh)...),
		Beat:    h.b.opts.beat(),
		Parting: []string{shareGate, h.files},
	}, h)
	if errors.Is(err, control.ErrBroken) {
		err = fmt.Errorf("%w: attach to tmux at %s: %w: %w", backend.ErrUnavailable, h.socket, errRebuffed, err)
	}
	if err != nil {
		return err
	}
	h.b.mu.Lock()
	h.conn = conn
	h.b.mu.Unlock()
	blocks, err := conn.Query(ctx, new(control.Script).Add("display-message", "-p", "#{pid}.#{start_time}"))
	if err != nil {
		conn.Close()
		return err
	}
	h.instance = strings.Join(blocks[0], "")
	return nil
}

// args attaches with pause-after, so that a server whose client lags drops the
// backlog and says so, where it would grow without limit.
func (h *hub) args(fresh bool) []string {
	args := []string{"-C", "-N"}
	if fresh {
		// The message log would replay our commands. Under the default window-size,
		// a pane would start at the size of someone who is watching another.
		args = []string{"-C", "set-option", "-s", "message-limit", "0", ";", "set-option", "-gw", "window-size", "largest", ";"}
	}
	args = append(args, "new-session", "-E", "-s", h.name, "-n", "panekit", "-f", "pause-after=5", "--", "/bin/sh", "-c", keeperScript, "sh")
	owner := 0
	if h.lifeline == nil {
		owner = os.Getpid()
	}
	for _, word := range []string{h.files, h.lifelinePath(), h.binary, h.socket, h.name, strconv.Itoa(owner)} {
		// On a command line, a ";" at the end of a word would end the command.
		if start, ok := strings.CutSuffix(word, ";"); ok {
			word = start + `\;`
		}
		args = append(args, word)
	}
	return append(args,
		";", "set-option", "-t", "="+h.name+":", "destroy-unattached", "off",
		";", "set-option", "-t", "="+h.name+":", "detach-on-destroy", "on")
}
