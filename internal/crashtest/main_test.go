package crashtest_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux"
)

// The supervisor learns from these which multiplexer to run, and how long to bear with it.
const (
	binaryVar   = "CRASHTEST_BINARY"
	patienceVar = "CRASHTEST_PATIENCE"
)

func TestMain(m *testing.M) {
	fakeherdr.Main()
	backendtest.Main()
	crashtest.Main(connect)
	os.Exit(tmuxtest.Run(m))
}

func connect(at backend.Address) (backend.Backend, error) {
	patience, _ := time.ParseDuration(os.Getenv(patienceVar))
	switch at.Backend {
	case "tmux":
		return tmux.New(tmux.Options{Owner: at.Owner, Socket: at.Socket, Binary: os.Getenv(binaryVar), Patience: patience})
	case "herdr":
		return herdr.New(herdr.Options{Owner: at.Owner, Socket: at.Socket, Binary: os.Getenv(binaryVar), Timeout: patience, LostAfter: patience})
	}
	return subprocess.New(subprocess.Options{})
}

// A host is where supervisors open their panes.
type host struct {
	backend, socket, binary string
	// panes describes the panes that a trial has left. Those of a private server show as processes.
	panes func(trial *trial) []string
	// signal sends one to the server.
	signal func(syscall.Signal)
}

// tmuxHost is a person's server, which has a pane of theirs.
func tmuxHost(t *testing.T, tm tmuxtest.Tmux) (host, tmuxtest.Server) {
	server := tm.Server(t)
	server.Pane(t, "cat")
	pid := server.PID(t)
	return host{
		backend: "tmux", socket: server.Socket, binary: tm.Binary,
		signal: func(sig syscall.Signal) { ok(t, syscall.Kill(pid, sig)) },
	}, server
}

func herdrHost(t *testing.T) (host, *fakeherdr.Herdr) {
	h := fakeherdr.Start(t, fakeherdr.Options{Version: fakeherdr.V08})
	return host{
		backend: "herdr", socket: h.Socket, binary: h.Binary,
		panes: func(trial *trial) (left []string) {
			for _, pane := range h.Panes() {
				if pane.Cwd == trial.Dir {
					left = append(left, fmt.Sprintf("pane %+v", pane))
				}
			}
			return left
		},
		signal: func(sig syscall.Signal) {
			map[syscall.Signal]func(){syscall.SIGKILL: h.Kill, syscall.SIGSTOP: h.Freeze, syscall.SIGCONT: h.Thaw}[sig]()
		},
	}, h
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
