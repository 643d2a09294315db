package subprocess_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/subprocess"
)

// statusField returns a number from the text of /proc/PID/status.
func statusField(t testing.TB, status []byte, name string) int {
	t.Helper()
	match := regexp.MustCompile(name + `:\s+(\d+)`).FindSubmatch(status)
	if match == nil {
		t.Fatalf("no %s in\n%s", name, status)
	}
	n, err := strconv.Atoi(string(match[1]))
	ok(t, err)
	return n
}

func threads(t testing.TB) int {
	status, err := os.ReadFile("/proc/self/status")
	ok(t, err)
	return statusField(t, status, "Threads")
}

func TestIdlePanesHoldNoThreads(t *testing.T) {
	const panes = 60
	before := threads(t)
	b := newBackend(t, subprocess.Options{})
	for i := range panes {
		await(t, open(t, b, strconv.Itoa(i), sh("echo ready; exec cat")), "ready")
	}
	if added := threads(t) - before; added > panes/2+runtime.GOMAXPROCS(0) {
		t.Errorf("%d panes added %d threads", panes, added)
	}
}

func TestOnlyTheProgramShowsItsMarker(t *testing.T) {
	const marker = "MarkerOfThisTestAlone"
	pane, err := newBackend(t, subprocess.Options{}).Open(t.Context(), backend.Spec{Name: "job", Argv: sh("echo ready; read _"), Marker: marker})
	ok(t, err)
	await(t, pane, "ready")
	for _, pid := range childPIDs(os.Getpid()) {
		for _, file := range []string{"cmdline", "environ"} {
			text, _ := os.ReadFile("/proc/" + pid + "/" + file)
			if got, want := strings.Contains(string(text), marker), pid == pane.Ref().Pane && file == "environ"; got != want {
				t.Errorf("the marker is in the %s of %s: %v", file, pid, got)
			}
		}
	}
}

func TestStressHeadlessFloodTakesLittleMemory(t *testing.T) {
	size, limitMB := 200_000_000, 50
	if stress() {
		size = 1_000_000_000
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limitMB *= 3 // The race detector shadows all memory.
	}
	out, err := owner(t, "headless", sh(fmt.Sprintf("yes | head -c %d", size))).Output()
	if want := fmt.Sprintln(0, true, size); err != nil || !strings.HasPrefix(string(out), want) {
		t.Fatalf("got %v and\n%s\nwant %s", err, out, want)
	}
	peakMB := statusField(t, out, "VmHWM") * 1024 / 1_000_000
	t.Logf("%d bytes printed, %d MB at most", size, peakMB)
	if peakMB >= limitMB {
		t.Errorf("the owner took %d MB, want under %d", peakMB, limitMB)
	}
}
