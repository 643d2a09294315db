package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	poller "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/tmux"
)

const sweepEvery = 30 * time.Second

// A Host runs agents in tmux, and keeps their receipts and reports in one state directory.
type Host struct {
	// name is also that of the host's own task queue.
	name     string
	client   client.Client
	worker   *worker.Worker
	operator *worker.Operator
	log      *slog.Logger
	detached chan struct{}
}

// serve works for a queue until ctx ends, and then detaches from its agents.
func serve(ctx context.Context, c client.Client, server, queue, stateDir string, slots int, log *slog.Logger) error {
	h := &Host{client: c, log: log, detached: make(chan struct{}, 1)}
	opts := worker.Options{StateDir: stateDir, Logger: log, Connect: connect}
	var err error
	if h.operator, err = worker.NewOperator(opts); err != nil {
		return err
	}
	defer h.operator.Close()
	if stateDir, err = h.operator.Preflight(); err != nil {
		return err
	}
	if h.name, err = identify(stateDir, server); err != nil {
		return err
	}
	b, err := connect(backend.Address{Owner: h.name})
	if err != nil {
		return err
	}
	defer b.Close()
	if err := b.Preflight(ctx); err != nil {
		return err
	}
	if h.worker, err = worker.New(b, opts); err != nil {
		return err
	}
	defer h.worker.Close()

	fatal := make(chan error, 2)
	polling := poller.Options{
		MaxHeartbeatThrottleInterval: pulse, WorkerStopTimeout: 5 * time.Second, StickyScheduleToStartTimeout: 2 * time.Second,
		// An eager activity would go to whichever host ran the workflow, not to the one that has waited longest.
		DisableEagerActivities: true,
		OnFatalError:           func(err error) { fatal <- err },
	}
	own := poller.New(c, h.name, polling)
	own.RegisterActivity(h.Run)
	own.RegisterActivity(h.Answer)
	own.RegisterWorkflow(h.Read)
	polling.MaxConcurrentActivityExecutionSize = slots
	shared := poller.New(c, queue, polling)
	shared.RegisterActivity(h.Claim)
	shared.RegisterWorkflow(RunBatch)
	shared.RegisterWorkflow(RunTask)

	for _, p := range []poller.Worker{own, shared} {
		if err := p.Start(); err != nil {
			return err
		}
		defer p.Stop()
	}
	log.Info("serving", "host", h.name, "queue", queue)
	for {
		h.sweep(ctx)
		select {
		case <-ctx.Done():
			return nil
		case err := <-fatal:
			return err
		case <-h.detached:
		case <-time.After(sweepEvery):
		}
	}
}

func connect(at backend.Address) (backend.Backend, error) {
	return tmux.New(tmux.Options{Owner: at.Owner, Socket: at.Socket})
}

// identify returns the name that a state directory was given at its first use. A name
// chosen by hand could outlive the receipts, and its tasks would then start twice.
func identify(stateDir, server string) (string, error) {
	// Another server would know none of the agents here, and a sweep would stop them all.
	link := filepath.Join(stateDir, "fleet-server")
	if first, err := remember(link, server); err != nil {
		return "", err
	} else if first != server {
		return "", fmt.Errorf("this state directory serves %s, not %s; if the server has moved, remove %s", first, server, link)
	}
	machine, _ := os.Hostname() // it only helps people to find the host
	return remember(filepath.Join(stateDir, "fleet-host"), fmt.Sprintf("%.32s-%s", machine, worker.NewID()))
}

// remember returns the first text ever given for a path. It uses a link, which is made whole and only once.
func remember(path, text string) (string, error) {
	if err := os.Symlink(text, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return os.Readlink(path)
}

const runPrefix = "temporal/"

// runID returns panekit's id for the agent of one run of a workflow.
func runID(flow workflow.Execution) string { return runPrefix + flow.RunID + "@" + flow.ID }

func (h *Host) sweepSoon() {
	select {
	case h.detached <- struct{}{}:
	default:
	}
}

// sweep stops the agents whose workflow runs have closed without this host hearing
// of it: tasks that moved, or were given up, cancelled or terminated.
func (h *Host) sweep(ctx context.Context) {
	receipts, err := h.operator.List()
	for _, r := range receipts {
		name, ours := strings.CutPrefix(r.ID, runPrefix)
		if run, id, _ := strings.Cut(name, "@"); ours && r.Cleanup != worker.CleanupDone {
			err = errors.Join(err, h.stopIfClosed(ctx, workflow.Execution{ID: id, RunID: run}))
		}
	}
	if err != nil && ctx.Err() == nil {
		h.log.Warn("the search for unwanted agents will be tried again", "error", err)
	}
}

func (h *Host) stopIfClosed(ctx context.Context, flow workflow.Execution) error {
	about, err := h.client.DescribeWorkflow(ctx, flow.ID, flow.RunID)
	_, forgotten := errors.AsType[*serviceerror.NotFound](err)
	if forgotten || err == nil && about.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		_, err = h.operator.Stop(ctx, runID(flow))
	}
	return err
}
