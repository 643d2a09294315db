package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/worker"
)

func (c *cli) runCommand() *cobra.Command {
	var spec taskSpec
	var host hosting
	cmd := &cobra.Command{
		Use:   "run [flags] [PROMPT] [-- COMMAND [ARG...]]",
		Short: "Run one task, and print its report",
		Long: `Run one task. The report goes to stdout, and progress to stderr.

COMMAND replaces the profile's executable. With no --agent, its base name picks the profile.
Running an id again takes that run up, or prints its stored outcome. It never does the task twice.
If the run fails after the agent has written its report, the report is printed and the exit status is the failure's.
Ctrl-C stops the agent. Ctrl-\ leaves it running in tmux or herdr, for "paneworker wait".

Exit status: 0 sealed, 1 error, 2 bad usage or input, 3 no report, 4 blocked,
5 agent failed, 6 usage limit, 124 timeout, 130 cancelled.`,
		Example: `  paneworker run --agent demo "Describe this directory"
  paneworker run --agent codex --backend tmux --id review --permission read-only "Review the last commit"
  paneworker run --prompt-file task.md --timeout 30m -- ./my-agent --fast`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, spec.Command = cutCommand(cmd, args)
			if len(args) > 1 {
				return usage("the prompt is one argument; put it in quotes")
			}
			if len(args) == 0 && spec.PromptFile == "" {
				return usage(`no prompt: give one, as in 'paneworker run --agent demo "Describe this directory"', or use --prompt-file`)
			}
			spec.Prompt = strings.Join(args, "")
			return c.run(cmd.Context(), &spec, &host)
		},
	}
	cmd.Flags().StringVar(&spec.ID, "id", "", "name the run `ID` (default: random)")
	cmd.Flags().StringVar(&spec.PromptFile, "prompt-file", "", "read the prompt from `FILE`, or - for stdin")
	cmd.Flags().StringVar(&spec.Resume, "resume", "", "continue the agent's conversation `SESSION`")
	spec.addFlags(cmd)
	host.addFlags(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return cmd
}

func (c *cli) run(ctx context.Context, spec *taskSpec, host *hosting) error {
	c.id = spec.ID
	task, err := unlessInterrupted(ctx, func() (worker.Task, error) { return spec.task(profiles{}) })
	if err != nil {
		return err
	}
	if task.ID == "" {
		task.ID = worker.NewID()
	}
	at, err := host.address(ctx, task.ID)
	if err == nil {
		err = host.place(&task, at)
	}
	if err != nil {
		return err
	}
	return c.withWorker(at, func(_ backend.Backend, w *worker.Worker) error {
		board := c.newBoard([]string{task.ID}, false)
		res := board.run(ctx, 0, w, task)
		board.close()
		return board.exitStatus(c.finish(ctx, res, res.Reused))
	})
}

// finish prints the result of a run, and what can be done with it next. stored says that it had ended before this command.
func (c *cli) finish(ctx context.Context, res worker.Result, stored bool) exitCode {
	advise := func(format string, args ...any) {
		fmt.Fprintf(os.Stderr, "[%s] %s\n", oneLine(res.ID), fmt.Sprintf(format, args...))
	}
	age := brief(time.Since(res.Finished))
	switch {
	case res.Outcome == worker.Detached:
		advise("left as it is; to follow it again: %s", c.commandLine("wait", res.ID))
	case stored && res.Error != nil:
		advise("reused the stored result, as this run ended %s ago; for a new attempt, run it with --retry", age)
	case stored:
		advise("reused the stored result, as this run ended %s ago; to do the task again, give it another --id", age)
	}
	if !res.Finished.IsZero() && c.isKept(res.ID) {
		advise("its pane is kept; to close it: %s", c.commandLine("stop", res.ID))
	}
	if ctx.Err() != nil {
		return c.conclude(res)
	}
	code, err := unlessInterrupted(ctx, func() (exitCode, error) { return c.conclude(res), nil })
	if err != nil {
		return exitCancelled // stdout is stuck, so there is no saying more
	}
	return code
}
