package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

// A finding is one line of doctor's.
type finding struct {
	Check string `json:"check"`
	// Status is ok, absent for something optional, untested for an agent's version, or problem.
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (c *cli) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Say what is installed, what is wrong, and how to mend it",
		Long:    "Say what is installed, what is wrong, and how to mend it. It gives no agent a task, and exits with 1 if there is a problem.",
		Example: "  paneworker doctor",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var code exitCode
			var rows [][]string
			for _, f := range slices.Concat(checkBackends(cmd.Context()), c.checkAgents(cmd.Context()), c.checkState()) {
				if f.Status == "problem" {
					code = exitError
				}
				if rows = append(rows, []string{f.Status, f.Check, f.Detail}); f.Fix != "" {
					rows = append(rows, []string{"", "", "→ " + f.Fix})
				}
				if err := c.print(f, ""); err != nil {
					return err
				}
			}
			if !c.json {
				return cmp.Or[error](c.print(nil, columns(rows)), code)
			}
			return code
		},
	}
}

func checkBackends(ctx context.Context) (found []finding) {
	for _, name := range []string{"subprocess", "tmux", "herdr"} {
		b, err := connect(backend.Address{Backend: name, Owner: "doctor"})
		if err == nil {
			err = b.Preflight(ctx)
			_ = b.Close()
		}
		path, missing := exec.LookPath(name)
		switch {
		case err == nil:
			found = append(found, finding{name, "ok", cmp.Or(path, "ready"), ""})
		case missing != nil && name != "subprocess":
			found = append(found, finding{name, "absent", "not on PATH", "install it, if you want --backend " + name})
		default:
			found = append(found, finding{name, "problem", err.Error(), "mend that, or use another --backend"})
		}
	}
	return found
}

func (c *cli) checkAgents(ctx context.Context) (found []finding) {
	for _, name := range realAgents() {
		profile, err := agent.Builtin(name)
		if err != nil {
			return append(found, finding{name, "problem", err.Error(), ""})
		}
		found = append(found, c.checkAgent(ctx, profile))
	}
	return found
}

func (c *cli) checkAgent(ctx context.Context, p *agent.Profile) finding {
	tested := p.Versions.Tested
	install := "npm install -g " + p.Versions.Packages[0]
	path, err := exec.LookPath(p.Command[0])
	if err != nil {
		return finding{p.Name, "absent", "not on PATH", install}
	}
	install += "@" + tested[len(tested)-1]
	version, err := p.InstalledVersion(ctx, agent.Launch{StateDir: c.stateDir})
	detail := fmt.Sprintf("%s (version %s; tested on %s)", path, cmp.Or(version, "unknown"), strings.Join(tested, ", "))
	const refused = "read-only and ask are refused; for those levels: "
	switch {
	case err != nil && len(p.Versions.Breaking) > 0:
		return finding{p.Name, "untested", detail + ": " + err.Error(), refused + install}
	case err != nil:
		return finding{p.Name, "untested", detail + ": " + err.Error(), "read-only and ask will warn; to be sure of them: " + install}
	case !p.Versions.Covers(version):
		return finding{p.Name, "untested", detail, refused + install}
	}
	return finding{p.Name, "ok", detail, ""}
}

func (c *cli) checkState() (found []finding) {
	const check = "state"
	err := c.withOperator(func(o *worker.Operator) error {
		dir, err := o.Preflight()
		if err != nil {
			return err
		}
		receipts, err := o.List()
		found = append(found, finding{check, "ok", fmt.Sprintf("%s (runs: %d)", dir, len(receipts)), ""})
		if err != nil {
			found = append(found, finding{check, "problem", err.Error(), "upgrade paneworker for a newer file; move a corrupt run's folder away"})
		}
		for _, r := range receipts {
			switch {
			case r.Cleanup == worker.CleanupPending && r.CleanupError != "":
				found = append(found, finding{"run " + r.ID, "problem", "not cleaned up: " + r.CleanupError, c.commandLine("gc")})
			case r.Result == nil && !r.Held:
				found = append(found, finding{"run " + r.ID, "problem", "no process supervises it", "to take it up: " + c.commandLine("wait", r.ID)})
			}
		}
		return nil
	})
	if err != nil {
		found = append(found, finding{check, "problem", err.Error(), "make it writable, or choose another with --state-dir"})
	}
	return found
}
