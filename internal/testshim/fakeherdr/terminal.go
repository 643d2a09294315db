package fakeherdr

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/screen"
)

const (
	inputQueue  = 1024
	signalGrace = 250 * time.Millisecond
	// carried is how much output is kept to find a report that a read has cut in two.
	carried = 1024
)

var cwdReport = regexp.MustCompile("\x1b]7;(file://[^\a\x1b]*)(?:\a|\x1b\\\\)")

// A terminal is a program on a pty, and the screen that it draws.
type terminal struct {
	id    string
	pty   *ptyproc.Terminal
	proc  *ptyproc.Proc
	input chan []byte

	mu     sync.Mutex
	screen *screen.Screen
	tail   []byte
	cwd    string
	// The fake keeps no history. Scrolling back pins the viewport to what it showed.
	back    int
	pinned  *screen.Snapshot
	changed chan struct{}
}

// A view is a terminal at one moment.
type view struct {
	live, visible *screen.Snapshot
	inFrame       bool
	back          int
	cwd           string
	changed       <-chan struct{}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// spawn starts a pane's command, or a shell. The pane goes when that process does.
func (s *server) spawn(p *pane, extra map[string]string) (err error) {
	if !isDir(p.Cwd) {
		p.Cwd = os.Getenv("HOME")
	}
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	env["TERM"], env["COLORTERM"] = "xterm-256color", "truecolor"
	if s.newer() {
		env["TERM_PROGRAM"], env["TERM_PROGRAM_VERSION"] = "herdr", s.Version
	}
	maps.Copy(env, extra)
	maps.Copy(env, map[string]string{
		"HERDR_ENV": "1", "HERDR_SOCKET_PATH": s.socket(), "HERDR_BIN_PATH": s.binary(),
		"HERDR_WORKSPACE_ID": p.workspace.ID, "HERDR_TAB_ID": p.tab.ID, "HERDR_PANE_ID": p.ID,
	})
	cmd := execspec.Command{Argv: p.command, Dir: p.Cwd, Size: s.spawnSize()}
	if len(cmd.Argv) == 0 {
		cmd.Argv = []string{env["SHELL"]}
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if cmd.Path, err = execspec.LookPath(cmd.Argv[0], env["PATH"]); err != nil {
		return err
	}

	t := &terminal{id: s.terminalID(), input: make(chan []byte, inputQueue), changed: make(chan struct{})}
	if t.screen, err = screen.New(cmd.Size, screen.Options{Reply: func(reply []byte) { t.send(reply) }}); err != nil {
		return err
	}
	if t.pty, err = ptyproc.Open(cmd.Size); err != nil {
		return err
	}
	if t.proc, err = t.pty.Start(cmd, t); err != nil {
		t.pty.Close()
		return err
	}
	p.terminal = t
	go func() {
		t.feed()
		s.main.Lock()
		defer s.main.Unlock()
		if slices.Contains(s.panes(), p) {
			s.remove(p)
		}
	}()
	return nil
}

// feed types queued input until the program exits.
func (t *terminal) feed() {
	for {
		select {
		case data := <-t.input:
			_, _ = t.proc.Write(context.Background(), data)
		case <-t.proc.Done():
			return
		}
	}
}

func (t *terminal) send(data []byte) (queued bool) {
	select {
	case t.input <- data:
		return true
	default:
		return false
	}
}

// Write takes the program's output.
func (t *terminal) Write(output []byte) (int, error) {
	t.change(func() {
		_, _ = t.screen.Write(output)
		t.tail = append(t.tail, output...)
		for _, report := range cwdReport.FindAllSubmatch(t.tail, -1) {
			if dir, err := url.Parse(string(report[1])); err == nil && isDir(dir.Path) {
				t.cwd = dir.Path
			}
		}
		t.tail = slices.Delete(t.tail, 0, max(0, len(t.tail)-carried))
	})
	return len(output), nil
}

func (t *terminal) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *terminal) view() view {
	t.mu.Lock()
	defer t.mu.Unlock()
	live := t.screen.Snapshot()
	return view{live, cmp.Or(t.pinned, live), t.screen.InFrame(), t.back, t.cwd, t.changed}
}

func (t *terminal) resize(size screen.Size) {
	t.change(func() {
		_ = t.screen.Resize(size)
		_ = t.pty.Resize(size)
	})
}

func (t *terminal) scroll(lines int) {
	t.change(func() {
		if t.back = max(0, t.back+lines); t.back == 0 {
			t.pinned = nil
		} else if t.pinned == nil {
			t.pinned = t.screen.Snapshot()
		}
	})
}

// A process is herdr's record of one in the foreground.
type process struct {
	PID  int      `json:"pid"`
	Name string   `json:"name"`
	Argv []string `json:"argv"`
	env  []string
}

// foreground returns the leader of the foreground group.
func (t *terminal) foreground() (process, error) {
	var group int
	raw, err := t.pty.Master().SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { group, err = unix.IoctlGetInt(int(fd), unix.TIOCGPGRP) })
	}
	if err != nil {
		return process{}, err
	}
	return inspect(group)
}

func (t *terminal) detectAgent() string {
	leader, _ := t.foreground()
	for _, kind := range []string{"claude", "codex", "gemini", "opencode"} {
		if leader.Name == kind || slices.Contains(leader.env, "HERDR_AGENT="+kind) {
			return kind
		}
	}
	return ""
}

// end signals the pane's own groups. Like herdr, it misses whatever has left the session.
func (t *terminal) end() {
	defer t.pty.Close()
	job, err := t.foreground()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM, syscall.SIGKILL} {
		if t.proc.SignalGroup(signal); err == nil && job.PID != t.proc.PID {
			_ = syscall.Kill(-job.PID, signal)
		}
		select {
		case <-t.proc.Done():
			return
		case <-time.After(signalGrace):
		}
	}
}
