package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
)

func (c *cli) batchCommand() *cobra.Command {
	var defaults taskSpec
	var host hosting
	var parallel int
	cmd := &cobra.Command{
		Use:   "batch [flags] FILE|- [-- COMMAND [ARG...]]",
		Short: "Run a file of tasks, several at once",
		Long: `Run a file of tasks, one JSON object a line. Running it again resumes:
finished tasks give their stored outcome, and live agents are taken up.

A task's keys are run's flags with _ for -, and prompt, command and args:

  {"id": "api", "agent": "claude", "dir": "api", "prompt": "Review the last commit", "timeout": "30m"}

Flags give the defaults, and paths start at the current directory.
A task with no id gets one from the file's path and from the task, flags included.
Stdout gets each task's id, outcome and report's path. The exit status is that of the first task not sealed.`,
		Example: `  paneworker batch --parallel 8 --backend tmux tasks.jsonl
  paneworker batch --agent demo --retry tasks.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args, defaults.Command = cutCommand(cmd, args); {
			case len(args) != 1:
				return usage("batch takes one file of tasks, or - for stdin")
			case parallel < 1:
				return usage("--parallel must be 1 or more")
			}
			return c.batch(cmd.Context(), args[0], defaults, &host, parallel)
		},
	}
	cmd.Flags().IntVar(&parallel, "parallel", 4, "run `N` tasks at once")
	defaults.addFlags(cmd)
	host.addFlags(cmd)
	return cmd
}

func (c *cli) batch(ctx context.Context, file string, defaults taskSpec, host *hosting, parallel int) error {
	at, err := host.address(ctx, "batch-"+fingerprint(truePath(file)))
	if err != nil {
		return err
	}
	return c.withWorker(at, func(b backend.Backend, w *worker.Worker) error {
		check := func(t *worker.Task) error { return cmp.Or(host.place(t, at), w.Check(*t)) }
		tasks, err := unlessInterrupted(ctx, func() (tasks []worker.Task, err error) {
			err = c.withOperator(func(o *worker.Operator) error {
				tasks, err = readBatch(file, defaults, func(t worker.Task) bool { return hasRun(o, w, t) }, check)
				return err
			})
			return tasks, err
		})
		if err == nil && slices.ContainsFunc(tasks, func(t worker.Task) bool { return !t.Headless }) {
			err = b.Preflight(ctx) // to say it once, and not for each task
		}
		if err != nil {
			return err
		}
		return c.summarise(ctx, c.runAll(ctx, w, tasks, parallel))
	})
}

// hasRun says whether t's id is that of a stored run which t may use. A receipt that
// cannot be read counts, so that its fault is reported and the task is not done twice.
func hasRun(o *worker.Operator, w *worker.Worker, t worker.Task) bool {
	_, err := o.Find(t.ID)
	return !errors.Is(err, worker.ErrNoRun) && !errors.Is(w.Check(t), worker.ErrConflict)
}

// runAll returns the closed board of the tasks, once all have ended.
func (c *cli) runAll(ctx context.Context, w *worker.Worker, tasks []worker.Task, parallel int) *board {
	ids := make([]string, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID
	}
	board := c.newBoard(ids, true)
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, t := range tasks {
		group.Go(func() error {
			if ctx.Err() == nil {
				board.run(ctx, i, w, t)
			}
			return nil // one task's failure is no other's
		})
	}
	_ = group.Wait()
	board.close()
	return board
}

func (c *cli) summarise(ctx context.Context, board *board) error {
	rows := board.rows
	var code exitCode
	var cells [][]string
	for _, r := range rows {
		if r.began.IsZero() {
			r.state, r.code = "not started", exitCancelled
		}
		code, cells = cmp.Or(code, r.code), append(cells, []string{r.id, r.state, r.elapsed(time.Now()), r.path})
	}
	if code != 0 && ctx.Err() != nil {
		code = exitCancelled
	}
	if !c.json {
		if err := c.print(nil, columns(cells)); err != nil {
			return err
		}
	}
	fmt.Fprintln(os.Stderr, totals(rows))
	if slices.ContainsFunc(rows, func(r row) bool { return r.standing() == failed || r.standing() == cancelled }) {
		fmt.Fprintln(os.Stderr, "A task that has failed or was cancelled runs again only with --retry.")
	}
	return board.exitStatus(code)
}
