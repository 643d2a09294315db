package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const asMain = "TAILPANE_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() (saw string, ok bool)) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		saw, ok := holds()
		if ok {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited for %q, and saw:\n%s", what, saw[max(0, len(saw)-2000):])
		}
	}
}

// A file collects a process's output.
type file string

func (f file) text() string {
	text, _ := os.ReadFile(string(f))
	return string(text)
}

func (f file) await(t *testing.T, want string) {
	t.Helper()
	eventually(t, want, func() (string, bool) { text := f.text(); return text, strings.Contains(text, want) })
}

// A server is a private tmux server whose pane %0 prints what is written to pane.
type server struct {
	t           *testing.T
	dir, socket string
	pane        *os.File
}

func startServer(t *testing.T) *server {
	t.Parallel()
	if _, err := exec.LookPath("tmux"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal("CI is set, and tmux is not installed")
		}
		t.Skip("tmux is not installed")
	}
	dir := must(os.MkdirTemp("/tmp", "tailpane")) //nolint:usetesting // a socket's path must be short
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &server{t: t, dir: dir, socket: filepath.Join(dir, "tmux")}
	fifo := filepath.Join(dir, "fifo")
	must(exec.Command("mkfifo", fifo).Output())
	s.tmux("-f", os.DevNull, "new-session", "-d", "cat", fifo, ";", "new-session", "-d", "cat", "-")
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", s.socket, "kill-server").Run() })
	s.pane = must(os.OpenFile(fifo, os.O_WRONLY, 0))
	t.Cleanup(func() { s.pane.Close() })
	return s
}

func (s *server) tmux(args ...string) string {
	s.t.Helper()
	out, err := exec.Command("tmux", append([]string{"-u", "-S", s.socket}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

// show prints text in the pane, and waits until its last line is on tmux's screen.
func (s *server) show(text string) {
	s.t.Helper()
	must(io.WriteString(s.pane, text))
	last := strings.TrimSpace(text)
	last = last[strings.LastIndexByte(last, '\n')+1:]
	eventually(s.t, last, func() (string, bool) {
		screen := s.tmux("capture-pane", "-p", "-t", "%0")
		return screen, strings.Contains(screen, last)
	})
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr file
}

// tailpane starts the program with s as the server that tmux would use.
func (s *server) tailpane(args ...string) *process {
	dir := s.t.TempDir()
	stdout, stderr := must(os.Create(filepath.Join(dir, "out"))), must(os.Create(filepath.Join(dir, "err")))
	defer stdout.Close()
	defer stderr.Close()
	cmd := exec.CommandContext(s.t.Context(), must(os.Executable()), args...)
	cmd.Env = append(os.Environ(), asMain+"=1", "TMUX="+s.socket+",0,0", "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() })
	return &process{s.t, cmd, file(stdout.Name()), file(stderr.Name())}
}

func (s *server) keeper() (*process, string) {
	path := filepath.Join(s.dir, "keeper")
	p := s.tailpane("--serve", path)
	p.stderr.await(s.t, "serving")
	return p, path
}

// expectExit waits for the process to end with status, having said message.
func (p *process) expectExit(status int, message string) {
	p.t.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	if err := p.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status || !strings.Contains(p.stderr.text(), message) {
		p.t.Fatalf("%q: status %d, want %d and %q; stderr:\n%s", p.cmd.Args[1:], got, status, message, p.stderr.text())
	}
}

// stopAfter interrupts the process once it has printed text, and returns its cursor, if any.
func (p *process) stopAfter(text string) string {
	p.t.Helper()
	p.stdout.await(p.t, text)
	_ = p.cmd.Process.Signal(os.Interrupt)
	p.expectExit(0, "")
	_, cursor, _ := strings.Cut(p.stderr.text(), "resume with --cursor ")
	return strings.TrimSpace(cursor)
}

func (p *process) expectPrinted(want string, missed bool) {
	p.t.Helper()
	if got := p.stdout.text(); got != want {
		p.t.Errorf("printed %q, want %q", got, want)
	}
	if got := strings.Contains(p.stderr.text(), "missed"); got != missed {
		p.t.Errorf("missed is %v; stderr:\n%s", got, p.stderr.text())
	}
}
