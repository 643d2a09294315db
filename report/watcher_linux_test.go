package report_test

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/report"
)

// The limits are lowered in a user namespace of the test's own, so nothing else feels them.
func TestWaitWorksWithNoInotifyToSpare(t *testing.T) {
	const limitVar = "REPORT_TEST_LIMIT"
	if limit := os.Getenv(limitVar); limit != "" {
		if err := os.WriteFile("/proc/sys/user/"+limit, []byte("0"), 0); err != nil {
			t.Skip(err)
		}
		r := newRig(t)
		result := r.waiting()
		time.Sleep(50 * time.Millisecond) // Too short a pause only makes the test easier.
		r.finish("body\n")
		r.wantSealed("body\n", report.ByAgent)(result())
		return
	}
	for _, limit := range []string{"max_inotify_instances", "max_inotify_watches"} {
		cmd := exec.CommandContext(t.Context(), awaittest.Must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), limitVar+"="+limit)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		switch {
		case cmd.Process == nil || bytes.Contains(out, []byte("--- SKIP")):
			t.Skipf("cannot lower the limit in a user namespace: %v %s", err, out)
		case err != nil:
			t.Errorf("%s: %v\n%s", limit, err, out)
		}
	}
}
