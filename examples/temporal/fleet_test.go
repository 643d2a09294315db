package main

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

// An ending is a task's result, with the number of prompts that its agents took in all.
type ending struct {
	Outcome    worker.Outcome
	Code, Host string
	Attempt    int32
	Prompts    int
}

func (f *fleet) expect(want map[string]ending) map[string]Result {
	f.Helper()
	results, got := f.results(), map[string]ending{}
	for id, res := range results {
		e := ending{Outcome: res.Outcome, Host: res.Host, Attempt: res.Attempt, Prompts: f.prompts(id)}
		if res.Error != nil {
			e.Code = res.Error.Code
		}
		got[id] = e
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.Fatalf("results (-want +got):\n%s", diff)
	}
	return results
}

func sealedOnce(m *machine) ending { return ending{worker.Sealed, "", m.name(), 1, 1} }

func TestALostHostsTasksMoveOnlyIfTheyMay(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	moves := f.held("moves")
	moves.Rerun = true
	f.submit(hasty, moves, f.held("stays"))
	old := []int{f.prompted("moves", 1), f.prompted("stays", 1)}
	b := f.machine()
	a.end(syscall.SIGKILL)
	current := f.prompted("moves", 2)
	_ = f.client.GetWorkflow(f.ctx, f.name+"/stays", "").Get(f.ctx, nil) // its failure is checked below

	if !alive(old[0]) || !alive(old[1]) {
		t.Fatal("an agent died with its worker")
	}
	a.start()
	f.until("the host that came back has stopped its old agents", func() bool { return !alive(old[0]) && !alive(old[1]) })
	if !alive(current) {
		t.Fatal("the new attempt was stopped too")
	}
	f.release()
	f.expect(map[string]ending{
		"moves": {worker.Sealed, "", b.name(), 2, 2},
		"stays": {worker.Errored, "host-lost", a.name(), 1, 1},
	})
}

func TestFortyTasksSealOnTwoHosts(t *testing.T) {
	f := newFleet(t)
	a, b := f.machine(), f.machine()
	var lines []any
	for i := range 40 {
		lines = append(lines, f.task(fmt.Sprint("t", i)))
	}
	out, err := f.do("batch", f.name, writeLines(t, lines...))
	f.must(err)
	served := map[string]int{}
	for i, res := range decodeLines[Result](t, out) {
		id := fmt.Sprint("t", i)
		if res.ID != id || res.Outcome != worker.Sealed || res.Report.Body != "Done "+id+"\n" || f.prompts(id) != 1 {
			t.Errorf("%s had %d prompts, and gave %+v with %+v", id, f.prompts(id), res, res.Report)
		}
		served[res.Host]++
	}
	if onA, onB := served[a.name()], served[b.name()]; onA == 0 || onB == 0 || onA+onB != 40 {
		t.Errorf("tasks by host: %v", served)
	}
}

func TestAWorkerThatComesBackDeliversNoPromptTwice(t *testing.T) {
	for name, away := range map[string]func(a *machine){
		"killed":                     func(a *machine) { a.end(syscall.SIGKILL); a.start() },
		"shut down":                  func(a *machine) { a.end(syscall.SIGTERM); a.start() },
		"stalled past its heartbeat": func(a *machine) { a.stall("once", "rerun") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			a := f.machine()
			rerun := f.held("rerun")
			rerun.Rerun = true
			f.submit(patient, f.held("once"), rerun)
			f.prompted("once", 1)
			f.prompted("rerun", 1)
			f.machine() // it is free, but must not get them
			before := a.logged("msg=reattached")
			away(a)
			f.until("both are reattached", func() bool { return a.logged("msg=reattached") >= before+2 })
			f.release()
			f.expect(map[string]ending{"once": sealedOnce(a), "rerun": sealedOnce(a)})
		})
	}
}

func TestAWorkerThatStallsAtAnyMomentFinishesItsTasks(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	f.submit(patient, f.task("first"), f.task("second"), f.held("long"))
	// The stalls meet the pins, the launches, the prompts and the seals.
	for _, awake := range []time.Duration{30, 60, 120, 250, 500} {
		time.Sleep(awake * time.Millisecond)
		f.must(a.cmd.Process.Signal(syscall.SIGSTOP))
		time.Sleep(patient.Heartbeat + pulse)
		f.must(a.cmd.Process.Signal(syscall.SIGCONT))
	}
	f.release()
	for id, res := range f.results() {
		if res.Outcome != worker.Sealed || f.prompts(id) != 1 {
			t.Errorf("%s had %d prompts, and the error %v", id, f.prompts(id), res.Error)
		}
	}
}

func TestAFailedTaskKeepsItsReportAndStillFails(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	f.submit(patient, f.task("crashed", says("Half done"), backendtest.Step{Exit: new(1)}))
	rep := f.expect(map[string]ending{"crashed": {worker.AgentFailed, "agent-exited", a.name(), 1, 1}})["crashed"].Report
	if rep == nil || rep.Body != "Half done\n" {
		t.Fatalf("the report is %+v", rep)
	}
	if body, err := f.do("fetch", rep.Place, rep.Digest); err != nil || body != rep.Body {
		t.Errorf("fetch gave %q, %v", body, err)
	}
}

