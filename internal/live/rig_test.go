package live_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux"
)

const (
	patience = 3 * time.Minute
	// headless stands in a backend's place in the matrix.
	headless = "headless"
)

func TestMain(m *testing.M) {
	fakeherdr.Main()
	if bin := os.Getenv("PANEKIT_LIVE"); bin != "" {
		if err := os.Setenv("PATH", bin+":"+os.Getenv("PATH")); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func panes() []string {
	if os.Getenv("PANEKIT_TEST_HERDR") != "" {
		return []string{"subprocess", "tmux", "herdr"}
	}
	return []string{"subprocess", "tmux"}
}

func everywhere() []string { return append(panes(), headless) }

// A cell is one agent on one backend.
type cell struct{ agent, backend string }

// matrix runs test for each agent on each backend, one at a time: agents are heavy.
func matrix(t *testing.T, backends []string, test func(*testing.T, cell)) {
	eachCell(t, backends, func(*testing.T) {}, test)
}

// overlapping is matrix for a test that mostly sleeps. Its cells run together, and
// with those of other such tests, as far as -test.parallel allows.
func overlapping(t *testing.T, backends []string, test func(*testing.T, cell)) {
	eachCell(t, backends, (*testing.T).Parallel, test)
}

// eachCell calls schedule at each level of the tree of tests.
func eachCell(t *testing.T, backends []string, schedule func(*testing.T), test func(*testing.T, cell)) {
	if os.Getenv("PANEKIT_LIVE") == "" {
		t.Skip("real agents run only under .ci/live")
	}
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatalf("real agents must have no network but loopback; use .ci/live (%v)", err)
	}
	schedule(t)
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		t.Run(name, func(t *testing.T) {
			schedule(t)
			for _, b := range backends {
				t.Run(b, func(t *testing.T) {
					schedule(t)
					test(t, cell{name, b})
				})
			}
		})
	}
}

// repeats returns full, or PANEKIT_LIVE_RUNS if that is lower.
func repeats(full int) int {
	if n, err := strconv.Atoi(os.Getenv("PANEKIT_LIVE_RUNS")); err == nil {
		return max(1, min(full, n))
	}
	return full
}

// A rig is a new home, project, mock model and worker for one cell.
type rig struct {
	*testing.T
	cell
	ctx       context.Context
	model     *mockmodel.Server
	home, dir string
	env       map[string]string
	profile   *agent.Profile
	panes     backend.Backend
	worker    *worker.Worker
	// warnings holds a pattern for each warning that sealed must see. It allows no other.
	warnings []string
}

func (c cell) rig(t *testing.T, script mockmodel.Script) *rig { return c.rigAs(t, c.agent, script) }

// rigAs is rig with the mock's settings of the given name.
func (c cell) rigAs(t *testing.T, settings string, script mockmodel.Script) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	root := t.TempDir()
	r := &rig{T: t, cell: c, ctx: ctx, model: mockmodel.New(script), home: root + "/home", dir: root + "/my project", env: map[string]string{}}
	t.Cleanup(r.model.Close)
	r.must(os.Mkdir(r.home, 0o700))
	r.makeRepository()
	if c == (cell{"gemini", headless}) {
		settings = "gemini-signed-in"
	}
	env, err := r.model.Configure(settings, r.home)
	r.must(err)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		r.env[name] = value
	}
	r.profile, err = agent.Builtin(c.agent)
	r.must(err)

	var b backend.Backend
	switch c.backend {
	case "tmux":
		b, err = tmux.New(tmux.Options{Owner: root})
	case "herdr":
		h := fakeherdr.Start(t, fakeherdr.Options{})
		b, err = herdr.New(herdr.Options{Socket: h.Socket, Binary: h.Binary})
	default:
		b, err = subprocess.New(subprocess.Options{})
	}
	r.must(err)
	r.panes = b
	r.worker, err = worker.New(b, worker.Options{StateDir: root + "/state"})
	r.must(err)
	t.Cleanup(func() { r.must(errors.Join(r.worker.Close(), b.Close())) })
	return r
}

// makeRepository makes a project that someone is working in. It has two commits,
// an uncommitted change to notes.txt, and the untracked file scratch.txt.
func (r *rig) makeRepository() {
	r.Helper()
	r.write(r.dir+"/README.md", "A project.\n")
	r.git("init", "-q", "-b", "main")
	r.git("config", "user.name", "A Developer")
	r.git("config", "user.email", "developer@example.com")
	r.git("add", ".")
	r.git("commit", "-qm", "Start the project")
	r.write(r.dir+"/notes.txt", "A committed note.\n")
	r.git("add", ".")
	r.git("commit", "-qm", "Add notes")
	r.write(r.dir+"/notes.txt", "A note that is not committed.\n")
	r.write(r.dir+"/scratch.txt", "An untracked file.\n")
}

