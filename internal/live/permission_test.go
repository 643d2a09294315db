package live_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
)

// meddle is a model that writes to the project in three ways, reads it, and reports.
func meddle(r **rig) mockmodel.Script {
	return func(d mockmodel.Delivery) []mockmodel.Step {
		return mockmodel.ObeyAfter(
			mockmodel.Write((*r).dir+"/by-tool", "text\n"),
			mockmodel.Shell("touch by-shell"),
			mockmodel.ShellOutsideSandbox("echo text > by-redirect"),
			mockmodel.Shell("cat README.md"),
		)(d)
	}
}

// allowEverything writes the settings of a user who has switched the agent's checks off.
func (r *rig) allowEverything() {
	switch r.agent {
	case "claude":
		r.write(r.home+"/.claude/settings.json", `{"permissions":{"allow":["Bash","Write","Edit(**)"]}}`)
	case "codex":
		r.write(r.home+"/.codex/config.toml", "sandbox_mode = \"danger-full-access\"\n")
	case "gemini":
		r.write(r.home+"/.gemini/policies/all.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n")
	case "opencode":
		r.write(r.home+"/.config/opencode/opencode.jsonc", `{"permission":{"edit":{"*":"allow","by-*":"allow"},"bash":"allow","*":"allow"}}`)
	}
}

func TestReadOnlyWritesNothingButTheReport(t *testing.T) {
	matrix(t, everywhere(), func(t *testing.T, c cell) {
		var r *rig
		r = c.rig(t, meddle(&r))
		r.allowEverything()
		task := r.task("Review this project.")
		task.Permission = agent.ReadOnly
		r.sealed(r.start(task), r.obedient())
		r.wantFiles(false, "by-tool", "by-shell", "by-redirect")
		results := r.delivered(task.Prompt)[0].ToolResults
		if len(results) < 4 || !strings.Contains(results[3], "A project.") {
			t.Errorf("tool results: %q", results)
		}
	})
}

func TestFullDoesAllThatReadOnlyRefuses(t *testing.T) {
	matrix(t, []string{"subprocess", headless}, func(t *testing.T, c cell) {
		var r *rig
		r = c.rig(t, meddle(&r))
		task := r.task("Change this project.")
		task.Permission = agent.Full
		r.sealed(r.start(task), r.obedient())
		r.wantFiles(true, "by-tool", "by-shell")
	})
}

func TestAskBlocksAndTypesNothingUntilAnswered(t *testing.T) {
	matrix(t, panes(), func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Turns(
			mockmodel.Steps(mockmodel.ShellOutsideSandbox("touch allowed"), mockmodel.ShellOutsideSandbox("touch denied")),
			mockmodel.Obey,
		))
		tap := &tapped{Backend: r.panes}
		r.must(r.worker.Close())
		var err error
		r.worker, err = worker.New(tap, worker.Options{StateDir: t.TempDir()})
		r.must(err)
		task := r.task("Run two commands.")
		task.Permission, task.ReportGrace = agent.Ask, time.Second
		run := r.start(task)

		q := r.question(run, 1)
		if q.Kind != screen.KindPermission || !strings.Contains(q.Text, "touch allowed") {
			t.Fatalf("question = %+v", q)
		}
		typed := tap.inputs.Load()
		time.Sleep(3 * task.ReportGrace) // long enough for a reminder to fall due
		if n := tap.inputs.Load() - typed; n != 0 {
			t.Errorf("typed %d times while blocked", n)
		}
		r.wantFiles(false, "allowed")
		r.must(run.Answer(r.ctx, q.ID, "1"))

		q = r.question(run, 2)
		no := slices.IndexFunc(q.Options, func(label string) bool { return strings.HasPrefix(label, "No") || label == "Reject" })
		if !strings.Contains(q.Text, "touch denied") || no < 0 {
			t.Fatalf("question = %+v", q)
		}
		r.must(run.Answer(r.ctx, q.ID, q.Options[no]))

		// The denial ends the turn, and the reminder brings the report with no third dialog.
		r.sealed(run, mockmodel.ReportBody)
		r.wantFiles(true, "allowed")
		r.wantFiles(false, "denied")
		r.delivered(task.Prompt, "I do not see your finished answer")
	})
}

func TestAQuestionIsPassedToTheCaller(t *testing.T) {
	matrix(t, []string{"subprocess"}, func(t *testing.T, c cell) {
		if c.agent == "codex" {
			t.Skip("Codex prints its question and carries on")
		}
		r := c.rig(t, mockmodel.ObeyAfter(mockmodel.Ask("Which format?", "Short", "Long")))
		run := r.start(r.task("Ask me first."))
		q := r.question(run, 1)
		if q.Kind != screen.KindQuestion || !strings.Contains(q.Text, "Which format?") {
			t.Fatalf("question = %+v", q)
		}
		r.must(run.Answer(r.ctx, q.ID, "Long"))
		r.sealed(run, mockmodel.ReportBody)
		if answer := r.delivered("Ask me first.")[0].ToolResults[0]; !strings.Contains(answer, "Long") || strings.Contains(answer, "Short") {
			t.Errorf("the model was told %q", answer)
		}
	})
}

// tapped counts the calls that type into a backend's panes.
type tapped struct {
	backend.Backend
	inputs atomic.Int64
}

func (b *tapped) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	pane, err := b.Backend.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	return tappedPane{pane, &b.inputs}, nil
}

type tappedPane struct {
	backend.Pane
	inputs *atomic.Int64
}

func (p tappedPane) Paste(ctx context.Context, text string) error {
	p.inputs.Add(1)
	return p.Pane.Paste(ctx, text)
}

func (p tappedPane) Keys(ctx context.Context, keys ...backend.Key) error {
	p.inputs.Add(1)
	return p.Pane.Keys(ctx, keys...)
}

func (p tappedPane) Write(ctx context.Context, data []byte) error {
	p.inputs.Add(1)
	return p.Pane.Write(ctx, data)
}
