package faulttest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

const namespaceVar = "PANEKIT_TEST_IN_NAMESPACE"

// inMountNamespace reports whether this process may mount what it likes. If not, it
// runs the test again in a process that may.
func inMountNamespace(t *testing.T) bool {
	if os.Getenv(namespaceVar) != "" {
		return true
	}
	if out, err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		t.Skipf("no tmpfs in a mount namespace here: %v: %s", err, out)
	}
	cmd := exec.Command("unshare", "-rm", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), namespaceVar+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

// smallDisk puts the runtime directory on a disk of its own, and returns a function
// that leaves room there for neither a byte nor a file.
func (s *site) smallDisk() (fill func()) {
	s.ok(syscall.Mount("tmpfs", s.runtime, "tmpfs", 0, "size=1m,nr_inodes=200,mode=700"))
	s.Cleanup(func() { _ = syscall.Unmount(s.runtime, syscall.MNT_DETACH) })
	files := 0
	return func() {
		for _, size := range []int{2 << 20, 0} {
			var err error
			for ; err == nil; files++ {
				err = os.WriteFile(filepath.Join(s.runtime, "filler"+strconv.Itoa(files)), make([]byte, size), 0o600)
			}
			if !errors.Is(err, syscall.ENOSPC) {
				s.Fatal(err)
			}
		}
	}
}

func TestStopWorksWhenTheRuntimeDiskIsFull(t *testing.T) {
	if inMountNamespace(t) {
		onEach(t, multiplexers, func(s *site) {
			fill := s.smallDisk()
			d := s.detach()
			fill()
			s.ok(d.survivesGC())
			fill()
			d.stops()
		})
	}
}

func TestStopEndsTheAgentWhenTheStateIsOnThatDiskToo(t *testing.T) {
	if inMountNamespace(t) {
		onEach(t, allBackends, func(s *site) {
			fill := s.smallDisk()
			d := s.detachIn(filepath.Join(s.runtime, "state"))
			fill()
			// Whether the outcome can be stored depends on the room that the agent's files leave.
			if _, err := d.operator().Stop(s.ctx, "job"); err != nil {
				s.is("stop", err, syscall.ENOSPC)
			}
			s.awaitEnd(d.processes)
		})
	}
}

func TestExitIsSeenAndPaneDestroyedWhenTheRuntimeDiskIsFull(t *testing.T) {
	if inMountNamespace(t) {
		onEach(t, allBackends, func(s *site) {
			fill, dir := s.smallDisk(), s.TempDir()
			pane := s.open(s.backend(), dir, gated)
			processes := s.hostsOf(must(pane.Info(s.ctx))(s).PID)
			fill()
			s.openGate(dir)
			if exit := must(pane.Wait(s.ctx))(s); exit != 7 {
				s.Errorf("Wait gave %v", exit)
			}
			s.ok(pane.Destroy(s.ctx))
			s.awaitEnd(processes)
		})
	}
}
