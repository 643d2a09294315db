package live_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

const fourLines = "Check this project's \"$(files)\".\nList what you find: 日本語 ✅\n\nThen stop."

func twentyKB() string {
	var text strings.Builder
	for i := 0; text.Len() < 20<<10; i++ {
		fmt.Fprintf(&text, "Point %03d: read this line with care, as each of them counts for something.\n", i)
	}
	return text.String()
}

// obedient returns the report of a model that obeys. A headless run asks for no file.
func (r *rig) obedient() string {
	if r.backend == headless {
		return mockmodel.PlainAnswer
	}
	return mockmodel.ReportBody
}

// withHabits plays a model that makes several calls at once, works on after its report, and
// writes that again. The number of the run picks how it decorates the end line.
func (r *rig) withHabits(d mockmodel.Delivery, run int) []mockmodel.Step {
	edit := func(name string) mockmodel.Step { return mockmodel.Write(r.dir+"/"+name, "text\n") }
	steps := slices.Concat([]mockmodel.Step{mockmodel.Together(edit("first"), edit("second"))}, reporting(d, draftBody), []mockmodel.Step{edit("third")})
	path, endLine, ok := d.Instruction()
	if !ok {
		return append(steps, mockmodel.Say(mockmodel.PlainAnswer))
	}
	forms := []string{"**%s**\n", "%s\n", "<!-- %s -->\n", "`%s`\n"}
	return append(steps, mockmodel.Write(path, mockmodel.ReportBody+fmt.Sprintf(forms[run%len(forms)], endLine)))
}

// The runs take turns at a four-line and a 20 KB prompt.
func TestFirstRunSealsAReport(t *testing.T) {
	sizes := []screen.Size{{Cols: 60, Rows: 20}, {Cols: 80, Rows: 24}, {Cols: 200, Rows: 60}, {Cols: 60, Rows: 20}, {}}
	matrix(t, everywhere(), func(t *testing.T, c cell) {
		runs := 5
		switch {
		case c.backend == headless:
			runs = 2
		case c == cell{"claude", "subprocess"}:
			runs = 20
		}
		for i := range repeats(runs) {
			prompt := []string{fourLines, twentyKB()}[i%2]
			t.Run(fmt.Sprint(i+1), func(t *testing.T) {
				var r *rig
				r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step { return r.withHabits(d, i) })
				task := r.task(prompt)
				if c.backend != "herdr" {
					task.Size = sizes[i%len(sizes)]
				}
				res := r.sealed(r.start(task), r.obedient())
				r.delivered(prompt)
				if by := res.Report.SealedBy; by != report.ByAgent && c.backend != headless {
					t.Errorf("sealed by %s", by)
				}
				r.wantFiles(true, "first", "second", "third")
				r.wantFiles(false, ".panekit")
			})
		}
	})
}

func TestMessagesSentDuringATurnFollowItInOrder(t *testing.T) {
	matrix(t, panes(), func(t *testing.T, c cell) {
		release := make(chan struct{})
		var r *rig
		r = c.rig(t, mockmodel.Turns(
			mockmodel.Steps(mockmodel.Step{Text: "Thinking it over.\n", Hold: release}),
			func(mockmodel.Delivery) []mockmodel.Step {
				return []mockmodel.Step{mockmodel.Write(r.dir+"/edited", "text\n")}
			},
			func(d mockmodel.Delivery) []mockmodel.Step { return d.Report("After both.\n") },
		))
		prompts := []string{"Begin the work.", "Next, edit a file.", "Last, sum up."}
		run := r.start(r.task(prompts[0]))
		r.awaitPrompt(run)
		for _, text := range prompts[1:] {
			if how, err := run.Send(r.ctx, text); err != nil || how != worker.Queued {
				t.Fatalf("Send = %s, %v", how, err)
			}
		}
		close(release)
		r.sealed(run, "After both.\n")
		r.wantFiles(true, "edited")
		if history := r.delivered(prompts...)[2].History; len(history) != 2 {
			t.Errorf("history = %q", history)
		}
	})
}

