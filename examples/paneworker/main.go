// Paneworker runs coding agents in terminal panes and prints their sealed reports.
// It is also the largest example of panekit's public API. See "paneworker help".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == demoCommand {
		os.Exit(runDemo(os.Args[2:]))
	}
	os.Exit(execute(os.Args[1:]))
}

// cli holds what every command shares.
type cli struct {
	stateDir string
	json     bool
	// parsed says that cobra accepted the command line, so that an error is the command's own.
	parsed bool
}

// An exitCode ends the program with a status, for a failure that has been reported already.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func usage(format string, args ...any) error {
	return fmt.Errorf("%w: %w", backend.ErrInvalid, fmt.Errorf(format, args...))
}

func execute(args []string) int {
	ctx, stop := interruptible()
	defer stop()
	c := &cli{}
	root := c.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, reported := errors.AsType[exitCode](err); reported {
		return int(code)
	}
	if !c.parsed {
		err = usage("%w; see %q", err, cmd.CommandPath()+" --help")
	}
	res := failure(err)
	return int(c.conclude(res))
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "paneworker",
		Short: "Run coding agents in terminal panes, and get their sealed reports",
		Example: `  paneworker run --agent demo "Describe this directory"
  paneworker run --agent claude --backend tmux --id review "Review the last commit"
  paneworker peek review`,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			c.parsed = err == nil
			return err
		},
	}
	root.PersistentFlags().StringVar(&c.stateDir, "state-dir", "", "keep receipts and reports in `DIR` (default $PANEKIT_STATE_DIR, else $XDG_STATE_HOME/panekit)")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON, one value a line")
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run tasks:", []*cobra.Command{c.runCommand(), c.batchCommand()}},
		{"Look after runs:", []*cobra.Command{
			c.lsCommand(), c.peekCommand(), c.tailCommand(), c.sendCommand(), c.answerCommand(), c.attachCommand(),
			c.waitCommand(), c.stopCommand(), c.verifyCommand(), c.gcCommand(),
		}},
		{"Find out why:", []*cobra.Command{c.doctorCommand(), c.screenCommand(), c.explainCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// interruptible returns a context that a signal cancels. Ctrl-\ detaches instead.
// A second signal kills us, as it would have anyway.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader of our output that goes away must not take the run's supervisor with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case s := <-signals:
			if s == syscall.SIGQUIT {
				cancel(worker.ErrDetach)
			}
			cancel(nil)
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

// failure returns the result for an error that no run has reported.
func failure(err error) worker.Result {
	if errors.Is(err, agent.ErrProfile) || errors.Is(err, screen.ErrInvalidSize) {
		err = usage("%w", err)
	}
	return worker.Failure(err)
}

func exitCodeOf(res worker.Result) exitCode {
	if res.Outcome == worker.Errored {
		switch res.Error.Code {
		case "invalid", "unsupported", "conflict", "no-run":
			return 2
		}
	}
	return map[worker.Outcome]exitCode{
		worker.Errored: 1, worker.NoReport: 3, worker.Blocked: 4, worker.AgentFailed: 5, worker.Limited: 6,
		worker.TimedOut: 124, worker.Cancelled: 130, worker.Detached: 130,
	}[res.Outcome]
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
