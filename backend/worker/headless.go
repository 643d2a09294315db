package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/secret"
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
	stopJudging := agent.JudgeCommands(l)
	out, err := h.runJob(ctx, job)
	stopJudging()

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
		if end.report, err = h.sealed(h.slot.SealBytes(out.Stdout)); err != nil && h.slot.State().Kind == report.Complete {
			return Result{}, fmt.Errorf("%w; the answer waits in %s", err, h.slot.Path())
		}
		if end.report == nil {
			end.cause = cmp.Or(err, fmt.Errorf("%w: the agent printed nothing", report.ErrNoReport))
		} else {
			end.warning = jobsWarning(shellJobs(out.Ended), 0, h.mask)
		}
	}
	return h.finish(ctx, end)
}

// runJob runs the agent, and keeps the run within reach of other commands meanwhile.
func (h *holder) runJob(ctx context.Context, job subprocess.Job) (out subprocess.Result, err error) {
	h.backup = backUp(h.private())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		out, err = subprocess.Run(ctx, job)
	}()
	for {
		closeDesk := h.openDesk()
		removed := h.awaitRemoval(ended)
		closeDesk()
		// If the run cannot be stored again its seal fails too, which leaves the answer in the task's directory.
		if !removed || h.restore() != nil {
			<-ended
			return out, err
		}
	}
}

// keepLogs copies a failed attempt's output, masked, out of the private directory, and says where to.
func (h *holder) keepLogs(workDir string) string {
	dir := filepath.Join(h.dir(), logsDir, strconv.Itoa(h.rec.Attempt))
	for _, name := range []string{"stdout.log", "stderr.log"} {
		if err := copyMasked(filepath.Join(dir, name), filepath.Join(workDir, name), h.mask); err != nil {
			h.warn("the agent's output is not kept", err)
			return ""
		}
	}
	return dir
}

func copyMasked(to, from string, mask *secret.Masker) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := statefile.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	return statefile.WriteFrom(to, func(w io.Writer) error { return mask.Copy(w, source) }, statefile.Atomic)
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
