package backendtest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

// Main lets the test binary serve as the program in a real pane. Call it first
// in TestMain. In such a pane it runs the program and exits; otherwise it does nothing.
func Main() {
	program, args := parseCommand(os.Args)
	if program == nil {
		return
	}
	// os.Exit(0) lingers for a second in a binary built with -race.
	syscall.Exit(int(runReal(program, args)))
}

func runReal(program Program, args []string) backend.Exit {
	winch := make(chan os.Signal, 1)
	signal.Notify(winch, syscall.SIGWINCH)
	resized := make(chan struct{}, 1)
	go func() {
		for range winch {
			await.Nudge(resized)
		}
	}()
	p := &Process{
		ReadWriter: struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stdout},
		Args: args, Env: os.Environ(), Resized: resized, host: realHost{},
	}
	var err error
	if p.Dir, err = syscall.Getwd(); err != nil {
		return p.fail(err)
	}
	if term.IsTerminal(syscall.Stdin) {
		if _, err := term.MakeRaw(syscall.Stdin); err != nil {
			return p.fail(err)
		}
	}
	return program(context.Background(), p)
}

type realHost struct{}

func (realHost) size() screen.Size {
	cols, rows, _ := term.GetSize(syscall.Stdout)
	return screen.Size{Cols: cols, Rows: rows}
}

func (realHost) pid() int { return os.Getpid() }

func (realHost) ignoreSignals() { signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM) }

func (realHost) spawn(argv []string) (int, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = os.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() { _ = cmd.Wait() }()
	return cmd.Process.Pid, nil
}

func (realHost) raise(sig syscall.Signal) {
	_ = syscall.Kill(os.Getpid(), sig)
	// Another thread may take the signal, a moment after kill returns.
	time.Sleep(100 * time.Millisecond)
}

// replace goes through sh so that the new program has a new pid, while the pane's own process lives on.
func (realHost) replace(argv []string) error {
	return syscall.Exec("/bin/sh", append([]string{"sh", "-c", `"$@"; exit $?`, "sh"}, argv...), os.Environ())
}
