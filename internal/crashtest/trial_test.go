package crashtest_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
)

// A trial is one task id, and all that its supervisors may leave behind.
type trial struct {
	*testing.T
	crashtest.Config
	host host
	// secret is in the environment of every process that the trial starts.
	secret string
}

const body = "The report, with \xc3\xa9 and a tab\t.\n"

// draft writes a whole report, which the agent replaces with body before its turn ends.
func draft() backendtest.Step {
	return backendtest.Step{Report: backendtest.Whole, Body: "An early version."}
}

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
