package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
)

// pipeLinger is how long what the program left behind, a tee perhaps, gets to finish writing.
const pipeLinger = time.Second

const (
	// exitLinger is how long a process that has closed the outputs gets to finish exiting.
	exitLinger = 250 * time.Millisecond
	// exitRetry is how often such a process is checked.
	exitRetry = 2 * time.Millisecond
)

// Run runs job's program with no terminal, and returns when it has exited and
// all that it started has been ended. Memory use does not grow with its output.
//
// An exit status other than 0 is a result, not an error. The error matches
//   - [backend.ErrInvalid] if job was refused, and nothing ran;
//   - [ErrBudget] if the budget ended the program;
//   - ctx's error, and its cause, if ctx did;
//   - [ErrBadResult] if result.json is not a plain file of JSON within the limit.
//
// Once the program has started, the Result is filled in whatever the error, and
// the work directory is removed only after exit status 0 with no error.
func Run(ctx context.Context, job Job) (Result, error) {
	result := Result{Exit: backend.ExitUnknown}
	if ctx.Err() != nil {
		return result, job.failed(cancellation(ctx))
	}
	r, err := prepare(job)
	if err != nil {
		return result, job.failed(err)
	}
	if err := r.start(); err != nil {
		return result, job.failed(errors.Join(err, r.dir.remove()))
	}
	logger := r.job.Logger
	logger.Debug("headless run started", "program", r.cmd.Path, "pid", r.child.PID, "dir", r.dir)
	began := time.Now()
	result.Exit, result.Ended, err = r.supervise(ctx)
	result.Duration = time.Since(began)
	r.output.finish(&result)
	logger.Debug("headless run ended", "exit", int(result.Exit), "duration", result.Duration)

	var resultErr error
	result.JSON, resultErr = r.dir.readResult(r.job.MaxResult)
	err = cmp.Or(err, resultErr)
	if err != nil || result.Exit != 0 || job.Keep {
		result.WorkDir = string(r.dir)
	} else if err := r.dir.remove(); err != nil {
		logger.Warn("work directory not removed", "error", err)
		result.WorkDir = string(r.dir)
	}
	return result, job.failed(err)
}

// A run is one call of [Run].
type run struct {
	job Job
	dir workDir
	cmd execspec.Command

	guarded *proctree.GuardedTree
	child   *proctree.Child
	pipes   *pipes
	output  *capture
}

func prepare(job Job) (*run, error) {
	job, err := job.withDefaults()
	if err != nil {
		return nil, err
	}
	dir, err := makeWorkDir(job.BaseDir, job.id())
	if err != nil {
		return nil, err
	}
	cmd, err := job.resolve(string(dir))
	if err == nil && len(job.Message) > 0 {
		err = dir.writeMessage(job.Message)
	}
	if err != nil {
		return nil, errors.Join(err, dir.remove())
	}
	return &run{job: job, dir: dir, cmd: cmd}, nil
}

func (r *run) start() (err error) {
	if r.pipes, err = openPipes(); err != nil {
		return err
	}
	// The logs exist before the program does, so that it cannot put a link in their place.
	r.output = newCapture(r.job, r.dir)
	if err := r.spawn(); err != nil {
		r.pipes.close()
		r.output.finish(&Result{})
		return err
	}
	r.pipes.pump(r.job.Stdin, &r.output.stdout, &r.output.stderr)
	return nil
}

// spawn starts the program under a guard.
func (r *run) spawn() (err error) {
	r.guarded, err = new(proctree.Guard).Watch(r.cmd.Marker, r.pipes.outputs()...)
	if err != nil {
		return err
	}
	r.child, err = proctree.Spawn(r.cmd, false, r.pipes.theirs...)
	if err != nil {
		r.guarded.Release()
	}
	return err
}

// supervise waits for the program, and then leaves no process and no goroutine.
// It returns the program's status, and the other processes that it had to end.
func (r *run) supervise(ctx context.Context) (backend.Exit, []backend.Process, error) {
	defer r.pipes.close()
	defer r.guarded.Release()
	running := ctx
	if r.job.Budget > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, r.job.Budget)
		defer cancel()
	}
	err := r.guarded.Started(r.child.Process)
	if err == nil {
		err = r.child.Wait(running)
	}
	switch {
	case err == nil:
		r.pipes.awaitEnd(running, pipeLinger)
		r.awaitExiting(running)
	case ctx.Err() != nil:
		err = cancellation(ctx)
	case running.Err() != nil:
		err = fmt.Errorf("%w after %v; raise it if the program needs longer", ErrBudget, r.job.Budget)
	}
	// The program is reaped last. Until then its id cannot be reused, so every process in the session
	// of that id is certainly the program's.
	ctx = context.WithoutCancel(ctx)
	var scanner proctree.Scanner
	left, listErr := scanner.Descendants(ctx, r.child.Tree(), r.child.PID)
	endErr := scanner.End(ctx, r.child.Tree(), r.job.Grace)
	err = errors.Join(err, listErr, endErr)
	if alive, _ := r.child.Running(); alive {
		return backend.ExitUnknown, left, err
	}
	return r.child.Reap(), left, err
}

// awaitExiting waits until no process that the program left is busy. A program such as cat
// closes its output just before it exits, and must not be reported as one that we had to end.
func (r *run) awaitExiting(ctx context.Context) {
	ctx, cancel := await.WithTimeout(ctx, exitLinger)
	defer cancel()
	left, _ := new(proctree.Scanner).Descendants(ctx, r.child.Tree(), r.child.PID) // The caller lists them again.
	for _, process := range left {
		await.Poll(ctx, exitRetry, func() bool {
			busy, _ := proctree.Inspector(process.PID).Busy(ctx)
			return !busy
		})
	}
}

// cancellation returns an error that matches both ctx's error and its cause.
func cancellation(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w: %w", ctx.Err(), cause)
}
