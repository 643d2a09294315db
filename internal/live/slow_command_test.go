package live_test

import (
	"os"
	"slices"
	"testing"

	"github.com/panekit/panekit/internal/testshim/mockmodel"
)

// After 2 min Claude Code moves a command to the background, and the model ends its turn to wait for it.
func TestACommitThatTheAgentMovesToTheBackgroundIsFinished(t *testing.T) {
	overlapping(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		if c.agent != "claude" {
			t.Skip("only Claude Code does that")
		}
		r := c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			commit := mockmodel.Call("Bash", map[string]any{"command": "git commit -qam 'Finish the work'"})
			return slices.Concat(reporting(d, finalBody), []mockmodel.Step{commit, mockmodel.Say("It still runs."), mockmodel.Say("It is done.")})
		})
		r.must(os.MkdirAll(r.dir+"/.git/hooks", 0o700))
		r.must(os.WriteFile(r.dir+"/.git/hooks/pre-commit", []byte("#!/bin/sh\nsleep 135\n"), 0o700))
		// The job's end starts a turn that nobody sent, which r.sealed would call a fault.
		res, err := r.start(r.fullTask()).Wait(r.ctx)
		r.must(err)
		if string(res.Report.Body) != finalBody {
			t.Errorf("the report is %q", res.Report.Body)
		}
		if subject := r.git("log", "-1", "--format=%s"); subject != "Finish the work\n" {
			t.Errorf("the last commit is %q", subject)
		}
	})
}
