package launcher_test

import (
	"encoding/gob"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/ptyproc"
)

// seen is what the test binary, run as "dump FILE", was given.
type seen struct {
	Argv, Env []string
	Dir       string
}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "dump" {
		dir, _ := syscall.Getwd()
		file, err := os.Create(os.Args[2])
		if err != nil || gob.NewEncoder(file).Encode(seen{os.Args, os.Environ(), dir}) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

var bounded = awaittest.Context

func eventually(t testing.TB, what func() string, done func() bool) {
	t.Helper()
	for ctx := bounded(t); !done(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal("still waiting for " + what())
		}
	}
}

// eachShell runs test under every shell here that may be a system's sh, by that name.
func eachShell(t *testing.T, test func(*testing.T, launcher.Options)) {
	for _, name := range []string{"dash", "bash"} {
		t.Run(name, func(t *testing.T) {
			path, err := exec.LookPath(name)
			if err != nil {
				t.Skipf("no %s here", name)
			}
			t.Parallel()
			sh := filepath.Join(t.TempDir(), "sh")
			awaittest.Must(0, os.Symlink(path, sh))
			test(t, launcher.Options{Shell: sh})
		})
	}
}

func script(text string) execspec.Command {
	return execspec.Command{Path: "/bin/sh", Argv: []string{"/bin/sh", "-c", text}, Dir: "/", Env: []string{"PATH=/usr/bin:/bin"}}
}

// A pane is a launcher on a real pty, as a multiplexer would run it.
type pane struct {
	*launcher.Launcher
	t      testing.TB
	dir    string
	master *os.File
	leader *os.Process
	// announced gets the status in the output. closed means that nothing holds the terminal any more.
	announced chan backend.Exit
	closed    chan struct{}

	mu          sync.Mutex
	output, raw strings.Builder
}

func start(t testing.TB, cmd execspec.Command, opts launcher.Options, paneEnv ...string) *pane {
	dir := filepath.Join(t.TempDir(), "it's a $(dir)\n")
	p := &pane{
		Launcher: awaittest.Must(launcher.Prepare(dir, cmd, opts)), t: t, dir: dir,
		announced: make(chan backend.Exit, 1), closed: make(chan struct{}),
	}
	leader := exec.Command(p.Argv()[0], p.Argv()[1:]...)
	leader.Env = append([]string{"PATH=/nowhere", "TERM=panes"}, paneEnv...)
	ptyproc.OnFixedStack(func() { p.master = awaittest.Must(pty.Start(leader)) })
	p.leader = leader.Process
	go func() {
		defer close(p.closed)
		scanner, buf := p.Scanner(), make([]byte, 4096)
		for {
			n, err := p.master.Read(buf)
			if err != nil {
				return
			}
			out, exit, exited := scanner.Scan(buf[:n])
			p.mu.Lock()
			p.output.Write(out)
			p.raw.Write(buf[:n])
			p.mu.Unlock()
			if exited {
				p.announced <- exit
			}
		}
	}()
	t.Cleanup(func() {
		_ = leader.Process.Signal(syscall.SIGHUP)
		_ = leader.Wait()
		p.waitClosed()
		_ = p.master.Close()
	})
	return p
}

func (p *pane) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *pane) waitFor(text string) {
	p.t.Helper()
	eventually(p.t, func() string { return text + " in " + p.text() }, func() bool { return strings.Contains(p.text(), text) })
}

func (p *pane) press(keys string) { awaittest.Must(p.master.WriteString(keys)) }

func (p *pane) waitClosed() {
	select {
	case <-p.closed:
	case <-time.After(time.Minute):
		p.t.Error("a process still holds the terminal")
	}
}

// wantEnd checks both reports of the exit, and all that was printed before it.
func (p *pane) wantEnd(exit backend.Exit, output string) {
	p.t.Helper()
	ctx := bounded(p.t)
	if got, err := p.WaitExit(ctx); err != nil || got != exit {
		p.t.Fatalf("WaitExit = %v, %v; want %v. Output: %q", got, err, exit, p.text())
	}
	select {
	case got := <-p.announced:
		if got != exit || p.text() != output {
			p.t.Fatalf("announced %v after %q, want %v after %q", got, p.text(), exit, output)
		}
	case <-ctx.Done():
		p.t.Fatalf("no announcement in %q", p.text())
	}
}
