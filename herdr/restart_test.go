package herdr_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func TestShellRestoredByARestartGetsNoInputAndStaysOpen(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	old := r.open("job", echo)
	r.Stop()
	r.Start()
	restored := r.Pane(old.Ref().Pane)
	if label := r.Workspaces()[0].Label; label != "job" || restored.Terminal == old.Ref().Instance {
		t.Fatalf("herdr restored %+v labelled %q, want our id and label on a new terminal", restored, label)
	}

	r.is("Paste", old.Paste(r.ctx, "echo stale\n"), backend.ErrNotSent)
	r.is("Wait", errOf(old.Wait(r.ctx)), backend.ErrLost)
	r.is("Snapshot", errOf(old.Snapshot(r.ctx)), backend.ErrLost)
	r.is("Attach", errOf(r.b.Attach(r.ctx, old.Ref())), backend.ErrGone)
	fresh := r.open("job", echo)
	if fresh.Ref().Pane == restored.ID {
		t.Error("Open took the restored shell for its pane")
	}
	r.ok(old.Destroy(r.ctx))
	r.echoes(fresh, "new")
	r.ok(fresh.Destroy(r.ctx))
	r.ok(errOf(r.b.List(r.ctx)))

	r.Type(restored.ID, "echo un''touched\n")
	r.eventually("the restored shell runs", func() bool { return strings.Contains(r.Screen(restored.ID), "untouched") })
	if text := r.Screen(restored.ID); strings.Contains(text, "stale") {
		t.Errorf("the restored shell got our input:\n%s", text)
	}
}

func TestStrangerWithOurIDAndLabelIsLeftAlone(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	old := r.open("job", echo)
	r.Call("pane.close", map[string]any{"pane_id": old.Ref().Pane}, nil)
	r.Stop()
	r.Start()
	stranger := r.Run("/bin/sh", "-c", echo)
	if stranger != old.Ref().Pane {
		t.Fatalf("the stranger's id is %s, want the reused %s", stranger, old.Ref().Pane)
	}
	r.Call("workspace.rename", map[string]any{"workspace_id": r.Pane(stranger).Workspace, "label": "job"}, nil)

	r.is("Keys", old.Keys(r.ctx, "x", backend.Enter), backend.ErrNotSent)
	r.ok(old.Destroy(r.ctx))
	r.ok(r.open("job", echo).Destroy(r.ctx))
	r.Type(stranger, "mine\n")
	r.eventually("the stranger has read only its own line", func() bool { return strings.Contains(r.Screen(stranger), "got mine") })
	if text := r.Screen(stranger); strings.Count(text, "got") != 1 {
		t.Errorf("the stranger got our input:\n%s", text)
	}
}

func TestPaneIsFollowedThroughALiveHandoff(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", "echo x >>starts; "+echo)
	r.Call("server.live_handoff", nil, nil)
	r.eventually("the new server answers", r.Running)
	if r.Pane(pane.Ref().Pane).Terminal == pane.Ref().Instance {
		t.Fatal("the handoff kept the terminal id")
	}
	r.echoes(pane, "one")
	again := r.open("job", "exit 1")
	if again.Ref() != pane.Ref() || r.read("starts") != "x\n" {
		t.Errorf("Open gave %+v after %q starts, want the pane %+v", again.Ref(), r.read("starts"), pane.Ref())
	}
	r.echoes(again, "two")
	r.ok(again.Destroy(r.ctx))
	r.leftNothing()
}

func TestPaneIsFollowedToAnotherWorkspace(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane, person := r.open("job", echo), r.Pane(r.Run())
	to := map[string]any{"type": "tab", "tab_id": person.Tab, "target_pane_id": person.ID, "split": "right"}
	r.Call("pane.move", map[string]any{"pane_id": pane.Ref().Pane, "destination": to}, nil)
	r.echoes(pane, "moved")
	r.ok(must(r.b.Attach(r.ctx, pane.Ref()))(r).Destroy(r.ctx))
	if left := r.Panes(); len(left) != 1 || left[0].Terminal != person.Terminal {
		t.Errorf("the panes left are %+v, want the person's", left)
	}
}

func TestPaneAtTheHeadOfAWorktreeGroupGoesAlone(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	if r.Real != "" {
		git := exec.Command("sh", "-c", "git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m t")
		git.Dir = r.dir
		r.ok(git.Run())
	}
	pane := r.open("job", echo)
	var worktree struct {
		Pane fakeherdr.Pane `json:"root_pane"`
	}
	r.Call("worktree.create", map[string]any{"workspace_id": r.Pane(pane.Ref().Pane).Workspace, "branch": "side"}, &worktree)
	if err := r.Try("pane.close", map[string]any{"pane_id": pane.Ref().Pane}, nil); err == nil {
		t.Fatal("herdr closed the head of a group unasked")
	}
	r.ok(pane.Destroy(r.ctx))
	r.eventually("only the worktree's pane is left", func() bool {
		left := r.Panes()
		return len(left) == 1 && left[0].Terminal == worktree.Pane.Terminal
	})
}

