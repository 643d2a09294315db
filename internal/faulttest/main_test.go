package faulttest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux"
)

const runtimeVar = "PANEKIT_RUNTIME_DIR"

func TestMain(m *testing.M) {
	backendtest.Main()
	fakeherdr.Main()
	ownerMain()
	os.Exit(tmuxtest.Run(m))
}

// connect leaves every choice that it can to the environment, as paneworker does.
func connect(at backend.Address) (backend.Backend, error) {
	switch at.Backend {
	case "tmux":
		return tmux.New(tmux.Options{Owner: at.Owner, Socket: at.Socket})
	case "herdr":
		return herdr.New(herdr.Options{Owner: at.Owner, Socket: at.Socket})
	}
	return subprocess.New(subprocess.Options{})
}

// A site is one backend with a private server and runtime directory. It sets the environment.
type site struct {
	*testing.T
	ctx     context.Context
	at      backend.Address
	runtime string
	// herdr is set if that is the backend.
	herdr *fakeherdr.Herdr
}

func onEach(t *testing.T, names []string, test func(*site)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(newSite(t, name)) })
	}
}

var (
	multiplexers = []string{"tmux", "herdr"}
	allBackends  = []string{"subprocess", "tmux", "herdr"}
)

func newSite(t *testing.T, name string) *site {
	s := &site{T: t, ctx: awaittest.Context(t), at: backend.Address{Backend: name, Owner: tmuxtest.Owner()}}
	s.runtime = s.shortDir()
	t.Setenv(runtimeVar, s.runtime)
	switch name {
	case "tmux":
		t.Setenv("PATH", filepath.Dir(tmuxtest.Real(t)[0].Binary)+":"+os.Getenv("PATH"))
	case "herdr":
		s.herdr = fakeherdr.Start(t, fakeherdr.Options{})
		s.at.Socket = s.herdr.Socket
		t.Setenv("HERDR_BIN_PATH", s.herdr.Binary)
	}
	return s
}

// shortDir returns a directory whose path leaves room for a socket's name.
func (s *site) shortDir() string {
	dir, err := os.MkdirTemp("/tmp", "pf")
	s.ok(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// must unwraps a call's results: must(f())(s).
func must[T any](value T, err error) func(*site) T {
	return func(s *site) T {
		s.Helper()
		s.ok(err)
		return value
	}
}

func (s *site) backend() backend.Backend {
	b := must(connect(s.at))(s)
	s.Cleanup(func() { _ = b.Close() })
	return b
}

// gated is a script that exits with 7 once the file "gate" exists.
const gated = "echo ready; until [ -e gate ]; do sleep 0.05; done; exit 7"

// open runs a script in dir, and waits until it has printed "ready".
func (s *site) open(b backend.Backend, dir, script string) backend.Pane {
	s.Helper()
	pane := must(b.Open(s.ctx, backend.Spec{Name: "job", Argv: []string{"sh", "-c", script}, Dir: dir}))(s)
	awaittest.Eventually(s, "the program is ready", func() bool { return strings.Contains(must(pane.Snapshot(s.ctx))(s).Text(), "ready") })
	return pane
}

// hostsOf returns the process with that id and, on a multiplexer, its launcher. On tmux the
// server follows. All of them must end with the pane, and any that does not ends with the test.
func (s *site) hostsOf(pid int) []proctree.Process {
	s.Helper()
	line := append([]int{pid}, must(proctree.Ancestors(pid))(s)...)
	var processes []proctree.Process
	for _, pid := range line[:map[string]int{"subprocess": 1, "herdr": 2, "tmux": 3}[s.at.Backend]] {
		p := must(proctree.Identify(pid))(s)
		s.Cleanup(func() { _ = proctree.End(context.WithoutCancel(s.ctx), p.Tree(""), 0) })
		processes = append(processes, p)
	}
	return processes
}

func (s *site) awaitEnd(processes []proctree.Process) {
	s.Helper()
	for i, p := range processes {
		if err := p.Wait(s.ctx); err != nil {
			s.Fatalf("process %d of %v has not ended: %v", i, processes, err)
		}
	}
}

func (s *site) is(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s gave %v, want %v", what, err, want)
	}
}

func (s *site) openGate(dir string) { s.ok(os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600)) }