func TestAnInterruptedRunGoesOnWithAMessage(t *testing.T) {
	matrix(t, panes(), func(t *testing.T, c cell) {
		for name, said := range map[string]string{"answering": "A long answer.\n\nIt goes on.\n\n", "silent": ""} {
			t.Run(name, func(t *testing.T) {
				var first mockmodel.Delivery
				r := c.rig(t, mockmodel.Turns(
					func(d mockmodel.Delivery) []mockmodel.Step {
						first = d
						return []mockmodel.Step{{Text: said, Hold: make(chan struct{})}}
					},
					// Some agents drop an interrupted prompt from the history.
					func(mockmodel.Delivery) []mockmodel.Step { return mockmodel.Obey(first) },
				))
				run := r.start(r.task("Take your time."))
				r.awaitPrompt(run)
				r.awaitText(run, strings.Split(said, "\n")[0])
				r.must(run.Interrupt(r.ctx))
				_, err := run.Send(r.ctx, "Finish now.")
				r.must(err)
				r.sealed(run, mockmodel.ReportBody)
				r.delivered("Take your time.", "Finish now.")
			})
		}
	})
}

func TestAConversationIsResumedWithAnotherModel(t *testing.T) {
	matrix(t, everywhere(), func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Obey)
		session := r.sealed(r.start(r.task("Remember the number 42.")), r.obedient()).Session
		if r.profile.Session == nil {
			session = r.lookUpSession()
		}
		task := r.task("Which number was it?")
		task.Resume = session
		task.Model = map[string]string{"claude": "claude-sonnet-4-6", "codex": "gpt-6.3-astra", "gemini": "gemini-2.5-flash", "opencode": "mock/second"}[c.agent]
		model := strings.TrimPrefix(task.Model, "mock/")
		if r.profile.Resume.KeepsModel && !task.Headless {
			task.Model, model = "", "first"
		}
		if r.profile.Effort != nil {
			task.Effort = "high"
		}
		r.sealed(r.start(task), r.obedient())
		d := r.delivered("Remember the number 42.", task.Prompt)[1]
		if !slices.ContainsFunc(d.History, func(prompt string) bool { return strings.Contains(prompt, "number 42") }) {
			t.Errorf("history = %q", d.History)
		}
		if d.Model != model || d.Effort != task.Effort {
			t.Errorf("model %q and effort %q, want %q and %q", d.Model, d.Effort, model, task.Effort)
		}
	})
}

// lookUpSession finds the id of the one conversation of an agent that lets nobody choose it.
func (r *rig) lookUpSession() string {
	if r.agent == "codex" {
		files, _ := fs.Glob(os.DirFS(r.home), ".codex/sessions/*/*/*/*.jsonl")
		return regexp.MustCompile(`\w{8}(-\w{4}){3}-\w{12}`).FindString(strings.Join(files, " "))
	}
	list := exec.CommandContext(r.ctx, "opencode", "session", "list")
	list.Dir, list.Env = r.dir, []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "OPENCODE_DISABLE_MODELS_FETCH=1"}
	out, err := list.Output()
	r.must(err)
	return regexp.MustCompile(`ses_\w+`).FindString(string(out))
}

func TestAFailedTurnIsAnOutcomeAndSpendsNoReminder(t *testing.T) {
	matrix(t, everywhere(), func(t *testing.T, c cell) {
		for _, f := range []struct {
			name    string
			failure mockmodel.Failure
			want    error
			words   string
		}{
			{"refusal", mockmodel.BadRequest, worker.ErrTurnFailed, "declines"},
			{"login", mockmodel.ExpiredLogin, worker.ErrLogin, "expired|invalid authentication"},
			{"limit", mockmodel.UsageLimit, worker.ErrLimited, "(?i)limit|quota"},
		} {
			t.Run(f.name, func(t *testing.T) {
				settings, limit := c.agent, f.failure == mockmodel.UsageLimit
				if limit && c == (cell{"opencode", headless}) {
					t.Skip("its print mode waits for the reset and says nothing")
				}
				if limit && c.agent == "claude" {
					settings = "claude-subscription"
				}
				r := c.rigAs(t, settings, mockmodel.Steps(mockmodel.Fail(f.failure)))
				res, err := r.start(r.task(fourLines)).Wait(r.ctx)
				if !errors.Is(err, f.want) || !regexp.MustCompile(f.words).MatchString(err.Error()) {
					t.Fatalf("got %v, want %v with %q", err, f.want, f.words)
				}
				if limit && c.backend != headless && !strings.ContainsAny(res.Reset, "0123456789") {
					t.Errorf("reset = %q in %v", res.Reset, err)
				}
				r.delivered(fourLines)
			})
		}
	})
}
