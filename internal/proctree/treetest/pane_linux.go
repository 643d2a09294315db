package treetest

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/execspec"
)

// InPane runs start while this process has a pane's limit tag, and returns that pane's
// marker. The test must not be parallel, or others' processes would get the limit tag.
func InPane(t testing.TB, start func()) (marker string) {
	t.Helper()
	marker = execspec.NewMarker()
	t.Setenv(execspec.MarkerVar, marker)
	var old unix.Rlimit
	if err := unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(execspec.LimitTagOf(marker)), Max: unix.RLIM_INFINITY}, &old); err != nil {
		t.Fatalf("the hard limit on file locks must be unlimited: %v", err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &old) }()
	start()
	return marker
}
