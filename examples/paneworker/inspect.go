package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

func (c *cli) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls [PREFIX]",
		Short: "List runs, oldest first",
		Long: `List runs, oldest first, and any questions that they are blocked on.
An unattended run has no process supervising it: take it up with wait or run, or end it with stop.`,
		Example:           "  paneworker ls\n  paneworker ls --json | jq -r 'select(.question) | .id'",
		Args:              takes(0, 1),
		ValidArgsFunction: c.completeRun,
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withOperator(func(o *worker.Operator) error {
				receipts, unreadable := o.List()
				receipts = slices.DeleteFunc(receipts, func(r worker.Receipt) bool { return len(args) > 0 && !strings.HasPrefix(r.ID, args[0]) })
				if err := c.list(receipts); err != nil || unreadable == nil {
					return err
				}
				complain(unreadable.Error())
				return exitError
			})
		},
	}
}

func (c *cli) list(receipts []worker.Receipt) error {
	if c.json {
		for _, r := range receipts {
			if err := c.print(r, ""); err != nil {
				return err
			}
		}
		return nil
	}
	rows, questions := [][]string{{"ID", "STATE", "AGENT", "BACKEND", "AGE", "TASK"}}, ""
	for _, r := range receipts {
		host := r.Ref.Backend
		if r.Headless {
			host = "headless"
		}
		rows = append(rows, []string{r.ID, stateOf(r), r.Agent, host, brief(time.Since(r.Started)), r.Objective})
		if r.Question != nil {
			questions += fmt.Sprintf("\n[%s] %s\n", oneLine(r.ID), c.describeQuestion(r.ID, r.Question))
		}
	}
	return c.print(nil, fit(columns(rows))+questions)
}

func (c *cli) peekCommand() *cobra.Command {
	return c.promptly(&cobra.Command{
		Use:     "peek ID",
		Short:   "Print a run's screen",
		Long:    "Print a run's screen, with secrets masked. For a run that failed, print the last one.",
		Example: "  paneworker peek review",
	}, findToWatch, func(ctx context.Context, run target, _ []string) error {
		snap, err := run.Snapshot(ctx, run.ID)
		if errors.Is(err, worker.ErrFinished) && run.Result != nil && run.Result.Screen != "" {
			snap, err = screen.FromText(run.Result.Screen), nil
		}
		if err != nil {
			return err
		}
		return c.print(struct {
			ID string `json:"id"`
			*screen.Snapshot
		}{run.ID, snap}, snap.Text()+"\n")
	})
}

func (c *cli) tailCommand() *cobra.Command {
	var cursor string
	var once bool
	cmd := c.onRun(&cobra.Command{
		Use:   "tail ID",
		Short: "Print a run's screen, then its output as it comes",
		Long: `Print a run's screen, then its output as it comes, until the agent ends.
Output is text in the order written, so a full-screen agent's redraws show as fragments.`,
		Example: "  paneworker tail review\n  paneworker tail review --json --once --cursor \"$next\"",
	}, findToWatch, func(ctx context.Context, run target, _ []string) error {
		for out, err := range run.Output(ctx, run.ID, tail.Cursor(cursor)) {
			if ctx.Err() != nil {
				return exitCancelled
			}
			if err != nil {
				return err
			}
			if out.Missed && !c.json {
				complain("some output was missed here")
			}
			_, err = unlessInterrupted(ctx, func() (any, error) { return nil, c.print(out, out.Text) })
			if ctx.Err() != nil {
				return exitCancelled
			}
			if err != nil || once {
				return err
			}
		}
		return nil
	})
	cmd.Flags().StringVar(&cursor, "cursor", "", "start at `CURSOR`, the \"next\" of an earlier --json line, and not with the screen")
	cmd.Flags().BoolVar(&once, "once", false, "stop after the first piece")
	return cmd
}

func (c *cli) verifyCommand() *cobra.Command {
	return c.onRun(&cobra.Command{
		Use:     "verify ID",
		Short:   "Check a sealed report against its digest",
		Long:    "Check a sealed report against its digest. If the report is that of a run which failed, exit as that run did.",
		Example: "  paneworker verify review",
	}, findToAct, func(_ context.Context, run target, _ []string) error {
		rep, err := run.Verify(run.ID)
		if err != nil {
			return err
		}
		// A failure is stored before its report is sealed, so only a receipt read now is sure to show it.
		receipt, err := run.Find(run.ID)
		if err != nil {
			return err
		}
		fields := map[string]any{"id": run.ID, "ok": true, "digest": rep.Digest, "sealed_by": rep.SealedBy, "path": rep.Path}
		failed := receipt.Result != nil && receipt.Result.Error != nil
		if failed {
			fields["outcome"], fields["error"] = receipt.Result.Outcome, receipt.Result.Error
		}
		err = c.print(fields, fmt.Sprintf("%s: ok, %s, sealed by %s\n%s\n", run.ID, rep.Digest, rep.SealedBy, rep.Path))
		if err != nil || !failed {
			return err
		}
		complain("the report is intact, but its run did not succeed: " + reason(*receipt.Result))
		return exitCodeOf(*receipt.Result)
	})
}
