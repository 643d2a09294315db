package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/tmux"
)

func (c *cli) attachCommand() *cobra.Command {
	return c.onRun(&cobra.Command{
		Use:     "attach ID",
		Short:   "Watch a run in its multiplexer",
		Long:    "Watch a run in tmux or herdr; on the tmux server that we run in, switch to its pane.\nWith --json, print the command that would do so.",
		Example: "  paneworker attach review",
	}, findToWatch, func(_ context.Context, run target, _ []string) error {
		argv := watchCommand(run.Receipt)
		switch {
		case run.Result != nil && run.Cleanup != worker.CleanupKept:
			return fmt.Errorf("%w, and its pane is closed", worker.ErrFinished)
		case len(argv) == 0:
			return fmt.Errorf("%w: attach needs a multiplexer, and run %q has no pane in one; use peek or tail", errors.ErrUnsupported, run.ID)
		case c.json:
			return c.print(map[string]any{"id": run.ID, "command": argv}, "")
		case !isTerminal(os.Stdin):
			return usage("attach needs a terminal; in one, run: %s", shellLine(argv...))
		}
		watch := exec.Command(argv[0], argv[1:]...)
		watch.Stdin, watch.Stdout, watch.Stderr = os.Stdin, os.Stdout, os.Stderr
		err := watch.Run()
		// herdr's client fails when the pane that it shows is closed, as it is at the end of any run.
		if now, _ := run.Find(run.ID); err == nil || now.Result != nil && now.Cleanup != worker.CleanupKept {
			return nil
		}
		return fmt.Errorf("%s: %w", shellLine(argv...), err)
	})
}

// watchCommand is the run's own, except that tmux refuses to attach from inside the same server.
func watchCommand(r worker.Receipt) []string {
	enclosing, outside := tmux.EnclosingSocket()
	if len(r.Watch) == 0 || outside != nil || !slices.Contains(r.Watch, enclosing) {
		return r.Watch
	}
	return []string{r.Watch[0], "-S", enclosing, "switch-client", "-E", "-t", r.Watch[len(r.Watch)-1]}
}
