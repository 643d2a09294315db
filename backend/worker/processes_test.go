package worker

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
)

func TestAnAgentsHelperAndWhatItStartsAreNoShellJobs(t *testing.T) {
	job := backend.Process{Command: "git push", Session: 30, OwnSession: true}
	got := shellJobs([]backend.Process{
		{Command: "node mcp-server.js", Session: 10},
		{Command: "/usr/bin/git -c core.fsmonitor= -c core.hooksPath=/dev/null -c core.askPass= clone", Session: 20, OwnSession: true},
		{Command: "git remote-https origin", Session: 20, OwnSession: true},
		job,
	}, agent.Claude())
	if diff := cmp.Diff([]backend.Process{job}, got); diff != "" {
		t.Error(diff)
	}
}
