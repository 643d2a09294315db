package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/worker"
)

// ownerPatience bounds a request to a run's owner, which may be suspended.
const ownerPatience = time.Minute

func (c *cli) withOperator(f func(*worker.Operator) error) error {
	o, err := worker.NewOperator(c.options())
	if err != nil {
		return err
	}
	defer o.Close()
	return f(o)
}

func (c *cli) isKept(id string) (kept bool) {
	_ = c.withOperator(func(o *worker.Operator) error {
		receipt, err := o.Find(id)
		kept = receipt.Cleanup == worker.CleanupKept
		return err
	})
	return kept
}

// A target is the run that a command's first argument names.
type target struct {
	worker.Receipt
	*worker.Operator
}

// A finder returns the run that a person means by id.
type finder func(o *worker.Operator, id string) (worker.Receipt, error)

// findToAct serves the commands that act on a run or give its result, and so must never take another for it.
func findToAct(o *worker.Operator, id string) (worker.Receipt, error) {
	receipt, err := o.Find(id)
	if errors.Is(err, worker.ErrNoRun) {
		if near, nearErr := o.FindPrefix(id); nearErr == nil {
			err = fmt.Errorf("%w; if you mean %q, give its whole id", err, near.ID)
		}
	}
	return receipt, err
}

// findToWatch takes the start of any one id, and says which run that is.
func findToWatch(o *worker.Operator, id string) (worker.Receipt, error) {
	receipt, err := o.FindPrefix(id)
	if err == nil && receipt.ID != id {
		complain(fmt.Sprintf("showing %q, the only run whose id starts with %q", receipt.ID, id))
	}
	return receipt, err
}

// A runAction is a command's work on a run, given the arguments that follow the id.
type runAction func(ctx context.Context, run target, args []string) error

// onRun completes cmd as a command whose first argument names a run.
func (c *cli) onRun(cmd *cobra.Command, find finder, f runAction) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = takes(1, 1)
	}
	cmd.ValidArgsFunction = c.completeRun
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withOperator(func(o *worker.Operator) error {
			receipt, err := find(o, args[0])
			if err != nil {
				return err
			}
			c.id = receipt.ID
			err = f(cmd.Context(), target{receipt, o}, args[1:])
			if errors.Is(err, worker.ErrFinished) {
				return fmt.Errorf("%w; for its outcome: %s", err, c.commandLine("wait", receipt.ID))
			}
			return err
		})
	}
	return cmd
}

// promptly is onRun for a command that should not take long.
func (c *cli) promptly(cmd *cobra.Command, find finder, f runAction) *cobra.Command {
	return c.onRun(cmd, find, func(ctx context.Context, run target, args []string) error {
		return patiently(ctx, func(ctx context.Context) error { return f(ctx, run, args) })
	})
}

func patiently(ctx context.Context, request func(context.Context) error) error {
	silent := fmt.Errorf("no answer in %v; is the process that owns the run suspended?", ownerPatience)
	ctx, cancel := context.WithTimeoutCause(ctx, ownerPatience, silent)
	defer cancel()
	err := request(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *cli) completeRun(cmd *cobra.Command, args []string, prefix string) (words []string, _ cobra.ShellCompDirective) {
	_ = c.withOperator(func(o *worker.Operator) error {
		if len(args) == 0 {
			receipts, _ := o.List() // offer those that can be read
			for _, r := range receipts {
				if strings.HasPrefix(r.ID, prefix) && inert(r.ID) == r.ID {
					words = append(words, cobra.CompletionWithDesc(r.ID, stateOf(r)))
				}
			}
		} else if r, err := o.Find(args[0]); err == nil && r.Question != nil && cmd.Name() == "answer" {
			for _, word := range map[int][]string{1: {r.Question.ID}, 2: r.Question.Options}[len(args)] {
				words = append(words, oneLine(word))
			}
		}
		return nil
	})
	return words, cobra.ShellCompDirectiveNoFileComp
}

func stateOf(r worker.Receipt) string {
	switch {
	case r.Result != nil:
		return endedState(r)
	case !r.Held:
		return "unattended"
	case r.State != "":
		return string(r.State)
	case r.Headless:
		return "working"
	}
	return "starting"
}

func endedState(r worker.Receipt) string {
	state := string(r.Result.Outcome)
	if r.Result.Error != nil && r.Digest != "" {
		state += ", with report"
	}
	if r.Attempt > 1 {
		state += fmt.Sprint(", attempt ", r.Attempt)
	}
	switch r.Cleanup {
	case worker.CleanupDone:
		return state
	case worker.CleanupKept:
		return state + ", pane kept"
	}
	return state + ", clean-up pending"
}
