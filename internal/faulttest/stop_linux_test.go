package faulttest_test

import (
	"syscall"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree/treetest"
)

func TestDestroyEndsAllThatWasStarted(t *testing.T) {
	onEach(t, allBackends, func(s *site) {
		garden := treetest.New(s)
		// All ignore HUP and TERM, have lost their parent and have no environment. The last
		// has shed the brand too, and has only the terminal's session in common with the program.
		argv := garden.Script(`
			(setsid env -i /bin/sh stay daemon &)
			(setsid env -i /bin/sh stay stopped &)
			(setsid env -i /bin/sh -c 'trap "" HUP TERM; echo $$ >respawner; while :; do sleep 300; done' &)
			(` + treetest.ClearLimitTag + `exec env -i bash -c 'set -m; /bin/sh stay job &')
			exec sh stay root`)
		b := s.backend()
		pane := must(b.Open(s.ctx, backend.Spec{Name: "job", Argv: argv}))(s)
		started := garden.Await("root", "stopped", "daemon", "respawner", "job")
		hosts := s.hostsOf(started[0].PID)
		for _, p := range started[:2] {
			s.ok(syscall.Kill(p.PID, syscall.SIGSTOP))
		}
		s.ok(pane.Destroy(s.ctx))
		if left := treetest.Running(started...); left != nil {
			s.Errorf("%v of %v outlived Destroy", left, started)
		}
		s.awaitEnd(hosts)
	})
}
