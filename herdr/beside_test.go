package herdr_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/screen"
)

func TestWorkersOfSeveralOwnersShareAColumnEvenly(t *testing.T) {
	r := newRig(t, fakeherdr.Options{Size: screen.Size{Cols: 226, Rows: 73}}, herdr.Options{})
	caller := r.Run()
	var workers []backend.Pane
	var ids []string
	for _, owner := range []string{"a", "b", "c", "d"} {
		spec := r.spec("job", echo)
		spec.Placement, spec.Label = backend.Beside, "worker\a "+owner
		pane := must(r.backend(herdr.Options{Owner: owner, Caller: caller}).Open(r.ctx, spec))(r)
		workers, ids = append(workers, pane), append(ids, pane.Ref().Pane)
		if label := r.Pane(pane.Ref().Pane).Label; label != "worker "+owner {
			t.Errorf("the label is %q", label)
		}
	}
	lies := func(want map[string]fakeherdr.Rect) {
		t.Helper()
		want[caller] = fakeherdr.Rect{X: 26, Y: 1, Width: 100, Height: 72}
		if diff := cmp.Diff(want, r.Rects(caller)); diff != "" {
			t.Errorf("the caller's tab (-want +got):\n%s", diff)
		}
		if !r.Pane(caller).Focused {
			t.Error("the caller lost the focus")
		}
	}
	rows := func(top, height int) fakeherdr.Rect {
		return fakeherdr.Rect{X: 126, Y: top, Width: 100, Height: height}
	}
	lies(map[string]fakeherdr.Rect{ids[0]: rows(1, 24), ids[1]: rows(25, 24), ids[2]: rows(49, 24)})
	if last, first := r.Pane(ids[3]), r.Pane(caller); last.Tab == first.Tab || last.Workspace != first.Workspace {
		t.Errorf("the worker with no room is %+v, want a tab of the caller's workspace", last)
	}

	r.ok(workers[1].Destroy(r.ctx))
	lies(map[string]fakeherdr.Rect{ids[0]: rows(1, 36), ids[2]: rows(37, 36)})
}

func TestCallerIsFoundByAncestryAndNotByAStaleID(t *testing.T) {
	r := newRig(t, fakeherdr.Options{Size: screen.Size{Cols: 226, Rows: 60}}, herdr.Options{})
	stale := r.Run()
	caller := r.Run("env", "HERDR_PANE_ID="+stale, "PANEKIT_RUNTIME_DIR="+r.runtime,
		"sh", "-c", `"$@"; exit`, "sh", must(os.Executable())(r), ownerFlag, "beside", r.dir)
	r.eventually("the owner is done", func() bool { return strings.Contains(r.Screen(caller), "done:") })
	if text := r.Screen(caller); text != "inside: true\nopening\ndone: <nil>\n" {
		t.Errorf("the owner said:\n%s", text)
	}
	if got := []int{len(r.Rects(caller)), len(r.Rects(stale))}; got[0] != 2 || got[1] != 1 {
		t.Errorf("the caller's tab and the stale id's have %v panes, want 2 and 1", got)
	}
}

func TestHerdrsVariablesAloneAreNotInside(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	t.Setenv("HERDR_ENV", "1")
	t.Setenv("HERDR_SOCKET_PATH", r.Socket)
	t.Setenv("HERDR_PANE_ID", r.Run())
	if herdr.Inside(r.ctx) {
		t.Error("Inside believed the environment")
	}
	spec := r.spec("job", echo)
	spec.Placement = backend.Beside
	r.is("Open beside", errOf(r.b.Open(r.ctx, spec)), errors.ErrUnsupported)
	if panes := r.Panes(); len(panes) != 1 {
		t.Errorf("the panes are %+v, want only the person's", panes)
	}
}

func TestPaneApartIsLabelledAndLeavesTheFocus(t *testing.T) {
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	person := r.Run()
	spec := r.spec("job", `echo "$HERDR_ENV $HERDR_PANE_ID $HERDR_SOCKET_PATH"; `+echo)
	spec.Label = "a review"
	pane := must(r.b.Open(r.ctx, spec))(r)
	r.shows(pane, "1 "+pane.Ref().Pane+" "+r.Socket+"\n")
	if ours := r.Workspaces()[1]; ours.Label != "a review" || ours.Panes != 1 || !r.Pane(person).Focused {
		t.Errorf("our workspace is %+v, and the person's pane %+v", ours, r.Pane(person))
	}
}
