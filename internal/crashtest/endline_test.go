package crashtest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/crashtest"
)

// killAtEndLine runs a supervisor that dies as soon as its agent has written a whole report.
func (r *trial) killAtEndLine() {
	r.Helper()
	r.DieAt = crashtest.EndLine
	if res, killed := r.start().Wait(); !killed {
		r.Fatalf("the run ended as %s before its end line: %v", res.Outcome, res.Error)
	}
	r.DieAt = ""
}

func TestKillAfterTheEndLineSealsTheLastVersion(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, finish := busyTrial(t, on, draft())
		r.killAtEndLine()

		// Neither a sweep nor a supervisor that is killed in its turn takes the file for the end of the work.
		_, err := r.operator().GC(t.Context(), 0)
		ok(t, err)
		second := r.start()
		second.Await(worker.EventReattached)
		second.Kill()
		if rep, err := r.operator().Verify(r.ID); err == nil {
			t.Fatalf("%q was sealed while the agent worked", rep.Body)
		}

		last := r.start()
		last.Await(worker.EventReattached)
		finish()
		res, _ := last.Wait()
		r.wantSealedOnce(res)
		r.wantNothingLeft()
	})
}

func TestTurnThatEndsUnattendedSealsTheLastVersion(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		r, finish := busyTrial(t, on, draft())
		r.killAtEndLine()
		finish()
		_, err := r.Agent.Journal.WaitFor(awaittest.Context(t), backendtest.TurnEnded, 1)
		ok(t, err)
		res, _ := r.start().Wait()
		r.wantSealedOnce(res)
		r.wantNothingLeft()
	})
}

func TestTurnThatFailsUnattendedIsNoSuccess(t *testing.T) {
	onEachServer(t, func(t *testing.T, on host) {
		gate := filepath.Join(t.TempDir(), "gate")
		r := newTrial(t, on, draft(), backendtest.Step{Await: gate}, backendtest.Step{Limit: "3pm"})
		r.killAtEndLine()
		ok(t, os.WriteFile(gate, nil, 0o600))
		res, _ := r.start().Wait()
		if res.Outcome != worker.Limited || res.Report == nil || string(res.Report.Body) != draft().Body+"\n" {
			t.Errorf("the run ended as %s (%v), with the report %+v", res.Outcome, res.Error, res.Report)
		}
		r.wantNothingLeft()
	})
}
