package worker_test

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

func TestOperatorAcceptsOnlyAKeyThatTheTaskPassed(t *testing.T) {
	for key, want := range map[string]worker.Outcome{"k": worker.Sealed, "": worker.Blocked} {
		t.Run(string(want), func(t *testing.T) {
			r := newRig(t)
			ask := backendtest.Step{Ask: &backendtest.Dialog{Question: "Use this key?", Options: []string{"Yes", "No"}}}
			task := r.task(script{Turns: []steps{{r.gate("go"), ask, whole}}})
			task.Env, task.BlockedTimeout = map[string]string{"KEY": key}, time.Millisecond
			task.Agent.KeyVariables = []string{"KEY"}
			task.Agent.Rules.Rules = slices.Insert(task.Agent.Rules.Rules, 0, screen.Rule{
				Name: "key", State: screen.Blocked, Kind: screen.KindAPIKey,
				Match: screen.Match{Dialog: regexp.MustCompile("Use this key")}, Choose: regexp.MustCompile("Yes"),
			})
			r.working(task).Detach()
			run, err := r.operator().Follow(r.ctx, task.ID)
			r.ok(err)
			r.open("go")
			r.equal("the outcome", r.wait(run).Outcome, want)
		})
	}
}
