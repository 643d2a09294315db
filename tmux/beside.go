package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/tmux/internal/control"
)

// ErrOutside means that this process does not run in a tmux pane, or not in one of the server in question.
var ErrOutside = errors.New("not running inside tmux")

var tmuxVariable = regexp.MustCompile(`(?s)^(.+),(\d+),-?\d+$`)

// EnclosingSocket returns the socket of the server in whose pane this process runs,
// for [Options.Socket]. $TMUX is believed only if the server that it names is among
// our ancestors, as daemons pass on a stale one. It does not run tmux.
func EnclosingSocket() (string, error) { return enclosingSocket(proctree.Lineage) }

func enclosingSocket(lineage func() ([]int, error)) (string, error) {
	parts := tmuxVariable.FindStringSubmatch(os.Getenv("TMUX"))
	if parts == nil {
		return "", fmt.Errorf("%w: $TMUX names no server", ErrOutside)
	}
	pids, err := lineage()
	if err != nil {
		return "", err
	}
	if pid, _ := strconv.Atoi(parts[2]); !slices.Contains(pids, pid) {
		return "", fmt.Errorf("%w: $TMUX is stale, as process %s did not start this one", ErrOutside, parts[2])
	}
	return parts[1], nil
}

func cannotSplit(cause error) error {
	return fmt.Errorf("%w: a pane can be placed beside its caller only from a pane of the same server: %w", errors.ErrUnsupported, cause)
}

func (b *Backend) checkEnclosing() error {
	socket, err := enclosingSocket(b.lineage)
	if err != nil {
		return cannotSplit(err)
	}
	theirs, _ := os.Stat(socket)
	if ours, _ := os.Stat(b.opts.Socket); !os.SameFile(theirs, ours) {
		return cannotSplit(fmt.Errorf("%w on this backend's server; set Options.Socket to %s", ErrOutside, socket))
	}
	return nil
}

// A placement is where a pane goes beside its caller.
type placement struct {
	layout.Plan
	// window is the caller's, if it is split.
	window string
}

func (o *opening) planBeside(ctx context.Context) error {
	id := os.Getenv("TMUX_PANE")
	stale := cannotSplit(fmt.Errorf("%w pane %q, which $TMUX_PANE names", ErrOutside, id))
	if !paneID.MatchString(id) {
		return stale
	}
	caller, workers, err := o.column(ctx, id)
	if errors.Is(err, backend.ErrGone) {
		return stale
	}
	if err != nil {
		return err
	}
	if pids, err := o.b.lineage(); err != nil || !slices.Contains(pids, caller.pid) {
		return errors.Join(stale, err)
	}
	// The caller's window may be linked into control sessions too. Given only the pane's id, tmux
	// might choose one of those, so we look for the session that is not one.
	homes, err := o.panesWhere(ctx, "#{&&:#{==:#{pane_id},"+id+"},#{?#{m:"+controlSessionPrefix+"*,#{session_name}},0,1}}", "#{session_id}")
	if err != nil {
		return err
	}
	if len(homes) == 0 {
		return stale
	}
	o.tag.Home = homes[0]
	o.place = placement{Plan: layout.Place(caller.rectangle(), workers)}
	if o.place.Split == layout.Tab {
		return nil
	}
	o.place.window, o.tag.Caller, o.tag.Label = caller.window, id, layout.Plain(o.spec.Label)
	return nil
}

// addMove takes the new pane from the session that it started in to its place.
func (o *opening) addMove(script *control.Script, source string) *control.Script {
	if o.place.Split == layout.Tab {
		return script.Add("move-window", "-d", "-s", source, "-t", o.tag.Home+":")
	}
	if o.tag.Label != "" {
		script.Add("select-pane", "-t", source, "-T", control.Literal(o.tag.Label))
	}
	direction := "-v"
	if o.place.Split == layout.Right {
		direction = "-h"
	}
	return script.Add("join-pane", "-d", direction, "-s", source, "-t", o.place.Target)
}

// column returns a pane and the workers that were placed beside it, by any owner.
func (cs *controlSession) column(ctx context.Context, id string) (caller description, workers []layout.Pane, err error) {
	blocks, err := cs.conn.Query(ctx, new(control.Script).Add("list-panes", "-t", id, "-F", descriptionFormat))
	if control.Missing(err) {
		err = backend.ErrGone
	}
	if err != nil {
		return caller, nil, err
	}
	for _, line := range blocks[0] {
		d, err := parseDescription(strings.TrimSpace(line))
		switch {
		case err != nil:
			return caller, nil, err
		case d.pane == id:
			caller = d
		case d.tag.Caller == id:
			workers = append(workers, d.rectangle())
		}
	}
	return caller, workers, nil
}

func (d description) rectangle() layout.Pane {
	return layout.Pane{ID: d.pane, Left: d.left, Top: d.top, Cols: d.size.Cols, Rows: d.size.Rows}
}

// balance gives the workers beside a caller equal heights, and only logs a failure. It needs the
// server's lock.
func (cs *controlSession) balance(ctx context.Context, caller string) {
	_, workers, err := cs.column(ctx, caller)
	script := cs.conn.Ping()
	for _, share := range layout.Balance(workers) {
		script.Add("resize-pane", "-t", share.ID, "-y", strconv.Itoa(share.Rows))
	}
	if err == nil {
		_, err = cs.conn.Do(ctx, script)
	}
	if err != nil {
		cs.b.opts.Logger.Debug("could not balance tmux panes", "caller", caller, "cause", err)
	}
}
