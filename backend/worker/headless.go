package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

// logsDir holds, in the run's directory, the output of headless attempts that failed.
const logsDir = "logs"

// runHeadless runs the agent's print mode, and seals its stdout if it exits 0.
func (h *holder) runHeadless(ctx context.Context) (Result, error) {
	t := h.task
	l, err := h.prepare()
	if err != nil {
		return Result{}, err
	}
	spec, err := h.spec(l)
	if err != nil {
		return Result{}, err
	}
	job := subprocess.Job{
		ID: t.ID, Argv: spec.Argv, Dir: t.Dir, Inherit: t.Inherit, Env: spec.Env, Marker: h.rec.Marker,
		Stdin: t.Prompt, MaxResult: h.w.opts.MaxReport, BaseDir: h.private(),
	}
	if err := job.Preflight(); err != nil {
		return Result{}, err
	}
	if err := h.commit(statefile.Durable, func(r *record) { r.Phase, r.Delivery = Running, Entered }); err != nil {
		return Result{}, err
	}
	ctx, cancel := h.untilDeadline(ctx)
	defer cancel()
	h.run.emit(Event{Type: EventStarted})
	closeDesk := h.openDesk()
	out, err := subprocess.Run(ctx, job)
	closeDesk()

	end := ending{screen: lastLines(out.Tail, 40)}
	if out.WorkDir != "" {
		end.file = h.keepLogs(out.WorkDir)
	}
	switch left := whyEnded(ctx); {
	case err != nil && errors.Is(left, ErrDetach):
		end.cause = because(context.Canceled, "the run was stopped, as a headless one cannot be left running")
	case err != nil:
		end.cause = cmp.Or(left, err)
	case out.Exit != 0:
		failure := agent.Failure(lastLines(out.Tail, 10))
		end.cause = fmt.Errorf("%w (%v)", turnError(failure), out.Exit)
		end.last = agent.Status{State: screen.Exited, Exit: out.Exit, Reset: failure.Reset}
	case out.StdoutTooLarge:
		end.cause = fmt.Errorf("%w: the answer is larger than the limit of %d bytes", report.ErrNoReport, job.MaxResult)
	default:
		end.report, err = h.sealed(h.slot.SealBytes(out.Stdout))
		end.cause = cmp.Or(err, fmt.Errorf("%w: the agent printed nothing", report.ErrNoReport))
	}
	return h.finish(ctx, end)
}

// keepLogs copies a failed attempt's output, masked, out of the private directory, and says where to.
func (h *holder) keepLogs(workDir string) string {
	dir := filepath.Join(h.dir(), logsDir, strconv.Itoa(h.rec.Attempt))
	for _, name := range []string{"stdout.log", "stderr.log"} {
		text, err := os.ReadFile(filepath.Join(workDir, name))
		if err == nil {
			err = cmp.Or(statefile.MkdirAll(dir), statefile.Write(filepath.Join(dir, name), []byte(h.mask.Mask(string(text))), statefile.Atomic))
		}
		if err != nil {
			h.warn("the agent's output is not kept", err)
			return ""
		}
	}
	return dir
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// reapHeadless ends what a headless attempt left, whichever backend the worker has.
func reapHeadless(ctx context.Context, marker string) error {
	b, err := subprocess.New(subprocess.Options{})
	if err != nil {
		return err
	}
	return errors.Join(b.Reap(ctx, marker), b.Close())
}