func TestAResultThatTemporalNeverHeardIsReused(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	f.submit(patient, f.held("job"))
	f.until("the prompt is sent", func() bool { return a.logged("msg=sent") > 0 })
	a.end(syscall.SIGKILL)
	// An operator finishes the run while its worker is away.
	f.release()
	op, err := worker.NewOperator(worker.Options{StateDir: a.state, Connect: connect})
	f.must(err)
	defer op.Close()
	receipts, err := op.List()
	f.must(err)
	run, err := op.Follow(f.ctx, receipts[0].ID)
	f.must(err)
	_, err = run.Wait(f.ctx)
	f.must(err)
	a.start()
	if res := f.expect(map[string]ending{"job": sealedOnce(a)})["job"]; !res.Reused {
		t.Errorf("the result is not marked as reused: %+v", res)
	}
}

func TestAKillInMidBatchDeliversNoPromptTwice(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	f.machine()
	var tasks []Task
	for i := range 12 {
		tasks = append(tasks, f.task(fmt.Sprint("t", i)))
	}
	f.submit(patient, tasks...)
	f.until("the first agent has started", func() bool { return a.logged("msg=started") > 0 })
	a.end(syscall.SIGKILL)
	a.start()
	results := f.results()
	for _, task := range tasks {
		if res := results[task.ID]; res.Outcome != worker.Sealed || f.prompts(task.ID) != 1 {
			t.Errorf("%s had %d prompts, and the error %v", task.ID, f.prompts(task.ID), res.Error)
		}
	}
}

func TestCancellingStopsAgentsAndKeepsFinishedResults(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	busy := f.held("busy")
	busy.Rerun = true
	f.submit(Patience{Heartbeat: time.Minute, Host: time.Hour}, busy, f.task("quick"))
	pid := f.prompted("busy", 1)
	f.prompted("quick", 1)
	f.must(f.client.GetWorkflow(f.ctx, f.name+"/quick", "").Get(f.ctx, nil))
	_, err := f.do("cancel", f.name)
	f.must(err)
	f.expect(map[string]ending{"busy": {worker.Cancelled, "cancelled", a.name(), 1, 1}, "quick": sealedOnce(a)})
	if alive(pid) {
		t.Error("the agent outlived its workflow")
	}
}

func TestCancellingEndsQueuedTasksToo(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	var tasks []Task
	for i := range 6 {
		tasks = append(tasks, f.held(fmt.Sprint("t", i)))
	}
	f.submit(Patience{Heartbeat: time.Minute, Host: time.Hour}, tasks...)
	f.until("the four slots are full", func() bool { return a.logged("msg=sent") == 4 })
	_, err := f.do("cancel", f.name)
	f.must(err)
	results := f.results()
	for _, task := range tasks {
		if res := results[task.ID]; res.Outcome != worker.Cancelled {
			t.Errorf("%s gave %+v", task.ID, res)
		}
	}
	if n := a.logged("msg=started"); n != 4 {
		t.Errorf("%d agents were started", n)
	}
}

func TestTerminatingATaskStopsItsAgent(t *testing.T) {
	f := newFleet(t)
	f.machine()
	f.submit(patient, f.held("busy"))
	pid := f.prompted("busy", 1)
	f.must(f.client.TerminateWorkflow(f.ctx, f.name+"/busy", "", "test"))
	f.until("the agent has gone", func() bool { return !alive(pid) })
	if res := f.results()["busy"]; res.Error == nil || f.prompts("busy") != 1 {
		t.Errorf("it had %d prompts, and gave %+v", f.prompts("busy"), res)
	}
}

func TestOnlyWhatARetryMayMendIsRetried(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	tasks := []Task{
		f.task("failed-once", backendtest.Step{Fail: "overloaded"}),
		f.task("failed", backendtest.Step{Fail: "overloaded"}),
		f.task("exited", backendtest.Step{Exit: new(1)}),
		f.task("limited", backendtest.Step{Limit: "7pm"}),
		f.task("logged-out", backendtest.Step{LoggedOut: true}),
		f.task("no-dir"), f.task("no-variable"), f.task("no-profile"),
	}
	for i := range tasks {
		tasks[i].Rerun = i > 0
	}
	tasks[5].Dir, tasks[6].Env, tasks[7].Agent = f.path("missing"), []string{"FLEET_TEST_UNSET"}, f.path("missing.toml")
	f.submit(patient, tasks...)
	refused := ending{worker.Errored, "invalid", a.name(), 1, 0}
	results := f.expect(map[string]ending{
		"failed-once": {worker.AgentFailed, "turn-failed", a.name(), 1, 1},
		"failed":      {worker.AgentFailed, "turn-failed", a.name(), 3, 3},
		"exited":      {worker.AgentFailed, "agent-exited", a.name(), 1, 1},
		"limited":     {worker.Limited, "limited", a.name(), 1, 1},
		"logged-out":  {worker.AgentFailed, "login", a.name(), 1, 1},
		"no-dir":      refused, "no-variable": refused, "no-profile": refused,
	})
	for id, want := range map[string]string{"no-dir": "missing", "no-variable": "$FLEET_TEST_UNSET", "no-profile": "missing.toml", "limited": "7pm"} {
		wantError(t, results[id].Error, want)
	}
}
