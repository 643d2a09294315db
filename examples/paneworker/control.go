package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
)

func (c *cli) sendCommand() *cobra.Command {
	var file string
	var interrupt bool
	cmd := c.onRun(&cobra.Command{
		Use:   "send ID [MESSAGE]",
		Short: "Send a run's agent a message",
		Long: `Send a run's agent a message. One that cannot be taken now is queued, and arrives
once, in order, when the agent is free. The agent is asked to bring its report up to
date, and the run does not succeed until it has.`,
		Example: "  paneworker send review \"Look at the tests too\"\n  paneworker send review --interrupt \"Stop, and report what you have\"",
		Args:    takes(1, 2),
	}, findToAct, func(ctx context.Context, run target, args []string) (err error) {
		text := strings.Join(args, "")
		if (file == "") == (len(args) == 0) {
			return usage("give a message, or --prompt-file")
		}
		if file != "" {
			if text, err = unlessInterrupted(ctx, func() (string, error) { return readText(file, maxText) }); err != nil {
				return err
			}
		}
		if strings.TrimSpace(text) == "" { // found before an interrupt, which cannot be taken back
			return usage("the message is empty")
		}
		var delivery worker.Delivery
		err = patiently(ctx, func(ctx context.Context) (err error) {
			if err = backend.CheckText(text); err == nil && interrupt {
				err = run.Interrupt(ctx, run.ID)
			}
			if err == nil {
				delivery, err = run.Send(ctx, run.ID, text)
			}
			return err
		})
		if err != nil {
			return err
		}
		said := string(delivery)
		if delivery == worker.Queued && !run.Held {
			said += "; nothing supervises this run, so to deliver it: " + c.commandLine("wait", run.ID)
		}
		return c.print(map[string]any{"id": run.ID, "delivery": delivery}, said+"\n")
	})
	cmd.Flags().StringVar(&file, "prompt-file", "", "read the message from `FILE`, or - for stdin")
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "stop the running turn first")
	return cmd
}

func (c *cli) answerCommand() *cobra.Command {
	return c.promptly(&cobra.Command{
		Use:   "answer ID QUESTION OPTION",
		Short: "Answer the question that a run is blocked on",
		Long: `Answer the question that a run is blocked on. It is refused once that question has gone.
"paneworker ls" shows the question's id and options.

OPTION is a label, the start of just one label, or a number from 1. Escape dismisses
any question. One with no options takes key names, such as "y Enter".`,
		Example: "  paneworker answer review q3-5be0c1 Yes",
		Args:    takes(3, 3),
	}, findToAct, func(ctx context.Context, run target, args []string) error {
		if err := run.Answer(ctx, run.ID, args[0], args[1]); err != nil {
			return err
		}
		return c.print(map[string]any{"id": run.ID, "question": args[0], "answered": args[1]}, "answered\n")
	})
}

func (c *cli) waitCommand() *cobra.Command {
	return c.onRun(&cobra.Command{
		Use:   "wait ID",
		Short: "Wait for a run to end, and print its report",
		Long: `Wait for a run to end, and print and exit as run does. If no process supervises
the run, wait does. Interrupting wait leaves the agent running.`,
		Example: "  paneworker wait review > review.md",
	}, findToAct, func(ctx context.Context, run target, _ []string) error {
		following, err := run.Follow(ctx, run.ID)
		if err != nil {
			return err
		}
		board := c.newBoard([]string{run.ID}, false)
		res := board.follow(0, following)
		board.close()
		return board.exitStatus(c.finish(ctx, res, run.Result != nil && !res.Finished.IsZero()))
	})
}

func (c *cli) stopCommand() *cobra.Command {
	return c.promptly(&cobra.Command{
		Use:     "stop ID",
		Short:   "End a run's agent, or close its kept pane",
		Long:    "End a run's agent and all that it started, or close its kept pane.\nA finished report is still sealed, and wait prints it, but a stopped run counts as cancelled.",
		Example: "  paneworker stop review",
	}, findToAct, func(ctx context.Context, run target, _ []string) error {
		res, err := run.Stop(ctx, run.ID)
		if err != nil {
			return err
		}
		return c.print(map[string]any{"id": run.ID, "outcome": res.Outcome}, fmt.Sprintf("%s: %s\n", run.ID, res.Outcome))
	})
}

func (c *cli) gcCommand() *cobra.Command {
	var olderThan duration
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Clear up after crashed and finished runs",
		Long: `Clear up after runs that no process supervises: finish those whose agent has gone or
whose deadline has passed, end their strays, and retry failed closes. Live agents are
left alone. Sealed reports are removed only with --older-than.`,
		Example: "  paneworker gc\n  paneworker gc --older-than 30d",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var age time.Duration
			if cmd.Flags().Changed("older-than") {
				age = olderThan.atOnceIfZero()
			}
			return c.withOperator(func(o *worker.Operator) error {
				done, err := o.GC(cmd.Context(), age)
				done.Cleaned, done.Removed = append([]string{}, done.Cleaned...), append([]string{}, done.Removed...)
				return cmp.Or(c.print(done, fmt.Sprintf("%d cleaned up, %d removed\n", len(done.Cleaned), len(done.Removed))), err)
			})
		},
	}
	cmd.Flags().Var(&olderThan, "older-than", "also remove the runs that finished longer ago than this, with their reports, unsealed files and kept panes")
	return cmd
}
