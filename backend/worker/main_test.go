package worker_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

const (
	// patience bounds a test, with room for a badly loaded machine.
	patience = 90 * time.Second
	// brief is a ReportGrace or a timeout that a test means to see run out.
	brief = 100 * time.Millisecond
)

type (
	script = backendtest.Agent
	steps  = []backendtest.Step
)

var whole = backendtest.Step{Report: backendtest.Whole}

func TestMain(m *testing.M) {
	backendtest.Main()
	crashtest.Main(newSubprocess)
	// The tests mostly wait. The command line, which is parsed later, still overrides this.
	_ = flag.Set("test.parallel", "12")
	goleak.VerifyTestMain(m)
}

func newSubprocess(backend.Address) (backend.Backend, error) {
	return subprocess.New(subprocess.Options{})
}

// A rig is a worker, its state directory, and a workspace.
type rig struct {
	*testing.T
	ctx context.Context
	// memory is b, unless the panes are real. Its panes outlive it.
	memory *backendtest.Memory
	b      backend.Backend
	w      *worker.Worker
	opts   worker.Options
	// dir is the workspace, and scratch holds the journal and the gates.
	dir, scratch string
}

func newRig(t *testing.T, tune ...func(*worker.Options)) *rig {
	t.Parallel()
	memory := backendtest.NewMemory(backendtest.MemoryOptions{Survive: true})
	r := rigOn(t, memory, append(tune, func(o *worker.Options) {
		o.Connect = func(backend.Address) (backend.Backend, error) { return memory.Reopen(), nil }
	})...)
	r.memory = memory
	return r
}

func newRealRig(t *testing.T) *rig {
	t.Parallel()
	b, err := newSubprocess(backend.Address{})
	if err != nil {
		t.Fatal(err)
	}
	return rigOn(t, b, func(o *worker.Options) { o.Connect = newSubprocess })
}

func rigOn(t *testing.T, b backend.Backend, tune ...func(*worker.Options)) *rig {
	r := &rig{T: t, b: b, scratch: t.TempDir(), opts: worker.Options{StateDir: t.TempDir()}}
	var err error
	r.dir, err = filepath.EvalSymlinks(t.TempDir())
	r.ok(err)
	// Not t.Context, whose end would stop the runs that a test has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(func() {
		cancel()
		if memory, ok := b.(*backendtest.Memory); ok {
			memory.Lose()
		}
		_ = b.Close()
	})
	for _, f := range tune {
		f(&r.opts)
	}
	r.ctx, r.w = ctx, r.worker(b)
	return r
}

func (r *rig) worker(b backend.Backend) *worker.Worker {
	w, err := worker.New(b, r.opts)
	r.ok(err)
	r.Cleanup(func() { _ = w.Close() })
	return w
}

// restart leaves every run, and goes on with a new worker and backend, as a new process would.
func (r *rig) restart() {
	r.ok(errors.Join(r.w.Close(), r.b.Close()))
	r.memory = r.memory.Reopen()
	r.b, r.w = r.memory, r.worker(r.memory)
}

func (r *rig) operator() *worker.Operator {
	o, err := worker.NewOperator(r.opts)
	r.ok(err)
	r.Cleanup(func() { _ = o.Close() })
	return o
}

func (r *rig) journalFile() backendtest.Journal {
	return backendtest.Journal(filepath.Join(r.scratch, "journal"))
}

func (r *rig) config(a script) crashtest.Config {
	a.Journal = r.journalFile()
	return crashtest.Config{StateDir: r.opts.StateDir, ID: "job", Dir: r.dir, Agent: a}
}

func (r *rig) task(a script) worker.Task { return r.config(a).Task() }

// hasty is a task whose reminder soon falls due.
func (r *rig) hasty(a script) worker.Task {
	task := r.task(a)
	task.ReportGrace = brief
	return task
}

// gate is a step that works until open is called with its name.
func (r *rig) gate(name string) backendtest.Step {
	return backendtest.Step{Await: filepath.Join(r.scratch, name)}
}

func (r *rig) open(name string) { r.ok(os.WriteFile(r.gate(name).Await, nil, 0o600)) }

// busy is an agent that reports once the gate "go" is open.
func (r *rig) busy() script { return script{Turns: []steps{{r.gate("go"), whole}}} }

func permission(question string) backendtest.Step {
	return backendtest.Step{Ask: &backendtest.Dialog{Question: "Allow " + question + "?", Options: []string{"Yes", "No"}}}
}

func (r *rig) start(task worker.Task) *worker.Run {
	r.Helper()
	run, err := r.w.Start(r.ctx, task)
	r.ok(err)
	return run
}

// working starts a task, and returns once its agent has taken the prompt.
func (r *rig) working(task worker.Task) *worker.Run {
	r.Helper()
	run := r.start(task)
	r.await(run, worker.EventSent, 1)
	return run
}

func (r *rig) run(task worker.Task) worker.Result { return r.checked(r.w.Run(r.ctx, task)) }

func (r *rig) wait(run *worker.Run) worker.Result { return r.checked(run.Wait(r.ctx)) }

func (r *rig) checked(res worker.Result, err error) worker.Result {
	sealed := res.Outcome == worker.Sealed
	if sealed != (res.Error == nil) || sealed && res.Report == nil || (err == nil) != (res.Error == nil) || r.ctx.Err() != nil {
		r.Errorf("the result is %+v, with the error %v; the test's context: %v", res, err, r.ctx.Err())
	}
	return res
}

// await returns the nth event of a kind.
func (r *rig) await(run *worker.Run, kind worker.EventType, n int) worker.Event {
	r.Helper()
	var last worker.Event
	for last = range run.Events(r.ctx) {
		if last.Type == kind {
			if n--; n == 0 {
				return last
			}
		}
	}
	r.Fatalf("no %s event came; the last was %+v, with the result %+v", kind, last, last.Result)
	return last
}

