package crashtest

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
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

// Signal sends the supervisor a signal.
func (s *Supervisor) Signal(sig syscall.Signal) {
	s.t.Helper()
	s.must(s.cmd.Process.Signal(sig))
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
		res = e.Result
	}
	_ = s.cmd.Wait()
	status := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	killed = status.Signaled() && status.Signal() == syscall.SIGKILL
	if s.ctx.Err() != nil || !killed && status.ExitStatus() != 0 || s.stderr.Len() > 0 {
		s.t.Fatalf("the supervisor ended with %v (%v)\n%s", s.cmd.ProcessState, s.ctx.Err(), &s.stderr)
	}
	return res, killed
}
