package worker_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/crashtest"
	"github.com/panekit/panekit/screen"
)

func TestBadTaskIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	for names, spoil := range map[string]func(*worker.Task){
		"prompt is empty":   func(t *worker.Task) { t.Prompt = " \n" },
		"1048576 bytes":     func(t *worker.Task) { t.Prompt = strings.Repeat("x", 1<<20+1) },
		"control character": func(t *worker.Task) { t.Prompt = "one\x1b[201~\rtwo" },
		"UTF-8":             func(t *worker.Task) { t.Prompt = "caf\xe9" },
		"one line":          func(t *worker.Task) { t.ID = "a\nb" },
		"256 bytes":         func(t *worker.Task) { t.ID = strings.Repeat("x", 257) },
		"no-such-dir":       func(t *worker.Task) { t.Dir += "/no-such-dir" },
		"not a directory":   func(t *worker.Task) { t.Dir = os.DevNull },
		"no-such-program":   func(t *worker.Task) { t.Command = []string{"no-such-program"} },
		"no-such-printer":   func(t *worker.Task) { t.Command, t.Headless = []string{"no-such-printer"}, true },
		"no command":        func(t *worker.Task) { t.Agent = nil },
		"variable name":     func(t *worker.Task) { t.Env = map[string]string{"a=b": "c"} },
		"size":              func(t *worker.Task) { t.Size = screen.Size{Cols: 5000, Rows: 1} },
		"negative":          func(t *worker.Task) { t.Timeout = -1 },
		"permission level":  func(t *worker.Task) { t.Permission = "root" },
		"model":             func(t *worker.Task) { t.Agent.Model, t.Model = nil, "small" },
		"no pane to keep":   func(t *worker.Task) { t.Headless, t.Keep = true, true },
	} {
		t.Run(names, func(t *testing.T) {
			r := newRealRig(t)
			task := r.task(script{})
			spoil(&task)
			for _, err := range []error{r.w.Check(task), errOf(r.w.Start(r.ctx, task))} {
				r.is(err, backend.ErrInvalid)
				r.contains("the error", strings.ReplaceAll(err.Error(), r.dir, ""), names)
			}
			r.equal("the state directory", r.glob(r.opts.StateDir, "*/*"), []string{})
			r.wantNothingLeft()
			r.wantAgents(0)
		})
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	r := newRig(t)
	r.is(errOf(worker.New(nil, r.opts)), backend.ErrInvalid)
	r.is(errOf(worker.New(r.b, worker.Options{StartTimeout: -1})), backend.ErrInvalid)
	r.is(errOf(worker.NewOperator(worker.Options{MaxPrompt: -1})), backend.ErrInvalid)
}

func TestReportFolderThatIsALinkIsRefused(t *testing.T) {
	r := newRig(t)
	r.ok(os.Symlink(r.scratch, filepath.Join(r.dir, ".panekit")))
	r.is(errOf(r.w.Start(r.ctx, r.task(script{}))), backend.ErrInvalid)
	r.equal("the files made", append(r.glob(r.scratch, "*"), r.glob(r.opts.StateDir, "*/*")...), []string{})
}

func TestAwkwardIDsNeitherEscapeNorCollide(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("x", 255)
	ids := []string{"../x", "..", ".", "/", "a/b", "a-b", "a_b", "A-B", "a b", "-n", "#{pid}", "$(id)", "漢字", "a#1", long + "1", long + "2"}
	runs := map[string]*worker.Run{}
	for _, id := range ids {
		task := r.task(script{Default: steps{{Report: backendtest.Whole, Body: "${WHO}"}}})
		task.ID, task.Env = id, map[string]string{"WHO": id}
		runs[id] = r.start(task)
	}
	for id, run := range runs {
		r.wait(run)
		rep, err := r.operator().Verify(id)
		r.ok(err)
		r.equal("the report", string(rep.Body), id+"\n")
	}
	r.equal("the directories", []int{len(r.glob(r.opts.StateDir, "*")), len(r.glob(r.opts.StateDir, "runs/*/receipt.json"))}, []int{2, len(ids)})
	r.wantNothingLeft()
}

func TestReportOfAnyBytesIsSealedAsItIs(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{r.gate("go"), sayDone}})
	run := r.working(task)
	const body = "caf\xe9\x00\x1b[2J\r\n"
	r.write(r.reportFile(), body+r.endLine())
	r.open("go")
	r.equal("the report, then and later", []string{string(r.wait(run).Report.Body), string(r.run(task).Report.Body)}, []string{body, body})
}

const (
	apiKey = "sk-Zq81xLm0Pv7RtY3wKd94Hs"
	marked = "hunter2-correct-horse"
)

func (r *rig) wantNoSecret(texts ...any) {
	r.Helper()
	said, err := json.Marshal(texts)
	r.ok(err)
	for _, piece := range []string{apiKey[:12], apiKey[len(apiKey)-12:], marked[:12]} {
		if bytes.Contains(said, []byte(piece)) {
			r.Errorf("%s is in %s", piece, said)
		}
		r.equal("the files that hold "+piece, crashtest.FilesHolding(r.opts.StateDir, piece), []string{})
	}
}

