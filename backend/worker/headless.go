package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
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
	spec, err := t.Agent.Spec(l)
	if err != nil {
		return Result{}, err
	}
	job := subprocess.Job{
		ID: t.ID, Argv: spec.Argv, Dir: t.Dir, Inherit: t.Inherit, Env: spec.Env, Marker: h.rec.Marker,
		Stdin: t.Prompt, MaxResult: h.w.opts.MaxReport, BaseDir: filepath.Join(h.dir(), logsDir),
	}
	if err := statefile.MkdirAll(job.BaseDir); err != nil {
		return Result{}, stateError(err)
	}
	if err := job.Preflight(); err != nil {
		return Result{}, err
	}
	if err := h.amend(statefile.Durable, func(r *record) { r.Phase, r.Delivery = Running, Entered }); err != nil {
		return Result{}, err
	}
	if !h.rec.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, h.rec.Deadline, errDeadline)
		defer cancel()
	}
	shut := h.openMailbox(ctx)
	h.run.emit(Event{Type: EventStarted})
	h.run.holder.Store(h)
	h.run.markStarted()
	out, err := subprocess.Run(ctx, job)
	h.run.holder.Store(nil)
	shut()

	res := h.newResult()
	var rep report.Report
	var failure agent.Status
	switch {
	case err != nil && errors.Is(context.Cause(ctx), ErrDetach):
		err = fmt.Errorf("a headless run cannot be left running: %w", context.Canceled)
	case err != nil && ctx.Err() != nil:
		err = stopCause(ctx, context.Cause(ctx))
	case err != nil:
	case out.Exit != 0:
		failure = agent.Failure(lastLines(out.Tail, 10))
		res.Exit, err = &out.Exit, fmt.Errorf("%w (%v)", turnError(failure), out.Exit)
	case out.StdoutTooLarge:
		err = fmt.Errorf("%w: the answer is larger than the limit of %d bytes", report.ErrNoReport, job.MaxResult)
	default:
		if rep, err = h.slot.SealBytes(out.Stdout); err != nil && !nothingToSeal(err) {
			err = stateError(err)
		}
	}
	if err == nil {
		h.run.emit(Event{Type: EventSealed, Message: rep.Digest})
		res.Outcome, h.rec.Delivery = Sealed, Accepted
		return h.conclude(ctx, res, &rep)
	}
	h.describeFailure(ctx, &res, failure, err)
	res.Screen, res.File, res.Reset = h.mask.Mask(lastLines(out.Tail, 40)), out.WorkDir, h.mask.Mask(res.Reset)
	return h.conclude(ctx, res, nil)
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
