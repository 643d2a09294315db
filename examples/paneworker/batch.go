package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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

Flags give the defaults. A task with no id gets one from the file's path and its own text.
Stdout gets each task's id, outcome and report's path. The exit status is that of the first task not sealed.`,
		Example: `  paneworker batch --parallel 8 --backend tmux tasks.jsonl
  paneworker batch --agent demo --retry tasks.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, defaults.Command = args[:dash], args[dash:]
			}
			if len(args) != 1 || parallel < 1 {
				return usage("batch takes one file, and a --parallel of 1 or more")
			}
			ctx, file := cmd.Context(), args[0]
			at, err := host.address(ctx, "batch-"+fingerprint(file))
			if err != nil {
				return err
			}
			return c.withWorker(at, func(w *worker.Worker) error {
				tasks, err := readBatch(file, defaults, func(t *worker.Task) error {
					return cmp.Or(host.place(t, at), w.Check(*t), findProgram(t))
				})
				if err != nil {
					return err
				}
				return c.batch(ctx, w, tasks, parallel)
			})
		},
	}
	cmd.Flags().IntVar(&parallel, "parallel", 4, "run `N` tasks at once")
	defaults.addFlags(cmd)
	host.addFlags(cmd)
	return cmd
}

func (c *cli) batch(ctx context.Context, w *worker.Worker, tasks []worker.Task, parallel int) error {
	ids := make([]string, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID
	}
	board := c.newBoard(ids, true)
	codes, paths := make([]exitCode, len(tasks)), make([]string, len(tasks))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, t := range tasks {
		group.Go(func() error {
			var res worker.Result
			if err := context.Cause(ctx); err != nil {
				res = failure(err) // it was never started, so nothing is stored or shown
			} else if run, err := w.Start(ctx, t); err != nil {
				res = failure(err)
				board.show(i, worker.Event{Type: worker.EventResult, Time: time.Now(), ID: t.ID, Result: &res})
			} else if res = board.follow(i, run); res.Report != nil {
				paths[i] = res.Report.Path
			}
			codes[i] = exitCodeOf(res)
			return nil
		})
	}
	_ = group.Wait() // one task's failure is no other's
	board.close()
	if !c.json {
		var cells [][]string
		for i, r := range board.rows {
			cells = append(cells, []string{r.id, r.state, r.elapsed(time.Now()), paths[i]})
		}
		fmt.Print(columns(cells))
	}
	fmt.Fprintln(os.Stderr, totals(board.rows))
	return cmp.Or(codes...)
}
