package live_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/testshim/mockmodel"
	"github.com/panekit/panekit/tmux"
)

func TestDetachedAgentSurvivesGCElsewhereAndStopEndsItsDaemon(t *testing.T) {
	matrix(t, panes()[1:], func(t *testing.T, c cell) {
		r := c.rig(t, func(mockmodel.Delivery) []mockmodel.Step {
			return []mockmodel.Step{
				mockmodel.Shell(`(setsid env -i /bin/sh -c 'trap "" HUP TERM; echo $$ >daemon; kill -STOP $$' </dev/null >/dev/null 2>&1 &); sleep 1`),
				mockmodel.Shell(`sh -c 'echo $$ >command; exec sleep 100'`),
			}
		})
		task := r.task("Start the service.")
		task.Permission = agent.Full
		run := r.start(task)
		var started []proctree.Process
		for _, name := range []string{"daemon", "command"} {
			r.until("the "+name+" to start", func() bool {
				text, _ := os.ReadFile(filepath.Join(r.dir, name))
				pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
				p, err := proctree.Identify(pid)
				if err == nil {
					started = append(started, p)
				}
				return err == nil
			})
		}
		run.Detach()

		t.Setenv("PANEKIT_RUNTIME_DIR", t.TempDir())
		operator, err := worker.NewOperator(worker.Options{StateDir: filepath.Join(filepath.Dir(r.home), "state"), Connect: connectAt})
		r.must(err)
		defer operator.Close()
		done, err := operator.GC(r.ctx, 0)
		if err != nil || len(done.Cleaned) > 0 || len(treetest.Running(started...)) != len(started) {
			t.Errorf("gc gave %+v, %v, and left %v of %v", done, err, treetest.Running(started...), started)
		}
		res, err := operator.Stop(r.ctx, run.ID())
		if left := treetest.Running(started...); err != nil || res.Outcome != worker.Cancelled || left != nil {
			t.Errorf("stop gave %s, %v, and left %v", res.Outcome, err, left)
		}
	})
}

func connectAt(at backend.Address) (backend.Backend, error) {
	if at.Backend == "herdr" {
		return herdr.New(herdr.Options{Owner: at.Owner, Socket: at.Socket})
	}
	return tmux.New(tmux.Options{Owner: at.Owner, Socket: at.Socket})
}
