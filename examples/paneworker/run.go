package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/agent"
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
Ctrl-C stops the agent. Ctrl-\ leaves it running in tmux or herdr, for "paneworker wait".

Exit status: 0 sealed, 1 error, 2 bad usage or input, 3 no report, 4 blocked,
5 agent failed, 6 usage limit, 124 timeout, 130 cancelled.`,
		Example: `  paneworker run --agent demo "Describe this directory"
  paneworker run --agent codex --backend tmux --id review --permission read-only "Review the last commit"
  paneworker run --prompt-file task.md --timeout 30m -- ./my-agent --fast`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, spec.Command = args[:dash], args[dash:]
			}
			if len(args) > 1 {
				return usage("the prompt is one argument; put it in quotes")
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
	return cmd
}

func (c *cli) run(ctx context.Context, spec *taskSpec, host *hosting) error {
	task, err := spec.task(map[string]*agent.Profile{})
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
	return c.withWorker(at, func(w *worker.Worker) error {
		run, err := w.Start(ctx, task)
		if err != nil {
			res := failure(err)
			res.ID = task.ID
			return c.conclude(res)
		}
		return c.follow(run)
	})
}

// follow shows a run's progress, and then its result.
func (c *cli) follow(run *worker.Run) error {
	board := c.newBoard([]string{run.ID()}, false)
	res := board.follow(0, run)
	board.close()
	return c.conclude(res)
}

// conclude prints a result.
func (c *cli) conclude(res worker.Result) exitCode {
	var err error
	switch {
	case c.json:
		err = printJSON(worker.Event{Type: worker.EventResult, Time: time.Now(), ID: res.ID, Result: &res})
	case res.Report != nil && isTerminal(os.Stdout):
		_, err = fmt.Print(inert(string(res.Report.Body)))
	case res.Report != nil:
		_, err = os.Stdout.Write(res.Report.Body)
	}
	if res.Error != nil {
		fmt.Fprint(os.Stderr, c.explainFailure(res))
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "paneworker: the report is sealed at %s, but printing it failed: %v\n", inert(res.Report.Path), err)
		return 1
	}
	return exitCodeOf(res)
}

func (c *cli) explainFailure(res worker.Result) string {
	var b strings.Builder
	if rows := strings.FieldsFunc(res.Screen, func(r rune) bool { return r == '\n' }); len(rows) > 0 {
		const shown = 15
		fmt.Fprintf(&b, "The agent's last screen ended:\n%s\n", indent(strings.Join(rows[max(0, len(rows)-shown):], "\n")))
	}
	if res.File != "" {
		fmt.Fprintf(&b, "What it wrote is kept in %s\n", inert(res.File))
	}
	if res.Outcome == worker.Detached {
		fmt.Fprintf(&b, "To follow it again: %s\n", c.commandLine("wait", res.ID))
	}
	if res.Outcome == worker.Errored || res.Outcome == worker.Detached {
		fmt.Fprintf(&b, "paneworker: %s\n", inert(res.Error.Message))
	} else {
		fmt.Fprintf(&b, "paneworker: %s: %s\n", res.Outcome, inert(res.Error.Message))
	}
	return b.String()
}

// commandLine returns a command of ours that works as it is in another terminal.
func (c *cli) commandLine(name string, args ...string) string {
	words := []string{"paneworker", name}
	if dir := cmp.Or(c.stateDir, os.Getenv("PANEKIT_STATE_DIR")); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			words = append(words, "--state-dir", abs)
		}
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = append(words, "--")
	}
	return shellLine(append(words, args...)...)
}
