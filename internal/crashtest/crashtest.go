// Package crashtest runs a task in a supervisor process that a test can kill,
// and tests with it what survives on real backends.
//
//	func TestMain(m *testing.M) { backendtest.Main(); crashtest.Main(connect); m.Run() }
//
//	s := crashtest.Start(t, crashtest.Config{ID: "job", Dir: dir, StateDir: state, DieAt: crashtest.Enter})
//	res, killed := s.Wait()
package crashtest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

// configFlag, as the test binary's only argument, makes it a supervisor that reads its Config from stdin.
const configFlag = "-crashtest.supervisor"

// Prompt is the prompt of every supervisor's task.
const Prompt = "Describe this directory.\nName each file."

// A Config says what a supervisor does.
type Config struct {
	// Address is given to Main's connect.
	Address           backend.Address
	StateDir, ID, Dir string
	Agent             backendtest.Agent
	Headless          bool
	StartTimeout      time.Duration
	// Env is added to the supervisor's environment, which its agent inherits.
	Env []string

	// DieAt, if set, makes it kill itself with SIGKILL, DieAfter after that moment.
	DieAt    Moment
	DieAfter time.Duration
	// FullAt, if set, makes its every write to a file fail from that moment, as on a full disk.
	FullAt Moment
	// Unprivileged makes it give up being root, if it is.
	Unprivileged bool
}

// Task returns the task that the supervisor runs.
func (c Config) Task() worker.Task {
	return worker.Task{ID: c.ID, Dir: c.Dir, Prompt: Prompt, Agent: c.Agent.Profile(), Headless: c.Headless}
}

// Main lets the test binary serve as a supervisor, on the backend that connect
// gives. Call it in TestMain. In a supervisor it does not return.
func Main(connect func(backend.Address) (backend.Backend, error)) {
	if len(os.Args) != 2 || os.Args[1] != configFlag {
		return
	}
	// os.Exit(0) lingers for a second in a binary built with -race.
	if err := supervise(connect); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// supervise prints the run's events, one a line.
func supervise(connect func(backend.Address) (backend.Backend, error)) error {
	var c Config
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return err
	}
	if c.Unprivileged && os.Geteuid() == 0 {
		const nobody = 65534
		if err := syscall.Setuid(nobody); err != nil {
			return err
		}
	}
	b, err := connect(c.Address)
	if err != nil {
		return err
	}
	defer b.Close()
	w, err := worker.New(tripwire{b, c.reach}, worker.Options{StateDir: c.StateDir, StartTimeout: c.StartTimeout})
	if err != nil {
		return err
	}
	defer w.Close()
	out := json.NewEncoder(os.Stdout)
	c.reach(Begin)
	run, err := w.Start(context.Background(), c.Task())
	if err != nil {
		return out.Encode(worker.Event{Type: worker.EventResult, Result: worker.Failure(err)})
	}
	for e := range run.Events(context.Background()) {
		c.reach(map[worker.EventType]Moment{worker.EventSent: Work, worker.EventSealed: Sealed}[e.Type])
		if err := out.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) reach(m Moment) {
	die := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }
	switch {
	case m == "":
	case m == c.FullAt:
		// Unlike permissions, this limit binds root too.
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{})
	case m == c.DieAt && c.DieAfter == 0:
		die()
		select {}
	case m == c.DieAt:
		time.AfterFunc(c.DieAfter, die)
	}
}
