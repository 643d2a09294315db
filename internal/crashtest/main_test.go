package crashtest_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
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

// A trial is one task id, and all that its supervisors may leave behind.
type trial struct {
	*testing.T
	crashtest.Config
	host host
	// secret is in the environment of every process that the trial starts.
	secret string
}

const body = "The report, with \xc3\xa9 and a tab\t.\n"

func newTrial(t *testing.T, on host, turn ...backendtest.Step) *trial {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	ok(t, err)
	r := &trial{T: t, host: on, secret: rand.Text()}
	r.Config = crashtest.Config{
		Address:  backend.Address{Backend: on.backend, Owner: tmuxtest.Owner(), Socket: on.socket},
		StateDir: t.TempDir(), ID: "job", Dir: dir,
		Env: []string{binaryVar + "=" + on.binary, "CRASHTEST_TOKEN=" + r.secret},
		Agent: backendtest.Agent{
			Journal: backendtest.Journal(filepath.Join(t.TempDir(), "journal")),
			Default: append(turn, backendtest.Step{Report: backendtest.Whole, Body: body}, backendtest.Step{Say: "Done."}),
		},
	}
	return r
}

func (r *trial) start() *crashtest.Supervisor { return crashtest.Start(r, r.Config) }

func (r *trial) journal() backendtest.Entries {
	entries, err := r.Agent.Journal.Read()
	ok(r.T, err)
	return entries
}

func (r *trial) operator() *worker.Operator {
	o, err := worker.NewOperator(worker.Options{StateDir: r.StateDir, Connect: connect})
	ok(r.T, err)
	r.Cleanup(func() { _ = o.Close() })
	return o
}

func (r *trial) wantSealedOnce(res worker.Result) {
	r.Helper()
	if res.Outcome != worker.Sealed {
		r.Fatalf("the run ended as %s: %v\n%s\n%+v", res.Outcome, res.Error, res.Screen, r.journal())
	}
	stored, err := r.operator().Verify(r.ID)
	if err != nil || string(stored.Body) != body || string(res.Report.Body) != body {
		r.Errorf("the report is %q, and the stored one %q (%v)", res.Report.Body, stored.Body, err)
	}
	prompts := r.journal().Texts(backendtest.Prompted)
	if len(prompts) != 1 || strings.Count(prompts[0], "Describe this") != 1 {
		r.Errorf("the agent was prompted with %q", prompts)
	}
}

// wantNothingLeft allows processes the time to notice that their work is over.
func (r *trial) wantNothingLeft() {
	r.Helper()
	var left []string
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		left, _ = filepath.Glob(filepath.Join(r.Dir, "*"))
		left = append(left, crashtest.ProcessesWith(r.secret)...)
		left = append(left, crashtest.FilesHolding(r.StateDir, r.secret)...)
		left = append(left, crashtest.FilesHolding(os.Getenv("PANEKIT_RUNTIME_DIR"), r.secret)...)
		if r.host.panes != nil {
			left = append(left, r.host.panes(r)...)
		}
		if len(left) == 0 {
			return
		}
	}
	r.Errorf("left behind:\n%s", strings.Join(left, "\n"))
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