func (r *rig) awaitWorking(run *worker.Run) {
	r.Helper()
	for n := 1; r.await(run, worker.EventState, n).State != screen.Working; {
		n++
	}
}

// messages returns those of a finished run's events of a kind.
func (r *rig) messages(run *worker.Run, kind worker.EventType) (texts []string) {
	for e := range run.Events(r.ctx) {
		if e.Type == kind {
			texts = append(texts, e.Message)
		}
	}
	return texts
}

// saw waits for n entries of an event in the agent's journal, and returns all of that event.
func (r *rig) saw(event backendtest.Event, n int) backendtest.Entries {
	r.Helper()
	entries, err := r.journalFile().WaitFor(r.ctx, event, n)
	r.ok(err)
	return entries.Of(event)
}

func (r *rig) texts(event backendtest.Event) []string { return r.saw(event, 0).Texts(event) }

// endLine and reportFile are those that the first prompt named.
func (r *rig) endLine() string    { return r.inPrompt(`(PANEKIT-END-\w+)`) }
func (r *rig) reportFile() string { return r.inPrompt(`"([^"]+/report\.md)"`) }

func (r *rig) inPrompt(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(r.saw(backendtest.Prompted, 1)[0].Text)[1]
}

// wantPrompts checks how each text that the agent took starts.
func (r *rig) wantPrompts(starts ...string) {
	r.Helper()
	got := r.texts(backendtest.Prompted)
	for i := range min(len(got), len(starts)) {
		if strings.HasPrefix(got[i], starts[i]) && strings.Count(got[i], starts[i]) == 1 {
			got[i] = starts[i]
		}
	}
	r.equal("the agent's prompts", got, starts)
}

const (
	prompt   = crashtest.Prompt
	reminder = "I do not see your finished answer"
)

func (r *rig) wantAgents(n int) {
	r.Helper()
	r.equal("the number of agents", len(r.saw(backendtest.Started, n)), n)
}

func (r *rig) wantSealed(res worker.Result, turn int) {
	r.Helper()
	r.wantSealedBy(res, report.ByAgent, turn)
}

func (r *rig) wantSealedBy(res worker.Result, by report.SealedBy, turn int) {
	r.Helper()
	if res.Outcome != worker.Sealed {
		r.Fatalf("the run ended as %s: %v\n%s", res.Outcome, res.Error, res.Screen)
	}
	r.equal("the report", []any{string(res.Report.Body), res.Report.SealedBy}, []any{fmt.Sprintf("Report on turn %d.\n", turn), by})
}

func (r *rig) wantFailure(res worker.Result, outcome worker.Outcome, sentinel error) {
	r.Helper()
	if res.Outcome != outcome || res.Error == nil || !errors.Is(res.Error, sentinel) {
		r.Fatalf("the run ended as %s (%v), not as %s (%v)\n%s", res.Outcome, res.Error, outcome, sentinel, res.Screen)
	}
}

// wantReused checks that running a task again gives an earlier result, marked as reused.
func (r *rig) wantReused(task worker.Task, earlier worker.Result) {
	r.Helper()
	earlier.Reused = true
	r.equal("the result of running the task again", r.run(task), earlier)
}

func (r *rig) wantPanes(n int) []backend.Ref {
	r.Helper()
	refs, err := r.b.List(r.ctx)
	if r.ok(err); len(refs) != n {
		r.Fatalf("the panes are %+v, not %d", refs, n)
	}
	return refs
}

// pane is a person's way into the only pane.
func (r *rig) pane() backend.Pane {
	r.Helper()
	pane, err := r.b.Attach(r.ctx, r.wantPanes(1)[0])
	r.ok(err)
	return pane
}

func (r *rig) wantNothingLeft() {
	r.Helper()
	r.wantPanes(0)
	r.equal("the files left", append(r.glob(r.dir, "*"), r.glob(r.opts.StateDir, "runs/*/private")...), []string{})
}

func (r *rig) glob(dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	r.ok(err)
	return paths
}

// stored is the path of a file of the run "job".
func (r *rig) stored(name string) string {
	return filepath.Join(r.opts.StateDir, "runs", statefile.Key("job"), name)
}

func (r *rig) receipt() worker.Receipt {
	r.Helper()
	receipt, err := r.operator().Find("job")
	r.ok(err)
	return receipt
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for ; !done(); time.Sleep(5 * time.Millisecond) {
		if r.ctx.Err() != nil {
			r.Fatalf("it never came true that %s", what)
		}
	}
}

func (r *rig) read(path string) string {
	r.Helper()
	data, err := os.ReadFile(path)
	r.ok(err)
	return string(data)
}

func (r *rig) write(path, text string) {
	r.Helper()
	r.ok(os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) is(err error, sentinels ...error) {
	r.Helper()
	for _, sentinel := range sentinels {
		if !errors.Is(err, sentinel) {
			r.Fatalf("the error is %v, not %v", err, sentinel)
		}
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(worker.Error{})); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) contains(what, text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("%s lacks %q:\n%s", what, part, text)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (r *rig) awaitScreen(text string) {
	r.Helper()
	pane := r.pane()
	r.eventually("the screen shows "+text, func() bool {
		snap, err := pane.Snapshot(r.ctx)
		return err == nil && strings.Contains(snap.Text(), text)
	})
}

// wantEnded checks that no process has that id any more.
func (r *rig) wantEnded(pid int) {
	r.Helper()
	if process, err := proctree.Identify(pid); err == nil && len(treetest.Running(process)) > 0 {
		r.Errorf("process %d still runs", pid)
	}
}
