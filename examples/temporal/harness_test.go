package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

// asFleet makes the test binary act as the fleet command.
const asFleet = "FLEET_TEST_MAIN"

var silence = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	backendtest.Main()
	if os.Getenv(asFleet) != "" {
		main()
		return
	}
	m.Run()
}

// A fleet has a queue of its own on the test server, and one batch of the same name.
type fleet struct {
	*testing.T
	ctx context.Context
	// abort ends every wait of the test.
	abort         context.CancelCauseFunc
	address, name string
	dir           string
	client        client.Client
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	address := os.Getenv("PANEKIT_TEST_TEMPORAL")
	if address == "" {
		const why = "set PANEKIT_TEST_TEMPORAL to the address of a Temporal dev server"
		if os.Getenv("CI") != "" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, abort := context.WithCancelCause(ctx)
	f := &fleet{T: t, ctx: ctx, abort: abort, address: address, name: "test-" + worker.NewID(), dir: t.TempDir()}
	var err error
	f.client, err = client.Dial(client.Options{HostPort: address, Logger: log.NewStructuredLogger(silence)})
	f.must(err)
	t.Cleanup(f.client.Close)
	f.must(os.WriteFile(f.path("scripted.toml"), backendtest.ProfileFile(), 0o600))
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fleet) until(what string, done func() bool) {
	f.Helper()
	for !done() {
		select {
		case <-f.ctx.Done():
			f.Fatalf("gave up waiting until %s: %v", what, context.Cause(f.ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (f *fleet) args(command string, rest ...string) []string {
	return append([]string{command, "-address", f.address, "-queue", f.name}, rest...)
}

// do runs a command, and returns what it printed.
func (f *fleet) do(command string, rest ...string) (string, error) {
	var out bytes.Buffer
	err := run(f.ctx, f.args(command, rest...), &out, f.Output())
	return out.String(), err
}

// task returns a task for a scripted agent. It works for a moment, then plays the steps, or just reports.
func (f *fleet) task(id string, steps ...backendtest.Step) Task {
	if steps == nil {
		steps = append(steps, says("Done "+id))
	}
	steps = slices.Insert(steps, 0, backendtest.Step{Work: 200 * time.Millisecond})
	return Task{
		ID: id, Prompt: "Do " + id, Dir: f.dir, Agent: f.path("scripted.toml"),
		Command: backendtest.Agent{Journal: f.journal(id), Default: steps}.Argv(),
	}
}

// held returns a task whose agent works until release.
func (f *fleet) held(id string) Task {
	return f.task(id, backendtest.Step{Await: f.path("gate")}, says("Done "+id))
}

func (f *fleet) release() { f.must(os.WriteFile(f.path("gate"), nil, 0o600)) }

func says(body string) backendtest.Step {
	return backendtest.Step{Report: backendtest.Whole, Body: body}
}

func (f *fleet) journal(id string) backendtest.Journal {
	return backendtest.Journal(f.path(id + ".log"))
}

// prompted waits for a task's nth prompt, and returns the pid of the agent that took it.
func (f *fleet) prompted(id string, n int) int {
	f.Helper()
	entries, err := f.journal(id).WaitFor(f.ctx, backendtest.Prompted, n)
	f.must(err)
	return entries.Of(backendtest.Prompted)[n-1].PID
}

func (f *fleet) prompts(id string) int {
	f.Helper()
	entries, err := f.journal(id).Read()
	f.must(err)
	return len(entries.Of(backendtest.Prompted))
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// patient never gives a host up, and hasty soon does.
var (
	patient = Patience{Heartbeat: 3 * time.Second, Host: time.Hour}
	hasty   = Patience{Heartbeat: 3 * time.Second, Host: 5 * time.Second}
)

func (f *fleet) submit(p Patience, tasks ...Task) {
	f.Helper()
	f.must(submit(f.ctx, f.client, f.name, f.name, Batch{tasks, p}, silence))
}

func (f *fleet) results() map[string]Result {
	f.Helper()
	out, err := f.do("wait", f.name)
	results := map[string]Result{}
	for _, res := range decodeLines[Result](f.T, out) {
		results[res.ID] = res
	}
	if failed := strings.Contains(out, `"error":{`); len(results) == 0 || failed != (err != nil) {
		f.Fatalf("wait printed %q, with the error %v", out, err)
	}
	return results
}

func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var v T
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatal(err)
		}
		values = append(values, v)
	}
	return values
}

func writeLines(t *testing.T, lines ...any) string {
	t.Helper()
	var text []byte
	for _, line := range lines {
		encoded, _ := json.Marshal(line)
		text = append(append(text, encoded...), '\n')
	}
	name := filepath.Join(t.TempDir(), "tasks.jsonl")
	if err := os.WriteFile(name, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// history returns all that is recorded of some workflows.
func (f *fleet) history(ids ...string) string {
	f.Helper()
	var all []byte
	for _, id := range ids {
		for events := f.client.GetWorkflowHistory(f.ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			f.must(err)
			all, err = proto.MarshalOptions{}.MarshalAppend(all, event)
			f.must(err)
		}
	}
	return string(all)
}

// A machine is a state directory, and the worker process that is on it now.
type machine struct {
	f     *fleet
	state string
	env   []string
	cmd   *exec.Cmd
	// exited gets the outcome of cmd, and is nil once that has been taken.
	exited chan error
	// expectExit says that the test is ending cmd.
	expectExit func()
}

func (f *fleet) machine(env ...string) *machine {
	m := &machine{f: f, state: f.TempDir(), env: env}
	f.Cleanup(func() {
		m.end(syscall.SIGKILL)
		op, err := worker.NewOperator(worker.Options{StateDir: m.state, Connect: connect})
		f.must(err)
		defer op.Close()
		receipts, _ := op.List()
		for _, r := range receipts {
			if _, err := op.Stop(context.Background(), r.ID); err != nil {
				f.Error(err)
			}
		}
		if text, _ := os.ReadFile(m.log()); f.Failed() || bytes.Contains(text, []byte("DATA RACE")) {
			f.Errorf("the log of %s:\n%s", m.name(), text)
		}
	})
	m.start()
	return m
}

func (m *machine) log() string { return filepath.Join(m.state, "log") }

func (m *machine) logged(text string) int {
	all, _ := os.ReadFile(m.log())
	return bytes.Count(all, []byte(text))
}

func (m *machine) name() string {
	name, _ := os.Readlink(filepath.Join(m.state, "fleet-host"))
	return name
}

func (m *machine) start() {
	out, err := os.OpenFile(m.log(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	m.f.must(err)
	defer out.Close()
	starts := m.logged("msg=serving")
	m.cmd = exec.Command(os.Args[0], m.f.args("worker", "-state-dir", m.state)...)
	m.cmd.Env, m.cmd.Stderr = slices.Concat(os.Environ(), m.env, []string{asFleet + "=1"}), out
	m.f.must(m.cmd.Start())
	// A worker that dies unasked leaves its agents alive, and would look like a fleet that hangs.
	wanted, expectExit := context.WithCancel(context.Background())
	cmd, exited := m.cmd, make(chan error, 1)
	m.exited, m.expectExit = exited, expectExit
	go func() {
		err := cmd.Wait()
		if wanted.Err() == nil {
			m.f.abort(fmt.Errorf("the worker %s ended unasked: %s", m.name(), cmd.ProcessState))
		}
		exited <- err
	}()
	m.f.until("the worker serves", func() bool { return m.logged("msg=serving") > starts })
}

func (m *machine) end(by syscall.Signal) {
	if m.exited == nil {
		return
	}
	m.expectExit()
	_ = m.cmd.Process.Signal(by) // It may have ended unasked.
	if err := <-m.exited; err != nil && by != syscall.SIGKILL {
		m.f.Errorf("after %v: %v", by, err)
	}
	m.exited = nil
}

// stall suspends the worker until Temporal has given up on the try that each task was in.
// On a busy machine that try may be a Run already, and not the Claim.
func (m *machine) stall(ids ...string) {
	f := m.f
	f.must(m.cmd.Process.Signal(syscall.SIGSTOP))
	stopped := time.Now()
	for _, id := range ids {
		f.until("Temporal has given up on the activity", func() bool {
			about, err := f.client.DescribeWorkflow(f.ctx, f.name+"/"+id, "")
			f.must(err)
			pending := about.RawResponse.GetPendingActivities()
			if len(pending) != 1 || pending[0].GetActivityType().GetName() != "Run" {
				return false
			}
			return pending[0].GetState() != enums.PENDING_ACTIVITY_STATE_STARTED || pending[0].GetLastStartedTime().AsTime().After(stopped)
		})
	}
	f.must(m.cmd.Process.Signal(syscall.SIGCONT))
}
