package proctree_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/statefile"
)

// inGarden returns the processes that work in the garden, which is a test that End does not use.
func inGarden(garden treetest.Garden) (pids []int) {
	dir, _ := filepath.EvalSymlinks(garden.Dir)
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestEndCatchesWhatIsForkedMeanwhile(t *testing.T) {
	for name, script := range map[string]string{
		"a daemon started on TERM":             `trap 'setsid sleep 300 & exit' TERM; sh rest a & echo $$ >root; wait`,
		"an unmarked child started on TERM":    `trap 'env -i sleep 300 & exit' TERM; sh rest a & echo $$ >root; wait`,
		"unmarked daemons started all the way": `trap '' TERM; echo $$ >root; for i in $(seq 200); do setsid env -i sleep 300 & done; wait`,
		"a name that looks like stat's fields": `ln -s "$(command -v sh)" ') Z 1 1 1'; exec './) Z 1 1 1' -c 'echo $$ >root; sleep 300; :'`,
	} {
		t.Run(name, func(t *testing.T) {
			garden := treetest.New(t)
			child, _ := spawn(t, garden.Script(script))
			garden.Await("root")
			grace := time.Second
			if strings.Contains(script, "trap ''") {
				grace = 0
			}
			end(t, child.Tree(), grace)
			if left := inGarden(garden); left != nil {
				t.Errorf("%v outlived End", left)
			}
		})
	}
}

func TestEndCatchesAProcessThatKeepsChangingItsID(t *testing.T) {
	for range 10 {
		garden := treetest.New(t)
		// Each generation holds the root's lock, starts the next and exits. Removing the garden ends the line.
		child, _ := spawn(t, garden.Script(`echo 'setsid env -i /bin/sh hop & exit' >hop; exec 9>lock; flock 9; sh hop; exec sh rest root`))
		garden.Await("root")
		end(t, child.Tree(), time.Second)
		lock, err := statefile.TryLock(filepath.Join(garden.Dir, "lock"))
		if err != nil {
			t.Fatalf("a generation outlived End: %v", err)
		}
		lock.Discard()
	}
}

func TestReapFindsADaemonWithNoEnvironmentAndSparesOthers(t *testing.T) {
	const daemon = "env -i setsid /bin/sh -c 'sh rest daemon &'"
	ours, theirs := treetest.New(t), treetest.New(t)
	child, reap := spawn(t, ours.Script(daemon))
	spawn(t, theirs.Script(daemon))
	stray, stranger := ours.Await("daemon"), theirs.Await("daemon")
	reap()
	end(t, proctree.Tree{Marker: child.Tree().Marker}, never, stray...)
	if treetest.Running(stranger...) == nil {
		t.Error("another tree's daemon was ended")
	}
}

func TestTreeStartedFromAPaneHasOnlyItsOwnLimitTag(t *testing.T) {
	garden := treetest.New(t)
	outer := treetest.InPane(t, func() { spawn(t, garden.Script("exec sh rest root")) })
	inner := garden.Await("root")
	end(t, proctree.Tree{Marker: outer}, 0)
	if treetest.Running(inner...) == nil {
		t.Error("it was taken for the enclosing pane's")
	}
}

func TestMarkerIsFoundInTheMiddleOfAnExec(t *testing.T) {
	garden := treetest.New(t)
	if err := os.WriteFile(filepath.Join(garden.Dir, "again"), []byte("exec sh again"), 0o600); err != nil {
		t.Fatal(err)
	}
	argv := garden.Script(treetest.ClearLimitTag + "echo $$ >root; exec sh again")
	for range 50 {
		_ = os.Remove(filepath.Join(garden.Dir, "root"))
		child, _ := spawn(t, argv)
		garden.Await("root")
		end(t, proctree.Tree{Marker: child.Tree().Marker}, never, child.Process)
	}
}

func TestMarkerIsFoundInALargeEnvironment(t *testing.T) {
	t.Setenv("AAA", strings.Repeat("x", 100_000))
	garden := treetest.New(t)
	child, _ := spawn(t, garden.Script(treetest.ClearLimitTag+"exec sh rest root"))
	garden.Await("root")
	end(t, proctree.Tree{Marker: child.Tree().Marker}, never, child.Process)
}
