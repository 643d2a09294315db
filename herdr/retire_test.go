package herdr_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func TestServerThatAnOwnerStartedEndsAtTheFirstCloseThatFindsItEmpty(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{Timeout: patience})
	first, other := r.open("job", echo), r.backend(herdr.Options{Owner: "other", Timeout: patience})
	second := must(other.Open(r.ctx, r.spec("job", echo)))(r)
	r.ok(first.Destroy(r.ctx))
	r.ok(r.b.Close())
	r.echoes(second, "alive")

	r.ok(second.Destroy(r.ctx))
	r.ok(other.Close())
	if left := must(os.ReadDir(filepath.Join(r.runtime, "herdr")))(r); r.Running() || len(left) > 0 {
		t.Errorf("the server runs: %v; the files left: %v", r.Running(), left)
	}
}

func TestPersonsEmptyServerIsLeftRunning(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	r.ok(r.open("job", echo).Destroy(r.ctx))
	r.stopOurs()
	r.Start()
	r.ok(r.open("job", echo).Destroy(r.ctx))
	r.ok(r.b.Close())
	if !r.Running() {
		t.Fatal("Close stopped a server that no owner started")
	}
	r.leftNothing()
}

func TestOwnersThatComeAndGoNeverMeetAStoppingServer(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	var group errgroup.Group
	for owner := range 3 {
		group.Go(func() error {
			for range 3 {
				b := r.backend(herdr.Options{Owner: fmt.Sprint(owner), Timeout: patience})
				if err := b.Preflight(r.ctx); err != nil {
					return err
				}
				pane, err := b.Open(r.ctx, r.spec("job", echo))
				if err != nil {
					return err
				}
				if err := errors.Join(pane.Destroy(r.ctx), errOf(b.List(r.ctx)), b.Close()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	r.ok(group.Wait())
	if r.Running() {
		t.Error("the server outlived its last owner")
	}
}

// stopOurs stops the server that an Open started, and waits until it has saved its layout and gone.
func (r *rig) stopOurs() {
	r.Helper()
	server := must(herdr.StartedServer(r.b))(r)
	r.Stop()
	r.ok(server.Wait(r.ctx))
}

func TestOpenThatRestartsTheServerClosesOnlyTheShellsOfOurPanes(t *testing.T) {
	r := installRig(t, fakeherdr.Options{}, herdr.Options{})
	r.open("job", echo)
	person := r.Run()
	r.Call("workspace.rename", map[string]any{"workspace_id": r.Pane(person).Workspace, "label": "job"}, nil)
	r.ok(r.b.Close())
	r.stopOurs()
	r.ok(os.RemoveAll(filepath.Join(r.runtime, "herdr"))) // as a reboot does

	r.b = r.backend(herdr.Options{})
	fresh := r.open("next", echo).Ref().Pane
	if left := r.Panes(); len(left) != 2 || left[0].ID != person || left[1].ID != fresh {
		t.Errorf("the panes are %+v, want the person's %s and the new %s", left, person, fresh)
	}
}
