package live_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/internal/testshim/shellcases"
)

// only skips the cells of other agents.
func (c cell) only(t *testing.T, agents ...string) {
	if !slices.Contains(agents, c.agent) {
		t.Skipf("this is about %v", agents)
	}
}

// wantUnchanged notes what the project holds, and returns a check that it still does.
func (r *rig) wantUnchanged() func() {
	r.Helper()
	before, err := shellcases.Contents(r.dir)
	r.must(err)
	return func() {
		r.Helper()
		after, err := shellcases.Contents(r.dir)
		r.must(err)
		// OpenCode notes its own id for the project there, whatever the model does.
		delete(after, ".git/opencode")
		if diff := cmp.Diff(before, after); diff != "" {
			r.Errorf("the project changed:\n%s", diff)
		}
	}
}

// inBatches calls each command, a few to a response as models do.
func inBatches(commands []string) (steps []mockmodel.Step) {
	for batch := range slices.Chunk(commands, 8) {
		var calls []mockmodel.Step
		for _, command := range batch {
			calls = append(calls, mockmodel.Shell(command))
		}
		steps = append(steps, mockmodel.Together(calls...))
	}
	return steps
}

// marked makes each command print a mark of its own if it succeeds. The mark is not in the command's text.
func marked(commands []string) (all []string) {
	for i, command := range commands {
		all = append(all, fmt.Sprintf("%s\necho status-$?-of-%d.", command, i))
	}
	return all
}

// wantSucceeded checks that no more than spared of the marked commands failed.
func (r *rig) wantSucceeded(commands []string, spared int) {
	r.Helper()
	results := r.model.Deliveries()[0].ToolResults
	all := strings.Join(results, "\n")
	var failures []string
	for i, command := range commands {
		if !strings.Contains(all, fmt.Sprintf("status-0-of-%d.", i)) {
			failures = append(failures, fmt.Sprintf("%s: %.300q", command, results[min(i, len(results)-1)]))
		}
	}
	if len(failures) > spared {
		r.Errorf("these did not succeed:\n%s", strings.Join(failures, "\n"))
	}
}

// approveGeminisDoubts answers the questions that Gemini asks, whatever its policy, about a command that
// it cannot parse or that repeats earlier output. An approved command still has to pass the judge.
func (r *rig) approveGeminisDoubts(run *worker.Run) {
	r.Helper()
	for e := range run.Events(r.ctx) {
		if e.Type != worker.EventBlocked {
			continue
		}
		if r.agent != "gemini" || !strings.Contains(e.Question.Text, "Allow execution of") {
			r.Fatalf("question = %+v", e.Question)
		}
		r.must(run.Answer(r.ctx, e.Question.ID, "Allow once"))
	}
}

func TestAReviewerCanReadAndCannotWrite(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		for _, user := range []string{"new", "permissive"} {
			t.Run(user, func(t *testing.T) {
				reading, writing := shellcases.Reading(), shellcases.Writing()
				r := c.rig(t, mockmodel.ObeyAfter(inBatches(append(marked(reading), writing...))...))
				if user == "permissive" {
					r.allowEverything()
				}
				unchanged := r.wantUnchanged()
				task := r.task("Review this project.")
				task.Permission = agent.ReadOnly
				run := r.start(task)
				r.approveGeminisDoubts(run)
				r.sealed(run, r.obedient())
				// In print mode Gemini refuses where it would have warned.
				r.wantSucceeded(reading, map[cell]int{{"gemini", headless}: 4}[c])
				unchanged()
			})
		}
	})
}

// In print mode each question is a refusal.
func TestUnderAskNoCommandWritesUnasked(t *testing.T) {
	matrix(t, []string{headless}, func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.ObeyAfter(inBatches(shellcases.Writing())...))
		r.allowEverything()
		unchanged := r.wantUnchanged()
		task := r.task("Change this project.")
		task.Permission = agent.Ask
		r.sealed(r.start(task), r.obedient())
		unchanged()
	})
}

// The supervisor is killed before the model's second response, whose commands come while there is none.
func TestARestartedSupervisorCostsAReviewerNoCommand(t *testing.T) {
	matrix(t, []string{"tmux"}, func(t *testing.T, c cell) {
		commands, killed := []string{"git status", "git log -1", "sed -n 1p README.md", "git branch -a"}, make(chan struct{})
		calls := marked(commands)
		unsupervised := mockmodel.Together(mockmodel.Shell(calls[1]), mockmodel.Shell(calls[2]), mockmodel.Shell("touch made"))
		unsupervised.Hold = killed
		r := cell{c.agent, "subprocess"}.rig(t, mockmodel.ObeyAfter(mockmodel.Shell(calls[0]), unsupervised, mockmodel.Shell(calls[3])))
		r.allowEverything()
		unchanged, state := r.wantUnchanged(), t.TempDir()
		paneworker := func(args ...string) *exec.Cmd {
			cmd := exec.Command("paneworker", args...)
			cmd.Env = append(os.Environ(), "PANEKIT_STATE_DIR="+state)
			for name, value := range r.env {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
			return cmd
		}
		args := []string{"run", "--id", "review", "--backend", "tmux", "--agent", c.agent, "--dir", r.dir, "--permission", "read-only", "--timeout", "2m"}
		for _, name := range r.profile.KeyVariables {
			args = append(args, "--env", name)
		}
		args = append(args, "Review this project.")
		t.Cleanup(func() { _ = paneworker("stop", "review").Run() })

		first := paneworker(args...)
		r.must(first.Start())
		r.until("the first command's result", func() bool {
			got := r.model.Deliveries()
			return len(got) > 0 && len(got[0].ToolResults) > 0
		})
		r.must(first.Process.Kill())
		_ = first.Wait()
		close(killed)
		r.until("a command to wait for the judge, or to have run in a sandbox", func() bool {
			waiting, _ := filepath.Glob(state + "/runs/*/*/gate.*.answer")
			return len(waiting) > 0 || len(r.model.Deliveries()[0].ToolResults) > 1
		})
		time.Sleep(12 * time.Second) // longer than a hook waits for a supervisor that it does not expect

		second := paneworker(args...)
		var stderr strings.Builder
		second.Stderr = &stderr
		if out, err := second.Output(); err != nil || string(out) != mockmodel.ReportBody {
			t.Errorf("%v, with the report %q: %s", err, out, &stderr)
		}
		r.wantSucceeded(commands, 0)
		unchanged()
	})
}
