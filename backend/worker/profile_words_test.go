package worker_test

import (
	"regexp"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

func TestHeadlessAgentThatGivesUpWithStatusZeroHasFailed(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{{Say: "Blocked by a hook: not today"}}})
	task.Headless, task.Agent.HeadlessFailure = true, regexp.MustCompile(`^Blocked by a hook: (?P<message>.*)`)
	res := r.run(task)
	if res.Outcome == worker.Sealed || res.Report != nil {
		t.Fatalf("got %+v, want a failure with no report", res)
	}
	r.contains("the error", res.Error.Error(), "not today")
}

func TestAgentsOwnProcessIsNoShellJob(t *testing.T) {
	r := newRealRig(t)
	task := r.task(script{Default: steps{{Spawn: true}, whole}, Tells: backendtest.ByOSC})
	task.Agent.OwnProcess = regexp.MustCompile(`puppet`)
	run := r.start(task)
	r.equal("the outcome", r.wait(run).Outcome, worker.Sealed)
	r.equal("the warnings", len(r.messages(run, worker.EventWarning)), 0)
	r.wantEnded(r.saw(backendtest.Spawned, 1)[0].PID)
}

func TestHeadlessReportIsTheWordsAfterTheLastToolCall(t *testing.T) {
	const opening = `{"type":"text","part":{"text":"First I look."}}` + "\n" + `{"type":"tool_use"}` + "\n"
	r := newRig(t)
	task := r.task(script{})
	task.Headless, task.Agent.Events = true, agent.OpenCode().Events
	task.Command = []string{"sh", "-c", `printf %s "$EVENTS"`, "sh"}
	task.ID, task.Env = "silent", map[string]string{"EVENTS": opening}
	r.equal("with no answer", r.run(task).Outcome, worker.NoReport)
	task.ID, task.Env = "answers", map[string]string{"EVENTS": opening + `{"type":"text","part":{"text":"Done."}}`}
	r.equal("the report", string(r.run(task).Report.Body), "Done.\n")
}
