package worker_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

// judged is a read-only task whose agent has a gate, and works until "go" is opened.
func (r *rig) judged() worker.Task {
	task := r.task(r.busy())
	task.Permission = agent.ReadOnly
	task.Agent.Permission = map[agent.Permission]*agent.Recipe{agent.ReadOnly: {Env: map[string]string{"GATE": "{gate}"}}}
	return task
}

// hook asks about a command as the run's agent would. The channel gets the refusal, or "passed".
func (r *rig) hook(command string) <-chan string {
	r.Helper()
	scripts, _ := filepath.Glob(r.opts.StateDir + "/runs/*/*/gate.sh")
	if len(scripts) != 1 {
		r.Fatalf("scripts = %q", scripts)
	}
	answer := make(chan string, 1)
	go func() {
		cmd := exec.CommandContext(r.ctx, "sh", scripts[0], "3600")
		cmd.Stdin = strings.NewReader(command)
		out, err := cmd.CombinedOutput()
		if err == nil {
			out = []byte("passed")
		}
		answer <- string(out)
	}()
	return answer
}

func (r *rig) wantAnswer(answer <-chan string, want string) {
	r.Helper()
	if got := <-answer; !strings.Contains(got, want) {
		r.Errorf("the hook got %q, want %q", got, want)
	}
}

func TestAHeadlessAgentsCommandsAreJudged(t *testing.T) {
	r := newRealRig(t)
	task := r.judged()
	task.Headless = true
	run := r.start(task)
	r.await(run, worker.EventStarted, 1)
	r.wantAnswer(r.hook("git diff | sort"), "passed")
	r.wantAnswer(r.hook("git diff | sort -o made"), "`-o`")
	run.Stop()
}

func TestACommandWaitsForWhoeverTakesUpADetachedRun(t *testing.T) {
	for name, takeUp := range map[string]func(*rig, worker.Task) (*worker.Run, error){
		"the task":    func(r *rig, task worker.Task) (*worker.Run, error) { return r.w.Start(r.ctx, task) },
		"an operator": func(r *rig, task worker.Task) (*worker.Run, error) { return r.operator().Follow(r.ctx, task.ID) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.judged()
			run := r.working(task)
			r.wantAnswer(r.hook("ls"), "passed")
			run.Detach()
			r.wait(run)
			r.restart()
			answer := r.hook("git status")
			run, err := takeUp(r, task)
			r.ok(err)
			r.wantAnswer(answer, "passed")
			r.open("go")
			r.wantSealed(r.wait(run), 1)
		})
	}
}

func TestACommandInAKeptPaneDoesNotWait(t *testing.T) {
	r := newRig(t)
	task := r.judged()
	task.Keep = true
	r.open("go")
	r.wantSealed(r.run(task), 1)
	r.wantAnswer(r.hook("ls"), "No panekit supervisor")
}
