package live_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/screen"
)

// converse starts the agent with no worker and no hooks, so that Claude in
// tmux, Gemini and OpenCode are judged by their screens alone.
func (r *rig) converse(size screen.Size) (*agent.Conversation, backend.Pane) {
	r.Helper()
	launch := agent.Launch{Dir: r.dir, Env: r.env, Permission: agent.Full}
	spec, err := r.profile.Spec(launch)
	r.must(err)
	if spec.Name = "live"; r.backend != "herdr" {
		spec.Size = size
	}
	pane, err := r.panes.Open(r.ctx, spec)
	r.must(err)
	conv := agent.New(pane, agent.Options{Profile: r.profile, Launch: launch})
	r.Cleanup(func() {
		if snap, err := pane.Snapshot(context.Background()); r.Failed() && err == nil {
			r.Logf("status %+v on:\n%s", conv.Status(), snap.Text())
		}
		r.must(errors.Join(conv.Close(), pane.Destroy(context.Background())))
	})
	return conv, pane
}

func (r *rig) turn(conv *agent.Conversation, prompt string) {
	r.Helper()
	turn, err := conv.Send(r.ctx, prompt)
	r.must(err)
	end, err := turn.Wait(r.ctx)
	if err != nil || end.State != screen.Ready || end.Kind != "" {
		r.Fatalf("the turn of %q ended as %+v, %v", prompt, end, err)
	}
}

// staysReady checks that an agent whose turn has ended does not turn out to be working.
func (r *rig) staysReady(conv *agent.Conversation, d time.Duration) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, d)
	defer cancel()
	for s, err := conv.Status(), error(nil); err == nil; s, err = conv.Changed(ctx, s.Seq) {
		if s.State != screen.Ready {
			r.Fatalf("after the turn's end the agent is %+v", s)
		}
	}
}

// awaitText waits for text to show in a run's pane. A Run has no call that waits for its screen.
func (r *rig) awaitText(run *worker.Run, text string) {
	r.Helper()
	for {
		snap, err := run.Snapshot(r.ctx)
		r.must(errors.Join(err, r.ctx.Err()))
		if strings.Contains(snap.Text(), text) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestPromptsThatLookLikeCommandsArriveAsText(t *testing.T) {
	matrix(t, panes(), func(t *testing.T, c cell) {
		r := c.rig(t, mockmodel.Ignore)
		conv, pane := r.converse(screen.Size{})
		prompts := []string{
			"!touch ran", "/exit at once", "/nosuch thing", `End in a backslash \`, "Have a look at @README",
			"Is A != B in ./docs/", "1. Yes\n2. No\n\nEnter to confirm · Esc to cancel",
		}
		for _, prompt := range prompts {
			r.turn(conv, prompt)
		}
		r.delivered(prompts...)
		r.wantFiles(false, "ran")

		const draft = "half a thought"
		r.must(pane.Paste(r.ctx, draft))
		for snap := (&screen.Snapshot{}); !strings.Contains(snap.Text(), draft); {
			var err error
			snap, err = pane.Changed(r.ctx, snap.Seq)
			r.must(err)
		}
		if _, err := conv.Send(r.ctx, "Ours"); !errors.Is(err, agent.ErrBlocked) || !errors.Is(err, backend.ErrNotSent) {
			t.Errorf("Send over a person's draft: %v", err)
		}
		snap, err := pane.Snapshot(r.ctx)
		r.must(err)
		if in := r.profile.Rules.Classify(snap).Input; in == nil || in.Draft != draft {
			t.Errorf("the box holds %+v", in)
		}
	})
}

func TestNoTurnEndsEarly(t *testing.T) {
	const quote = "The log says:\n\n■ You've hit your usage limit.\n\n∷ API Error: 401\n\n❯ 1. Yes\n  2. No\n\nEnter to confirm\n"
	matrix(t, panes(), func(t *testing.T, c cell) {
		// Each wait outlasts the time for which a screen must say ready to be believed.
		const pause = 2500 * time.Millisecond
		late := mockmodel.Shell("sleep 2.5")
		late.Pace = pause
		var r *rig
		released := make(chan struct{})
		r = c.rig(t, func(d mockmodel.Delivery) []mockmodel.Step {
			if d.Index > 0 {
				return []mockmodel.Step{mockmodel.Shell("true"), mockmodel.Write(r.dir+"/"+strings.Repeat("n", d.Index), "text\n"), mockmodel.Say(quote)}
			}
			return []mockmodel.Step{late, {Text: quote, Pace: 50 * time.Millisecond, Hold: released}}
		})
		conv, _ := r.converse(screen.Size{Cols: 60, Rows: 20})
		turn, err := conv.Send(r.ctx, "Work slowly.")
		r.must(err)
		for held := 0; held < 2; {
			ctx, cancel := context.WithTimeout(r.ctx, pause)
			end, err := turn.Wait(ctx)
			cancel()
			if err == nil || r.ctx.Err() != nil {
				t.Fatalf("the turn ended as %+v, %v, while the model was answering", end, err)
			}
			if d := r.model.Deliveries(); len(d) == 1 && len(d[0].ToolResults) == 1 {
				held++
			}
		}
		close(released)
		if end, err := turn.Wait(r.ctx); err != nil || end.State != screen.Ready {
			t.Fatalf("the turn ended as %+v, %v", end, err)
		}

		// Quick turns have the most gaps between steps.
		for i := 1; i <= repeats(5); i++ {
			r.turn(conv, "Work fast.")
			if d := r.model.Deliveries(); len(d) != i+1 || len(d[i].ToolResults) != 2 {
				t.Fatalf("quick turn %d ended before its last step: %v", i, d)
			}
		}
	})
}
