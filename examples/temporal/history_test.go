package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

// question waits for the status command to show one.
func (f *fleet) question() (q *agent.Question) {
	f.Helper()
	f.until("a task is blocked", func() bool {
		out, err := f.do("status", f.name)
		f.must(err)
		for _, status := range decodeLines[Status](f.T, out) {
			if status.Question != nil {
				q = status.Question
			}
		}
		return q != nil
	})
	return q
}

func (f *fleet) fetch(rep *Report) string {
	f.Helper()
	body, err := f.do("fetch", rep.Place, rep.Digest)
	f.must(err)
	return body
}

func TestAQuestionIsAnsweredThroughTheWorkflowAfterARestart(t *testing.T) {
	f := newFleet(t)
	a := f.machine()
	id := f.name + "/asks"
	f.submit(patient, f.task("asks", backendtest.Step{Ask: &backendtest.Dialog{Question: "Run make?", Options: []string{"No", "Yes"}}}, says("Made")))
	q := f.question()
	if !strings.Contains(q.Text, "Run make?") {
		t.Errorf("the question is %+v", q)
	}
	a.end(syscall.SIGTERM)
	a.start()
	f.until("a heartbeat of the new worker tells of the question", func() bool {
		about, err := f.client.DescribeWorkflow(f.ctx, id, "")
		f.must(err)
		var p Progress
		for _, pending := range about.RawResponse.GetPendingActivities() {
			f.must(converter.GetDefaultDataConverter().FromPayloads(pending.GetHeartbeatDetails(), &p))
		}
		return a.logged("msg=blocked") >= 2 && p.State == screen.Blocked && p.Question != nil && p.Question.ID == q.ID && len(p.Watch) > 0
	})
	f.question()
	_, err := f.do("answer", id, "stale", "Yes")
	wantError(t, err, "has gone")
	_, err = f.do("answer", id, q.ID, "Perhaps")
	wantError(t, err, "Perhaps")
	_, err = f.do("answer", id, q.ID, "Yes")
	f.must(err)
	f.expect(map[string]ending{"asks": sealedOnce(a)})
}

func TestSecretsStayOutOfTheHistory(t *testing.T) {
	f := newFleet(t)
	const secret = "zq81-plain-name-47xk"
	a := f.machine("DEPLOY=" + secret)
	tells := f.task("tells", backendtest.Step{Ask: &backendtest.Dialog{Question: "Use ${DEPLOY}?", Options: []string{"Yes", "No"}}}, says("Used ${DEPLOY}"))
	fails := f.task("fails", backendtest.Step{Say: "${DEPLOY}"}, backendtest.Step{Exit: new(1)})
	tells.Env, fails.Env = []string{"DEPLOY"}, []string{"DEPLOY"}
	f.submit(patient, tells, fails, f.task("unnamed", says("Saw [${DEPLOY}]")))
	_, err := f.do("answer", f.name+"/tells", f.question().ID, "Yes")
	f.must(err)
	results := f.expect(map[string]ending{
		"tells": sealedOnce(a), "unnamed": sealedOnce(a), "fails": {worker.AgentFailed, "agent-exited", a.name(), 1, 1},
	})
	if got := f.fetch(results["tells"].Report); got != "Used "+secret+"\n" {
		t.Errorf("the report is %q", got)
	}
	if got := results["unnamed"].Report.Body; got != "Saw []\n" {
		t.Errorf("a task that names no variable reported %q", got)
	}
	ids := []string{f.name, f.name + "/tells", f.name + "/fails", f.name + "/unnamed"}
	f.until("the fetch is listed", func() bool {
		list, err := f.client.ListWorkflow(f.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = %q", a.name())})
		f.must(err)
		for _, reader := range list.GetExecutions() {
			ids = append(ids, reader.GetExecution().GetWorkflowId())
		}
		return len(list.GetExecutions()) > 0
	})
	history := f.history(ids...)
	if !strings.Contains(history, "Use ****") || strings.Contains(history, secret) {
		t.Errorf("want the question, masked, and no secret in the history: %q", history)
	}
}

func TestALoginIsNotAnsweredThroughTheHistory(t *testing.T) {
	s := Status{Host: "h", Question: &agent.Question{ID: "q", Kind: screen.KindLogin}}
	wantError(t, s.checkAnswer(Answer{"q", "p w Enter"}), "log in at the pane")
}

func TestLargeReportsGoByDigestAndPlace(t *testing.T) {
	f := newFleet(t)
	// Each "<" takes six bytes in JSON, so the middling reports fit a payload singly but not together.
	chunk := strings.Repeat("<", 9_999) + "\n"
	a := f.machine("TZ=" + chunk) // TZ reaches every agent, unnamed
	chunks := map[string]int{"huge": 500, "m1": 8, "m2": 8, "m3": 8, "m4": 8, "m5": 8, "small": 1}
	var tasks []Task
	for id, n := range chunks {
		tasks = append(tasks, f.task(id, says(strings.Repeat("${TZ}", n))))
	}
	f.submit(patient, tasks...)
	results := f.results()
	for id, n := range chunks {
		rep, want := results[id].Report, strings.Repeat(chunk, n)
		if rep == nil {
			t.Fatalf("%s: %v", id, results[id].Error)
		}
		if inline := rep.Body == want; inline != (id == "small") || !inline && rep.Body != "" || rep.Size != len(want) {
			t.Errorf("%s has %d of %d bytes inline", id, len(rep.Body), rep.Size)
		}
		if got := f.fetch(rep); got != want {
			t.Errorf("%s: fetched %d bytes, which are not the %d written", id, len(got), len(want))
		}
	}

	huge := results["huge"].Report
	_, err := f.do("fetch", huge.Place, results["small"].Report.Digest)
	wantError(t, err, "its digest is "+huge.Digest)
	op, err := worker.NewOperator(worker.Options{StateDir: a.state})
	f.must(err)
	defer op.Close()
	stored, err := op.Verify(strings.TrimPrefix(huge.Place, a.name()+":"))
	f.must(err)
	f.must(os.Remove(stored.Path))
	f.must(os.WriteFile(stored.Path, []byte("forged\n"), 0o600))
	out, err := f.do("fetch", huge.Place, huge.Digest)
	if wantError(t, err, "altered"); out != "" {
		t.Errorf("it printed %q", out)
	}
}

func TestStressTheLargestBatchFitsTemporalsLimits(t *testing.T) {
	f := newFleet(t)
	n := 10
	if os.Getenv("PANEKIT_STRESS") == "1" {
		n = maxTasks
	}
	f.machine()
	// The host refuses each at once, with a message that is long and escapes badly.
	task := Task{Prompt: "x", Dir: f.dir, Agent: "/" + strings.Repeat("<", 450) + ".toml"}
	var tasks []Task
	for i := range n {
		task.ID = fmt.Sprintf("%064d", i)
		tasks = append(tasks, task)
	}
	f.submit(Patience{Heartbeat: time.Minute, Host: time.Hour}, tasks...)
	results := f.results()
	for _, task := range tasks {
		if e := results[task.ID].Error; e == nil || e.Code != "invalid" {
			t.Fatalf("%s gave %v", task.ID, e)
		}
	}
}