func TestSecretsReachNoLogEventReceiptOrError(t *testing.T) {
	t.Parallel()
	const both = apiKey + " " + marked
	for name, last := range map[string]backendtest.Step{
		"failed": {Fail: both}, "limited": {Limit: both}, "blocked": dialog("Use this API key "+both+"?", "Only "+apiKey, "No"),
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			r := newRig(t, func(o *worker.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
			task := r.task(script{Default: steps{{Say: "${MY_API_KEY}"}, r.gate("go"), last}})
			task.Prompt, task.Size, task.BlockedTimeout = "Use "+both, screen.Size{Cols: 60, Rows: 40}, brief
			task.Env, task.Secrets = map[string]string{"MY_API_KEY": apiKey, "PLAIN": "an-ordinary-value"}, []string{marked}
			task.Agent.Interactive.Env = map[string]string{"FROM_A_RECIPE": "an-ordinary-value"}
			run := r.working(task)
			r.wantNoSecret()
			r.equal("the files that hold a value", crashtest.FilesHolding(r.opts.StateDir, "an-ordinary-value"), []string{})
			r.open("go")
			res := r.wait(run)
			r.contains("the screen", res.Screen, "************")
			var events []worker.Event
			for e := range run.Events(r.ctx) {
				events = append(events, e)
			}
			r.wantNoSecret(res, events, log.String())
		})
	}
}

func TestOperatorStoresNoSecretThatItWasNotGiven(t *testing.T) {
	t.Parallel()
	for name, give := range map[string]func(*worker.Task){
		"in the environment": func(t *worker.Task) { t.Env = map[string]string{"MY_API_KEY": apiKey} },
		"marked":             func(t *worker.Task) { t.Secrets = []string{apiKey} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{permission(apiKey)}})
			give(&task)
			run := r.start(task)
			r.await(run, worker.EventBlocked, 1)
			run.Detach()
			o := r.operator()
			r.is(o.Answer(r.ctx, "job", "q0", "Yes"), agent.ErrQuestionGone)
			r.wantNoSecret()
			res, err := o.Stop(r.ctx, "job")
			r.ok(err)
			r.wantNoSecret(res)
		})
	}
}

func TestOperatorWithholdsNewWordsThatItCannotMask(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Default: steps{r.gate("go"), permission(apiKey), {Fail: "bad key " + apiKey}}})
	task.Secrets = []string{apiKey}
	r.working(task).Detach()
	r.open("go")
	run, err := r.operator().Follow(r.ctx, "job")
	r.ok(err)
	blocked := r.await(run, worker.EventBlocked, 1)
	r.wantNoSecret(blocked)
	r.equal("the options", blocked.Question.Options, []string{"1", "2"})
	r.ok(run.Answer(r.ctx, blocked.Question.ID, "1"))
	res := r.wait(run)
	r.equal("the outcome", res.Outcome, worker.AgentFailed)
	r.wantNoSecret(res, slices.Collect(run.Events(r.ctx)))
}

func TestAgentGetsTheCallersEnvironmentLessItsMarkers(t *testing.T) {
	r := newRealRig(t)
	config := r.config(script{Default: steps{{Report: backendtest.Whole, Body: "${KEY}|${CLAUDECODE}|${TMUX_PANE}|${TERM}"}}})
	config.Env = []string{"KEY=new", "CLAUDECODE=1", "TMUX_PANE=%9", "TERM=dumb"}
	res, _ := crashtest.Start(t, config).Wait()
	r.equal("the agent's variables", string(res.Report.Body), "new|||xterm-256color\n")
}

func TestStateIsPrivate(t *testing.T) {
	r := newRig(t)
	r.working(r.task(r.busy())).Detach()
	r.ok(filepath.Walk(r.opts.StateDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != r.opts.StateDir && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

// unwrapAll returns the text of err, and of every error that can be reached from it.
func unwrapAll(err error) []string {
	texts := []string{fmt.Sprintf("%v %+v", err, err)}
	var inner []error
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		inner = joined.Unwrap()
	} else if one := errors.Unwrap(err); one != nil {
		inner = []error{one}
	}
	for _, e := range inner {
		texts = append(texts, unwrapAll(e)...)
	}
	return texts
}

func TestPassedValuesAreSecretWhateverTheirNames(t *testing.T) {
	t.Parallel()
	const url = "postgres://app:" + marked + "@db.example/main"
	for name, headless := range map[string]bool{"in a pane": false, "headless": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(script{Default: steps{{Fail: apiKey + " " + url + " " + r.dir + "/src"}}})
			task.Headless, task.Size = headless, screen.Size{Cols: 250, Rows: 40}
			task.Env = map[string]string{"PLAIN": apiKey, "DATABASE": url, "FOLDER": r.dir}
			task.PassEnv = []string{"PLAIN", "FOLDER"}
			res := r.run(task)
			r.wantFailure(res, worker.AgentFailed, worker.ErrTurnFailed)
			r.wantNoSecret(res, unwrapAll(res.Error))
			r.contains("the screen", res.Screen, "@db.example/main "+r.dir+"/src")
		})
	}
}