func TestPaneClosedByAPersonIsDead(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", echo)
	r.Call("pane.close", map[string]any{"pane_id": pane.Ref().Pane}, nil)
	if exit := must(pane.Wait(r.ctx))(r); exit == 0 {
		t.Error("a closed pane's program is said to have succeeded")
	}
	r.lives(pane, backend.Dead)
	r.is("Keys", pane.Keys(r.ctx, backend.Enter), backend.ErrExited, backend.ErrNotSent)
	if refs := must(r.b.List(r.ctx))(r); len(refs) != 0 {
		t.Errorf("List = %+v, want nothing", refs)
	}
	r.leftNothing()
}

// stalls are the ways in which a server stops answering for a while.
var stalls = map[string]struct {
	server        fakeherdr.Options
	stall, resume func(*fakeherdr.Herdr)
}{
	"frozen": {fakeherdr.Options{}, (*fakeherdr.Herdr).Freeze, (*fakeherdr.Herdr).Thaw},
	"only ping is answered": {
		fakeherdr.Options{Version: fakeherdr.V08},
		func(h *fakeherdr.Herdr) { h.Inject(fakeherdr.Hang) }, func(h *fakeherdr.Herdr) { h.Inject(fakeherdr.Resume) },
	},
}

func TestStalledServerIsUnknownAndNothingIsClosedOrStarted(t *testing.T) {
	for name, fault := range stalls {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fault.server, herdr.Options{LostAfter: patience})
			pane := r.open("job", "echo x >>starts; "+echo)
			hasty := r.backend(herdr.Options{Timeout: 50 * time.Millisecond})
			fault.stall(r.Herdr)

			brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
			defer cancel()
			if life := pane.Liveness(brief); life.State != backend.Unknown || life.Err == nil {
				t.Errorf("Liveness = %+v, want unknown with a reason", life)
			}
			r.is("Preflight", hasty.Preflight(r.ctx), backend.ErrUnavailable)
			r.is("List", errOf(hasty.List(r.ctx)), backend.ErrLost)
			r.is("Open of a new name", errOf(hasty.Open(r.ctx, r.spec("new", "echo x >>starts"))), backend.ErrLost)
			r.is("Open", errOf(hasty.Open(r.ctx, r.spec("job", "echo x >>starts"))), backend.ErrLost)
			if _, err := hasty.Attach(r.ctx, pane.Ref()); !errors.Is(err, backend.ErrLost) || errors.Is(err, backend.ErrGone) {
				t.Errorf("Attach: %v, want lost and not gone", err)
			}

			fault.resume(r.Herdr)
			r.lives(pane, backend.Alive)
			r.echoes(pane, "back")
			if r.read("starts") != "x\n" || len(r.Panes()) != 1 {
				t.Errorf("there were the starts %q, and there are the panes %+v", r.read("starts"), r.Panes())
			}
		})
	}
}

func TestServerThatStaysFrozenIsLost(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	ref := r.open("job", echo).Ref()
	hasty := r.backend(herdr.Options{Timeout: 500 * time.Millisecond, LostAfter: time.Second, Recheck: 20 * time.Millisecond})
	var pane backend.Pane
	r.eventually("a handle is made", func() bool { pane, _ = hasty.Attach(r.ctx, ref); return pane != nil })
	r.Freeze()

	if err := pane.Paste(r.ctx, "x"); !errors.Is(err, backend.ErrLost) {
		t.Errorf("Paste: %v, want lost", err)
	}
	r.is("Wait", errOf(pane.Wait(r.ctx)), backend.ErrLost)
	r.is("Snapshot", errOf(pane.Snapshot(r.ctx)), backend.ErrLost)
	r.is("Destroy", pane.Destroy(r.ctx), backend.ErrLost)

	r.Thaw()
	r.ok(errOf(r.b.List(r.ctx)))
	r.leftNothing()
}

func TestInputThatAFrozenServerHoldsIsNotCalledUnsent(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{Timeout: patience})
	pane := r.open("job", echo)
	r.Freeze()
	brief, cancel := context.WithTimeout(r.ctx, 200*time.Millisecond)
	defer cancel()
	err := pane.Paste(brief, "first")
	r.is("Paste", err, context.DeadlineExceeded)
	r.Thaw()
	r.ok(pane.Write(r.ctx, []byte("second\n")))
	text := r.shows(pane, "second").Text()
	if errors.Is(err, backend.ErrNotSent) && strings.Contains(text, "first") || strings.Contains(text, "secondfirst") {
		t.Errorf("after %v the screen is:\n%s", err, text)
	}
}

func TestKilledServerIsLostAndOpenStartsAnother(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	pane := r.open("job", "trap '' HUP; echo ready; while :; do sleep 1; done")
	stubborn := identify(r, pane)
	r.Kill()
	r.is("Wait", errOf(pane.Wait(r.ctx)), backend.ErrLost)
	r.lives(pane, backend.Unknown)
	r.is("Keys", pane.Keys(r.ctx, "x"), backend.ErrLost, backend.ErrNotSent)

	r.echoes(r.open("job", echo), "again")
	if must(stubborn.Running())(r) {
		t.Error("the first program runs beside the second")
	}
}

func TestMissingSocketOfALiveServerEndsNothing(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{LostAfter: patience})
	pane := r.open("job", echo)
	r.ok(os.Rename(r.Socket, r.Socket+".away"))
	_, err := r.b.Open(r.ctx, r.spec("job", echo))
	r.ok(os.Rename(r.Socket+".away", r.Socket))
	r.is("Open", err, backend.ErrLost)
	r.echoes(pane, "alive")
}