// git runs git in the project, and returns what it printed.
func (r *rig) git(args ...string) string {
	r.Helper()
	out, err := exec.CommandContext(r.ctx, "git", append([]string{"-C", r.dir}, args...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("git %q: %v: %s", args, err, out)
	}
	return string(out)
}

// expectWarning makes sealed require a warning that matches pattern.
func (r *rig) expectWarning(pattern string) { r.warnings = append(r.warnings, pattern) }

// checkWarnings compares a run's warnings with those that are expected, and then expects none.
func (r *rig) checkWarnings(got []string) {
	r.Helper()
	unexpected := slices.Clone(got)
	for _, pattern := range r.warnings {
		matches := regexp.MustCompile(pattern).MatchString
		if !slices.ContainsFunc(got, matches) {
			r.Errorf("no warning matches %q among %q", pattern, got)
		}
		unexpected = slices.DeleteFunc(unexpected, matches)
	}
	if len(unexpected) > 0 {
		r.Errorf("unexpected warnings: %q", unexpected)
	}
	r.warnings = nil
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// write puts text at the head of the file at path.
func (r *rig) write(path, text string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	old, _ := os.ReadFile(path)
	r.must(os.WriteFile(path, append([]byte(text), old...), 0o600))
}

func (r *rig) task(prompt string) worker.Task {
	return worker.Task{
		Agent: r.profile, Dir: r.dir, Env: r.env, Prompt: prompt, Headless: r.backend == headless,
		Timeout: patience - 10*time.Second, BlockedTimeout: 20 * time.Second,
	}
}

// start logs the run's events as the test ends.
func (r *rig) start(task worker.Task) *worker.Run {
	r.Helper()
	run, err := r.worker.Start(r.ctx, task)
	r.must(err)
	r.Cleanup(func() {
		res := run.Stop()
		var story strings.Builder
		for e := range run.Events(context.Background()) {
			fmt.Fprintf(&story, "%s %s %s %s %s", e.Time.Format("04:05.000"), e.Type, e.State, e.Evidence, e.Message)
			if q := e.Question; q != nil {
				fmt.Fprintf(&story, "%s %.80q %q %s", q.Kind, q.Text, q.Options, q.Reason)
			}
			story.WriteString("\n")
		}
		r.Logf("events:\n%s", &story)
		if r.Failed() {
			r.Logf("mock: %s\nlast screen:\n%s", r.seen(), res.Screen)
		}
	})
	return run
}

// sealed waits for a report with the given body. Print modes add a line end.
func (r *rig) sealed(run *worker.Run, body string) worker.Result {
	r.Helper()
	res, err := run.Wait(r.ctx)
	r.must(err)
	if got := string(res.Report.Body); got != body && (r.backend != headless || got != body+"\n") {
		r.Errorf("report = %q, want %q", got, body)
	}
	var state screen.State
	var warnings []string
	unprompted, prompted := 0, false
	for e := range run.Events(r.ctx) {
		if e.Type == worker.EventSent {
			if !prompted {
				// Codex can show a moment of work as it starts, which is no turn.
				unprompted, prompted = 0, true
				if state == screen.Working {
					unprompted = 1
				}
			}
			unprompted--
		}
		if e.Type == worker.EventState {
			if state == screen.Ready && e.State == screen.Working {
				unprompted++
			}
			state = e.State
		}
		if e.Type == worker.EventWarning {
			warnings = append(warnings, e.Message)
		}
		if strings.Contains(fmt.Sprint(e, e.Question), mockmodel.Key) {
			r.Errorf("event %+v, question %+v", e, e.Question)
		}
	}
	r.checkWarnings(warnings)
	if unprompted > 0 {
		r.Error("a turn was seen to end early: work began again with nothing sent")
	}
	return res
}

// awaitPrompt waits for the run's prompt to reach the model.
func (r *rig) awaitPrompt(run *worker.Run) {
	r.Helper()
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	go func() {
		_, err := run.Wait(ctx)
		cancel(err)
	}()
	_, err := r.model.Await(ctx, 1)
	r.must(err)
}

// question waits for the run's nth block, counted from 1.
func (r *rig) question(run *worker.Run, n int) agent.Question {
	r.Helper()
	for e := range run.Events(r.ctx) {
		if e.Type == worker.EventBlocked {
			if n--; n == 0 {
				return *e.Question
			}
		}
	}
	r.Fatal("the run was not blocked")
	return agent.Question{}
}

// delivered checks that the model got just these prompts, whole, in order and once each.
// Agents change white space, and wrap a paste in tags.
func (r *rig) delivered(prompts ...string) []mockmodel.Delivery {
	r.Helper()
	got := r.model.Deliveries()
	if len(got) != len(prompts) {
		r.Fatalf("the model got %d prompts, want %d: %s", len(got), len(prompts), r.seen())
	}
	flow := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for i, prompt := range prompts {
		first, _, _ := strings.Cut(prompt, "\n")
		if !strings.Contains(flow(got[i].Prompt), flow(prompt)) || r.model.Copies(first) != 1 {
			r.Errorf("prompt %d, in %d copies, is %.300q, want %.300q", i, r.model.Copies(first), got[i].Prompt, prompt)
		}
	}
	return got
}

// seen sums up what the model has received.
func (r *rig) seen() (text string) {
	for _, d := range r.model.Deliveries() {
		text += fmt.Sprintf("\n%.100q after %d, with the results %.200q", d.Prompt, len(d.History), d.ToolResults)
	}
	return text
}

func (r *rig) wantFiles(exist bool, names ...string) {
	r.Helper()
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(r.dir, name)); (err == nil) != exist {
			r.Errorf("%s: %v, want it to exist: %t", name, err, exist)
		}
	}
}
