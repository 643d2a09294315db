// Paneworker runs coding agents in terminal panes and prints their sealed reports.
// It is also the largest example of panekit's public API. See "paneworker help".
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == demoCommand {
		os.Exit(runDemo(os.Args[2:]))
	}
	os.Exit(int(execute(os.Args[1:])))
}

// cli holds what every command shares.
type cli struct {
	stateDir string
	json     bool
	// id is that of the run that the command is about, once it is known.
	id string
	// parsed says that cobra accepted the command line, so that an error is the command's own.
	parsed bool
}

func execute(args []string) exitCode {
	c := &cli{}
	root := c.root()
	root.SetArgs(args)
	help := &checkedOutput{}
	root.SetOut(help)
	cmd, err := root.ExecuteContextC(interruptible())
	if help.err != nil {
		c.parsed, err = true, help.err
	}
	if code, reported := errors.AsType[exitCode](err); reported || err == nil {
		return code
	}
	if !c.parsed {
		// Parsing stops at the first fault, which may come before --json.
		dash := slices.Index(append(slices.Clip(args), "--"), "--")
		c.json = c.json || slices.Contains(args[:dash], "--json")
		err = usage("%s; see %q", oneLine(err.Error()), cmd.CommandPath()+" --help")
	}
	return c.conclude(failure(c.id, err))
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "paneworker",
		Short: "Run coding agents in terminal panes, and get their sealed reports",
		Example: `  paneworker run --agent demo "Describe this directory"
  paneworker run --agent claude --backend tmux --id review "Review the last commit"
  paneworker peek review`,
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), refuseEmpty(cmd, "id", "dir", "permission", "resume", "state-dir", "tmux-socket"))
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
		{"Run tasks:", []*cobra.Command{c.runCommand(), c.batchCommand(), c.trustCommand()}},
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

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// refuseEmpty catches an unset shell variable, for flags whose default could then do harm.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if f := cmd.Flag(name); f != nil && f.Changed && f.Value.String() == "" {
			return usage("--%s is empty", name)
		}
	}
	return nil
}

// cutCommand splits a command's arguments at "--".
func cutCommand(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// takes returns a check for so many arguments, whose error shows how the command is used.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usage("usage: %s %s", cmd.Root().Name(), cmd.Use)
		}
		return nil
	}
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
