package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/internal/control"
)

var paneID = regexp.MustCompile(`^%(0|[1-9][0-9]{0,8})$`)

// panesWhere expands format for each pane that meets condition, once for each session that it is in.
func (cs *controlSession) panesWhere(ctx context.Context, condition, format string) ([]string, error) {
	blocks, err := cs.conn.Query(ctx, new(control.Script).Add("list-panes", "-a", "-F", "#{?"+condition+","+format+",-}"))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(blocks[0], func(line string) bool { return line == "-" }), nil
}

// A description is a pane as tmux sees it now.
type description struct {
	pane, window, tty string
	// pid is the pane's first process.
	pid       int
	left, top int
	size      screen.Size
	dead      bool
	// status is set for a dead pane, if tmux knows it.
	status, signal string
	tag            tag
	// sessions names those that the window is linked into.
	sessions []string
	// links is how many sessions the window is linked into. For a moment it can be too high.
	links int
}

const descriptionFormat = "#{pane_id} #{window_id} :#{pane_tty} #{pane_pid} #{pane_left} #{pane_top} #{pane_width} #{pane_height} #{pane_dead}" +
	" #{window_linked_sessions}|#{pane_dead_status}|#{pane_dead_signal}|#{" + tagOption + "}|#{window_linked_sessions_list}"

// describe returns a script whose second block describes pane. The first command
// is there to fail if the pane is gone, which display-message does not.
func describe(pane string) *control.Script {
	return new(control.Script).Add("has-session", "-t", pane).Add("display-message", "-p", "-t", pane, descriptionFormat)
}

func described(blocks []control.Block, err error) (description, error) {
	if err != nil {
		return description{}, err
	}
	return parseDescription(strings.Join(blocks[1], ""))
}

func parseDescription(line string) (d description, err error) {
	parts := strings.SplitN(line, "|", 5)
	_, err = fmt.Sscan(parts[0], &d.pane, &d.window, &d.tty, &d.pid, &d.left, &d.top, &d.size.Cols, &d.size.Rows, &d.dead, &d.links)
	if err != nil || len(parts) < 5 {
		return d, fmt.Errorf("tmux described a pane as %.100q, which panekit cannot read", line)
	}
	d.tty = d.tty[1:]
	d.status, d.signal = parts[1], parts[2]
	d.tag = decodeTag(d.pane, parts[3])
	d.sessions = strings.Split(parts[4], ",")
	return d, nil
}

// abandoned reports whether only control sessions keep the pane's window alive.
func (d description) abandoned() bool {
	// The list may leave out a person's session whose name is empty. A person's pane is checked again
	// at each heartbeat, so a wrong answer here is soon corrected.
	if d.tag.Instance == "" && d.links > len(d.sessions) {
		return false
	}
	return !slices.ContainsFunc(d.sessions, func(name string) bool { return !strings.HasPrefix(name, controlSessionPrefix) })
}

// firstProcess is zero only if the process has certainly gone.
func (d description) firstProcess() (proctree.Process, error) {
	first, err := proctree.Identify(d.pid)
	if errors.Is(err, os.ErrProcessDone) {
		err = nil
	}
	return first, err
}

func (d description) exit() backend.Exit {
	if status, err := strconv.Atoi(d.status); err == nil {
		return backend.Exit(status)
	}
	// On macOS tmux gives a signal's name, such as "kill".
	number, _ := strconv.Atoi(d.signal)
	if signal := cmp.Or(number, int(unix.SignalNum("SIG"+strings.ToUpper(d.signal)))); signal != 0 {
		return backend.Exit(128 + signal)
	}
	return backend.ExitUnknown
}
