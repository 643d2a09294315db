// Package worker runs one task from launch to sealed report, on any backend.
//
//	w, err := worker.New(b, worker.Options{})
//	defer w.Close()
//	res, err := w.Run(ctx, worker.Task{Agent: agent.Claude(), Dir: repo, Prompt: "Review the last commit"})
//
// Each run keeps a receipt in the state directory, so running the same task id
// again, after a crash say, takes it up where it was and never does it twice.
// An [Operator] reaches runs that other processes own.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// Options configure a [Worker] or an [Operator]. The zero value works.
type Options struct {
	// StateDir holds receipts and sealed reports. Empty means $PANEKIT_STATE_DIR,
	// else $XDG_STATE_HOME/panekit, else ~/.local/state/panekit.
	StateDir string
	// Policy may overrule the default decision on each dialog.
	Policy agent.Policy
	// Logger gets each event, with secrets masked. Nil means none.
	Logger *slog.Logger
	// Connect returns a new backend for a run that was started at another address
	// than the worker's. The worker closes it. If nil, such a run is refused.
	Connect func(backend.Address) (backend.Backend, error)

	// Label is the template for pane labels, over {agent}, {model}, {effort},
	// {objective} and {task}. Empty means "{agent}: {objective}", and "-" no label.
	Label string
	// MaxPrompt and MaxReport are limits in bytes. Zero means 1 MiB and 16 MiB.
	MaxPrompt, MaxReport int
	// StartTimeout bounds the wait for an agent to take its prompt, not counting
	// time spent blocked. Zero means 2 min.
	StartTimeout time.Duration
}

// A Worker runs tasks, any number at once. It is safe for concurrent use.
type Worker struct {
	backend backend.Backend // nil in an Operator
	opts    Options
	store   store
	sealer  *report.ReportSealer

	// life ends, with ErrDetach, at Close.
	life    context.Context
	end     context.CancelCauseFunc
	mu      sync.Mutex // orders running.Add before running.Wait
	running sync.WaitGroup
}

// New returns a Worker that opens its panes on b. Close it before b.
func New(b backend.Backend, opts Options) (*Worker, error) {
	if b == nil {
		return nil, invalid("a worker needs a backend")
	}
	return newWorker(b, opts)
}

func newWorker(b backend.Backend, opts Options) (*Worker, error) {
	if min(opts.MaxPrompt, opts.MaxReport) < 0 || opts.StartTimeout < 0 {
		return nil, invalid("a limit or a timeout in the options is negative")
	}
	root, err := statefile.StateDir(opts.StateDir)
	if err != nil {
		return nil, err
	}
	opts.StateDir = root
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Label = cmp.Or(opts.Label, "{agent}: {objective}")
	opts.MaxPrompt = cmp.Or(opts.MaxPrompt, 1<<20)
	opts.MaxReport = cmp.Or(opts.MaxReport, report.DefaultMaxBytes)
	opts.StartTimeout = cmp.Or(opts.StartTimeout, 2*time.Minute)
	sealer, err := report.NewSealer(report.Options{StateDir: root, MaxBytes: int64(opts.MaxReport)})
	if err != nil {
		return nil, err
	}
	w := &Worker{backend: b, opts: opts, store: store(filepath.Join(root, "runs")), sealer: sealer}
	w.life, w.end = context.WithCancelCause(context.Background())
	return w, nil
}

// Close detaches from every run, and waits for the worker's goroutines.
func (w *Worker) Close() error {
	w.mu.Lock()
	w.end(ErrDetach)
	w.mu.Unlock()
	w.running.Wait()
	return w.sealer.Close()
}

// Check returns the error with which Start would refuse t, as far as that can be told
// without writing or starting anything. It matches [backend.ErrInvalid], or [ErrConflict].
func (w *Worker) Check(t Task) error {
	task, err := w.admit(t)
	if err != nil {
		return err
	}
	if _, err := w.store.load(task.ID); err == nil && !task.Retry {
		return nil // it may need no launch
	}
	return task.masker().Error(w.checkLaunch(task))
}

// checkLaunch finds a missing program or a bad argument or variable, if the program is to run on this machine.
func (w *Worker) checkLaunch(t *Task) error {
	if _, local := w.backend.(backend.Reaper); !local && !t.Headless {
		return nil
	}
	_, err := execspec.Resolve(backend.Spec{Name: t.ID, Argv: slices.Concat(t.command(), t.Args), Dir: t.Dir, Inherit: t.Inherit, Env: t.Env})
	return err
}

// Run is [Worker.Start], then [Run.Wait].
func (w *Worker) Run(ctx context.Context, t Task) (Result, error) {
	run, err := w.Start(ctx, t)
	if err != nil {
		return failed(t.ID, err)
	}
	return run.Wait(context.WithoutCancel(ctx))
}

// Start launches t's agent, or takes up the run that already has t's id: it
// follows a live agent, collects a finished report, or returns a stored outcome.
// While another owner holds that run, it waits its turn.
//
// ctx governs the whole run. When it ends the agent is stopped, unless its
// cause is [ErrDetach]. If Start fails, nothing was launched or stored.
func (w *Worker) Start(ctx context.Context, t Task) (*Run, error) {
	task, err := w.admit(t)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(whyEnded(ctx), whyEnded(w.life)); err != nil {
		return nil, err
	}
	lock, err := w.store.tryLock(task.ID)
	if err != nil {
		return nil, err
	}
	run := w.begin(ctx, task.ID, job{task: task}, lock)
	<-run.started
	if run.refusal != nil {
		return nil, run.refusal
	}
	return run, nil
}

// spawn runs f in a goroutine that Close waits for. After Close it runs f itself.
func (w *Worker) spawn(f func()) {
	w.mu.Lock()
	open := w.life.Err() == nil
	if open {
		w.running.Go(f)
	}
	w.mu.Unlock()
	if !open {
		f()
	}
}

// connect returns the backend for an address, and what to call when done with it.
func (w *Worker) connect(at backend.Address) (backend.Backend, func(), error) {
	if w.backend != nil && w.backend.Address().Matches(at) {
		return w.backend, func() {}, nil
	}
	if w.opts.Connect == nil {
		return nil, nil, fmt.Errorf("%w: its pane is on another backend, %+v; use that one, or set Options.Connect", ErrConflict, at)
	}
	b, err := w.opts.Connect(at)
	if err != nil {
		return nil, nil, err
	}
	return b, func() { _ = b.Close() }, nil
}
