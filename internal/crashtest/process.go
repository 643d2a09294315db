package crashtest

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/worker"
)

// patience bounds a supervisor's life, with room for a badly loaded machine.
const patience = 2 * time.Minute

// A Supervisor is a process that runs one task. It ends with the test at the latest.
type Supervisor struct {
	t      testing.TB
	ctx    context.Context
	cmd    *exec.Cmd
	events *json.Decoder
	stderr bytes.Buffer
}

// Start starts a supervisor. TestMain must call [Main].
func Start(t testing.TB, c Config) *Supervisor {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	s := &Supervisor{t: t, ctx: ctx}
	self, err := os.Executable()
	s.must(err)
	config, err := json.Marshal(c)
	s.must(err)
	s.cmd = exec.CommandContext(ctx, self, configFlag)
	s.cmd.Env, s.cmd.Stdin, s.cmd.Stderr, s.cmd.WaitDelay = append(os.Environ(), c.Env...), bytes.NewReader(config), &s.stderr, time.Second
	out, err := s.cmd.StdoutPipe()
	s.must(err)
	s.events = json.NewDecoder(out)
	s.must(s.cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = s.cmd.Wait()
	})
	return s
}

func (s *Supervisor) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Supervisor) next(kind worker.EventType) (worker.Event, bool) {
	for {
		var e worker.Event
		if err := s.events.Decode(&e); err != nil || e.Type == kind || e.Type == worker.EventResult {
			return e, err == nil && e.Type == kind
		}
	}
}

// Await returns the next event of a kind, and fails the test if the run ends first.
func (s *Supervisor) Await(kind worker.EventType) worker.Event {
	s.t.Helper()
	e, ok := s.next(kind)
	if !ok {
		_ = s.cmd.Wait()
		s.t.Fatalf("the supervisor ended with no %s event: %+v\n%s", kind, e.Result, &s.stderr)
	}
	return e
}

// Kill kills the supervisor with SIGKILL, and waits for it.
func (s *Supervisor) Kill() {
	s.t.Helper()
	s.must(s.cmd.Process.Kill())
	s.Wait()
}

// Wait returns the run's result, if there was one, and whether SIGKILL ended the supervisor.
func (s *Supervisor) Wait() (res worker.Result, killed bool) {
	s.t.Helper()
	if e, ok := s.next(worker.EventResult); ok {
		res = *e.Result
	}
	_ = s.cmd.Wait()
	status := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	killed = status.Signaled() && status.Signal() == syscall.SIGKILL
	if s.ctx.Err() != nil || !killed && status.ExitStatus() != 0 || s.stderr.Len() > 0 {
		s.t.Fatalf("the supervisor ended with %v (%v)\n%s", s.cmd.ProcessState, s.ctx.Err(), &s.stderr)
	}
	return res, killed
}

// FilesHolding returns the files under root that have text in them.
func FilesHolding(root, text string) (paths []string) {
	// A file that goes meanwhile holds nothing.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// ProcessesWith returns the command lines of the processes that have text in their
// environment or arguments. It finds none on a system without /proc.
func ProcessesWith(text string) (commands []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		environ, _ := os.ReadFile(filepath.Join(dir, "environ"))
		command, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		if bytes.Contains(environ, []byte(text)) || bytes.Contains(command, []byte(text)) {
			commands = append(commands, filepath.Base(dir)+" "+string(bytes.ReplaceAll(command[:min(200, len(command))], []byte{0}, []byte(" "))))
		}
	}
	return commands
}
