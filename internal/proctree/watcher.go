package proctree

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

//go:embed guard.awk
var guardProgram string

// sendTimeout limits a write to a watcher that someone has stopped.
const sendTimeout = 10 * time.Second

// CheckGuard returns an error matching [backend.ErrUnavailable] if a [Guard],
// or waiting for a process, cannot work on this machine.
func CheckGuard() error {
	for _, tool := range append([]string{"sh", "awk", "sleep"}, listTools()...) {
		if _, err := execspec.LookPath(tool, toolPath()); err != nil {
			return fmt.Errorf("%w: %s is needed to end programs whose owner has died; install it", backend.ErrUnavailable, tool)
		}
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	self, err := Identify(os.Getpid())
	if err == nil {
		err = self.Wait(ended)
	}
	if !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: cannot watch processes: %w; use Linux 5.3 or later with /proc, or macOS", backend.ErrUnavailable, err)
	}
	return nil
}

// A watcher is the process that runs guard.awk.
type watcher struct {
	*Child
	// commands is the watcher's input. Only we hold this end.
	commands *os.File
	// life gives end of file when the watcher has exited.
	life *os.File
}

func startWatcher() (*watcher, error) {
	if err := CheckGuard(); err != nil {
		return nil, err
	}
	input, commands, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	life, alive, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, commands.Close())
	}
	defer alive.Close()
	child, err := spawnShell(`exec awk "$1" >/dev/null 2>&1`, []string{guardProgram + listFunction}, input, nil, nil, alive)
	if err != nil {
		return nil, errors.Join(err, commands.Close(), life.Close())
	}
	return &watcher{Child: child, commands: commands, life: life}, nil
}

func (w *watcher) send(line string) error {
	_ = w.commands.SetWriteDeadline(time.Now().Add(sendTimeout))
	_, err := w.commands.WriteString(line)
	return err
}

// keepOpen starts a process that keeps files open for as long as the watcher lives.
func (w *watcher) keepOpen(files []*os.File) (*Child, error) {
	held := []*os.File{w.life, nil, nil}
	for _, file := range files {
		// Passing on a pipe itself would put our end in blocking mode.
		dup, err := NonBlocking(file)
		if err != nil {
			return nil, err
		}
		defer dup.Close()
		held = append(held, dup)
	}
	return spawnShell("read _", nil, held...)
}

func (w *watcher) stop() {
	w.SignalGroup(syscall.SIGKILL)
	w.Reap()
	_ = w.commands.Close()
	_ = w.life.Close()
}

// spawnShell starts a script that carries no marker, holds no directory, and
// outlasts the signals that may be ending us.
func spawnShell(script string, args []string, files ...*os.File) (*Child, error) {
	return Spawn(execspec.Command{
		Path: "/bin/sh",
		Argv: append([]string{"sh", "-c", "trap '' HUP INT QUIT TERM; " + script, "panekit-guard"}, args...),
		Dir:  "/",
		Env:  []string{"PATH=" + toolPath(), "LC_ALL=C", "TZ=UTC"},
	}, false, files...)
}

func toolPath() string { return execspec.SystemPath + ":" + os.Getenv("PATH") }
