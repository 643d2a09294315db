package worker_test

import (
	"errors"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

func TestDerivedIDChangesOnlyWithTheTask(t *testing.T) {
	t.Setenv("REGION", "north")
	t.Setenv("GH_PAT", "the first token")
	derive := func(scope string, change func(*worker.Task)) string {
		task := worker.Task{
			Agent: backendtest.Agent{}.Profile(), Prompt: "Work", Dir: "/", Command: []string{"agent", "--fast"},
			Env: map[string]string{"MODE": "a", "API_KEY": "one"}, PassEnv: []string{"REGION", "GH_PAT"},
		}
		change(&task)
		id, err := worker.DeriveID(scope, task)
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	// Users' stored runs have these ids, so another one would do their tasks again.
	const want = "f854e4757dc8"
	for name, change := range map[string]func(*worker.Task){
		"nothing":              func(*worker.Task) {},
		"the id and timeouts":  func(task *worker.Task) { task.ID, task.Timeout, task.Retry = "given", 1, true },
		"line ends":            func(task *worker.Task) { task.Prompt += "\r\n" },
		"the program's folder": func(task *worker.Task) { task.Command[0] = "/opt/v2/agent" },
		"a stated default":     func(task *worker.Task) { task.Permission = agent.Edits },
		"a credential":         func(task *worker.Task) { task.Env["API_KEY"], task.Env["GH_PAT"] = "two", "the second token" },
	} {
		if got := derive("file", change); got != want {
			t.Errorf("changing %s gave the id %s, want %s", name, got, want)
		}
	}
	seen := map[string]string{want: "nothing", derive("other file", func(*worker.Task) {}): "the scope"}
	for name, change := range map[string]func(*worker.Task){
		"the prompt":     func(task *worker.Task) { task.Prompt = "Rest" },
		"the directory":  func(task *worker.Task) { task.Dir = t.TempDir() },
		"the agent":      func(task *worker.Task) { task.Agent = nil },
		"the program":    func(task *worker.Task) { task.Command[0] = "other" },
		"the command":    func(task *worker.Task) { task.Command[1] = "--slow" },
		"the arguments":  func(task *worker.Task) { task.Args = []string{"-v"} },
		"the model":      func(task *worker.Task) { task.Model = "big" },
		"the effort":     func(task *worker.Task) { task.Effort = "big" },
		"the session":    func(task *worker.Task) { task.Resume = "big" },
		"the permission": func(task *worker.Task) { task.Permission = agent.Full },
		"a value":        func(task *worker.Task) { task.Env["MODE"] = "b" },
		"a passed value": func(task *worker.Task) { task.Env["REGION"] = "south" },
		"a passed name":  func(task *worker.Task) { task.PassEnv = task.PassEnv[:1] },
	} {
		id := derive("file", change)
		if other, taken := seen[id]; taken {
			t.Errorf("changing %s gave the same id as changing %s", name, other)
		}
		seen[id] = name
	}
	if _, err := worker.DeriveID("file", worker.Task{Prompt: "Work"}); !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("a task with no command gave %v", err)
	}
}
