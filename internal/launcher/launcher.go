// Package launcher runs a program in a multiplexer's pane under a small sh
// script, so that no shell reads the program's input and neither its exit status
// nor its last screen is lost.
//
//	l, err := launcher.Prepare(dir, cmd, launcher.Options{PaneVars: []string{"TMUX", "TMUX_PANE"}})
//	// Have the multiplexer run l.Argv() in a new pane.
//	pid, err := l.WaitPID(ctx)
//	l.Release()
//	exit, err := l.WaitExit(ctx) // or feed the pane's output to l.Scanner()
//	err = l.Remove()
//
// The program leads a process group of its own, and is continued whenever it is
// stopped. After it ends the launcher lingers, discarding input, until the pane is
// closed or [Options.Linger] has passed. A launcher whose pane is closed first
// records no status. It needs dash or bash as sh, and an env that knows -S.
package launcher

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/statefile"
)

// defaultLinger is long enough for an owner that restarts next day to find the last screen.
const defaultLinger = 24 * time.Hour

// The files of one launch. launcher.sh names some of them too.
const (
	recordFile   = "launcher.json"
	launcherFile = "launcher.sh"
	commandFile  = "command.sh"
	pidFile      = "pid"
	statusFile   = "status"
	// These two are [statefile.Notifier]s. Panes that are running know them by these names.
	pidFIFO  = "pid.bell"
	exitFIFO = "exit.bell"
)

const recordVersion = 1

type record struct {
	Token  string `json:"token"`
	Shell  string `json:"shell"`
	AsPath bool   `json:"as_path,omitempty"`
}

// Options adjust a launch. The zero value works.
type Options struct {
	// PaneVars names, in full, the variables beside TERM and COLORTERM that the
	// program takes from its pane unless the command sets them.
	PaneVars []string
	// Linger bounds how long the pane outlives the program, rounded up to a
	// second. Zero means a day.
	Linger time.Duration
	// AnnounceAsPath makes the announcement of the exit an OSC 7, whose text tmux
	// keeps as #{pane_path}. See [Launcher.Announced].
	AnnounceAsPath bool
	// Shell is the path of the POSIX shell. Empty means /bin/sh.
	Shell string
}

// A Launcher is one launch's files. It is safe for concurrent use, by several
// processes too.
type Launcher struct {
	dir    string
	record record
	// commandLock is Prepare's lock on the command, and nil after Open.
	commandLock *statefile.Lock
}

// Prepare writes a launch into the private directory dir, replacing any earlier
// one. The command's environment is on disk from now until the launcher starts,
// so call [Launcher.Remove] if the pane cannot be opened, and
// [Launcher.Release] once it has started.
func Prepare(dir string, cmd execspec.Command, opts Options) (*Launcher, error) {
	if len(cmd.Argv) == 0 || !filepath.IsAbs(cmd.Path) || !filepath.IsAbs(cmd.Dir) || opts.Linger < 0 {
		return nil, fmt.Errorf("%w: a launch needs a resolved command and a linger that is not negative", backend.ErrInvalid)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &Launcher{dir: dir, record: record{Token: rand.Text(), Shell: cmp.Or(opts.Shell, "/bin/sh"), AsPath: opts.AnnounceAsPath}}
	command, err := l.commandScript(cmd, opts)
	if err != nil {
		return nil, err
	}
	if err := statefile.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("prepare the launcher: %w", err)
	}
	if err := l.writeFiles(opts, command); err != nil {
		return nil, fmt.Errorf("prepare the launcher: %w", errors.Join(err, l.Remove()))
	}
	return l, nil
}

func (l *Launcher) writeFiles(opts Options, command []byte) error {
	// The shell fills these two. We make them, so that they are private whatever its umask.
	for _, name := range []string{pidFile, statusFile} {
		if err := statefile.Write(l.path(name), nil, statefile.Atomic); err != nil {
			return err
		}
	}
	for _, name := range []string{pidFIFO, exitFIFO} {
		if err := statefile.MakeNotifier(l.path(name)); err != nil {
			return err
		}
	}
	if err := statefile.Write(l.path(launcherFile), l.launcherScript(opts), statefile.Atomic); err != nil {
		return err
	}
	if err := statefile.WriteJSON(l.path(recordFile), recordVersion, l.record, statefile.Atomic); err != nil {
		return err
	}
	return l.writeCommand(command)
}

// Open returns the launch that was prepared in dir, by this process or another.
// Its error matches [fs.ErrNotExist] if there is none.
func Open(dir string) (*Launcher, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &Launcher{dir: dir}
	if err := statefile.ReadJSON(l.path(recordFile), recordVersion, &l.record); err != nil {
		return nil, fmt.Errorf("open the launcher: %w", err)
	}
	return l, nil
}

// WithoutFiles stands for the launch in dir once its files have been removed.
// What reads them fails with [fs.ErrNotExist].
func WithoutFiles(dir string) *Launcher { return &Launcher{dir: dir} }

// Argv is what the pane must run, as its session's leader. It holds no value of the command's.
func (l *Launcher) Argv() []string { return []string{l.record.Shell, l.path(launcherFile)} }

// Remove is [Remove] of l's directory.
func (l *Launcher) Remove() error {
	defer l.Release()
	return Remove(l.dir)
}

// Remove deletes the launch in dir, whole or half made, and dir if that empties
// it. Those who wait on it fail with [fs.ErrNotExist]. It is idempotent.
func Remove(dir string) error {
	var errs []error
	for _, name := range []string{commandFile, recordFile, launcherFile, pidFile, statusFile, pidFIFO, exitFIFO} {
		path := filepath.Join(dir, name)
		if name == pidFIFO || name == exitFIFO {
			errs = append(errs, statefile.Notify(path))
		}
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	_ = os.Remove(dir) // It may hold the backend's files too.
	return errors.Join(errs...)
}

func (l *Launcher) path(name string) string { return filepath.Join(l.dir, name) }
