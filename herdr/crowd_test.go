package herdr_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func TestStressManyPanesAtOnceEachGetTheirOwnInputAndStatus(t *testing.T) {
	tasks, parallel := 8, 8
	if os.Getenv("PANEKIT_STRESS") == "1" {
		tasks, parallel = 200, 50
	}
	r := newRig(t, fakeherdr.Options{}, herdr.Options{})
	ctx := t.Context()
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range tasks {
		group.Go(func() error {
			pane, err := r.b.Open(ctx, r.spec(fmt.Sprint(i), `read -r n; seq 500; echo "last $n."; exit "$n"`))
			if err != nil {
				return err
			}
			if err := pane.Paste(ctx, fmt.Sprintln(i)); err != nil {
				return err
			}
			if exit, err := pane.Wait(ctx); err != nil || exit != backend.Exit(i) {
				return fmt.Errorf("task %d ended with %v: %w", i, exit, err)
			}
			snapshot, err := pane.Snapshot(ctx)
			if err != nil {
				return err
			}
			if !strings.HasSuffix(snapshot.Text(), fmt.Sprintf("500\nlast %d.", i)) {
				return fmt.Errorf("the last screen of task %d is:\n%s", i, snapshot.Text())
			}
			return pane.Destroy(ctx)
		})
	}
	r.ok(group.Wait())
	r.leftNothing()
}
