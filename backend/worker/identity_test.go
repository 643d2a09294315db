package worker_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

// fullTask sets every field that is part of a task's identity.
func (r *rig) fullTask(a script) worker.Task {
	task := r.task(a)
	task.Model, task.Effort, task.Args = "small", "low", []string{"--fast"}
	task.Env = map[string]string{"TARGET": "staging-cluster", "SERVICE_TOKEN": "first-token-value", "DSN": "first-marked-value"}
	task.Secrets = []string{"first-marked-value"}
	return task
}

// optionChanges holds changes that make another task, which a retry may make, by the word that names each.
var optionChanges = map[string]func(*worker.Task){
	"model":        func(t *worker.Task) { t.Model = "large" },
	"effort":       func(t *worker.Task) { t.Effort = "" },
	"permission":   func(t *worker.Task) { t.Permission = "full" },
	"arguments":    func(t *worker.Task) { t.Args = []string{"--fa", "st"} },
	"command":      func(t *worker.Task) { t.Command = append(t.Agent.Command, "--other") },
	"conversation": func(t *worker.Task) { t.Resume = "another" },
	"TARGET":       func(t *worker.Task) { t.Env["TARGET"] = "production" },
	"EXTRA":        func(t *worker.Task) { t.Env["EXTRA"] = "" },
	"DSN":          func(t *worker.Task) { delete(t.Env, "DSN") },
}

func TestStoredResultIsOnlyForTheSameTask(t *testing.T) {
	r := newRig(t)
	r.wantSealed(r.run(r.fullTask(script{})), 1)
	for field, change := range optionChanges {
		for _, retry := range []bool{false, true} {
			task := r.fullTask(script{})
			task.Retry = retry
			change(&task)
			res := r.run(task)
			r.wantFailure(res, worker.Errored, worker.ErrConflict)
			r.contains("the error", res.Error.Message, field)
		}
	}
	r.wantAgents(1)
}

func TestSameTaskGetsItsStoredResultAndIsToldSo(t *testing.T) {
	r := newRig(t)
	first := r.start(r.fullTask(script{}))
	r.equal("that the first run is reused", []any{r.wait(first).Reused, r.messages(first, worker.EventReused)}, []any{false, []string{}})

	task := r.fullTask(script{})
	task.Env["SERVICE_TOKEN"], task.Env["DSN"], task.Secrets = "rotated-token-value", "rotated-marked-value", []string{"rotated-marked-value"}
	task.Timeout, task.Agent.Command[0] = time.Hour, filepath.Join("/moved", filepath.Base(task.Agent.Command[0]))
	run := r.start(task)
	res := r.wait(run)
	r.wantSealed(res, 1)
	r.equal("that it is reused, and announced", []any{res.Reused, len(r.messages(run, worker.EventReused))}, []any{true, 1})
	r.wantAgents(1)

	stored := r.read(r.stored("receipt.json")) + r.read(r.stored("progress.json"))
	for _, value := range []string{"staging-cluster", "first-token-value", "first-marked-value", "--fast"} {
		if strings.Contains(stored, value) {
			t.Errorf("the receipt holds %q", value)
		}
	}
}

func TestRetryMayChangeOptionsAndKeepsEarlierReports(t *testing.T) {
	r := newRig(t)
	limited := r.run(r.fullTask(script{Default: steps{draftReport, {Limit: "7pm"}}}))
	r.wantFailure(limited, worker.Limited, worker.ErrLimited)
	retry := func(a script) worker.Result {
		task := r.fullTask(a)
		task.Retry = true
		for _, change := range optionChanges {
			change(&task)
		}
		return r.run(task)
	}
	halfDone := retry(script{Default: steps{noEndLine, {Exit: new(1)}}})
	retry(script{Default: steps{{Exit: new(1)}}})
	res := retry(script{})
	r.wantSealed(res, 1)
	r.equal("the earlier attempts", res.Earlier, []worker.Attempt{
		{Number: 1, Outcome: worker.Limited, Path: limited.Report.Path, Digest: limited.Report.Digest},
		{Number: 2, Outcome: worker.AgentFailed, File: halfDone.File},
	})
	r.equal("what they left", []string{r.read(limited.Report.Path), r.read(halfDone.File)}, []string{"A first version.\n", firstReport})

	collected, err := r.operator().GC(r.ctx, time.Nanosecond)
	r.ok(err)
	r.equal("the runs that gc forgot", collected.Removed, []string{"job"})
	r.equal("the reports left", r.glob(r.opts.StateDir, "reports/*"), []string{})
	r.wantNothingLeft()
}

func TestRetryCannotChangeTheTaskOfALivingAgent(t *testing.T) {
	r := newRig(t)
	task := r.fullTask(r.busy())
	r.working(task)
	r.restart()
	other := task
	other.Retry, other.Model = true, "large"
	r.wantFailure(r.run(other), worker.Errored, worker.ErrConflict)
	r.open("go")
	r.wantSealed(r.run(task), 1)
	r.equal("the turn's end", r.texts(backendtest.TurnEnded), []string{"done"})
}
