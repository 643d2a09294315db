// Package tmuxtest gives a test a real or a fake tmux, and servers of its own.
//
//	func TestMain(m *testing.M) { backendtest.Main(); os.Exit(tmuxtest.Run(m)) }
//
//	func TestSomething(t *testing.T) {
//		tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
//			b, err := tmux.New(tmux.Options{Binary: tm.Binary, Owner: tmuxtest.Owner()})
//		})
//	}
//
// The real binaries are those in $PANEKIT_TEST_TMUX, a colon-separated list, or
// else the tmux in PATH. Without one a test skips, or fails if $CI is set.
package tmuxtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/internal/testshim/faketmux"
)

const runtimeVar = "PANEKIT_RUNTIME_DIR"

// A Tmux is one tmux to test with.
type Tmux struct {
	// Binary is an absolute path whose last element is usually "tmux", so its directory can go in PATH.
	Binary string
	// Version is such as "3.3a".
	Version string
	Fake    bool
}

// Run is m.Run in a TestMain. It lets the test binary serve as the fake, hides any
// tmux that the tests run inside, and keeps private servers in a directory of its
// own, where it ends those that are left. If PATH has no tmux, the fake is put there, for examples.
func Run(m *testing.M) int {
	faketmux.Main()
	// A temporary directory of the usual kind can be too long for a socket.
	dir, err := os.MkdirTemp("/tmp", "pk")
	if err != nil {
		fmt.Fprintln(os.Stderr, "tmuxtest:", err)
		return 1
	}
	defer os.RemoveAll(dir)
	_ = os.Setenv(runtimeVar, dir)
	_ = os.Unsetenv("TMUX")
	_ = os.Unsetenv("TMUX_PANE")
	fake, err := faketmux.Install(dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, "tmuxtest:", err)
		return 1
	}
	if _, err := exec.LookPath("tmux"); err != nil {
		_ = os.Setenv("PATH", os.Getenv("PATH")+":"+dir)
	}
	defer func() {
		sockets, _ := filepath.Glob(filepath.Join(dir, "tmux-*.sock"))
		for _, socket := range sockets {
			for _, binary := range append(realBinaries(), fake) {
				_, _ = run(binary, "-N", "-S", socket, "kill-server")
			}
		}
	}()
	return m.Run()
}

// Owner returns an owner's name that no other test has.
func Owner() string { return "test-" + rand.Text() }

// Fake returns the fake. TestMain must call [Run].
func Fake(t testing.TB) Tmux {
	t.Helper()
	binary, err := faketmux.Install(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return Tmux{Binary: binary, Version: faketmux.Version, Fake: true}
}

// Real returns the real binaries, of which there is at least one.
func Real(t testing.TB) []Tmux {
	t.Helper()
	var all []Tmux
	for _, binary := range realBinaries() {
		said, err := run(binary, "-V")
		if err != nil {
			t.Fatalf("%s -V: %v", binary, err)
		}
		all = append(all, Tmux{Binary: binary, Version: strings.TrimPrefix(said, "tmux ")})
	}
	if len(all) == 0 {
		const missing = "no real tmux: install it, or list binaries in PANEKIT_TEST_TMUX"
		if os.Getenv("CI") != "" {
			t.Fatal(missing)
		}
		t.Skip(missing)
	}
	return all
}

func realBinaries() []string {
	if list := os.Getenv("PANEKIT_TEST_TMUX"); list != "" {
		return filepath.SplitList(list)
	}
	if path, err := exec.LookPath("tmux"); err == nil && !faketmux.Is(path) {
		return []string{path}
	}
	return nil
}

// Each runs test in a subtest for the fake, and then as [EachReal] does.
func Each(t *testing.T, test func(*testing.T, Tmux)) {
	t.Helper()
	t.Run("fake", func(t *testing.T) { test(t, Fake(t)) })
	t.Run("real", func(t *testing.T) { EachReal(t, test) })
}

// EachReal runs test in a subtest for each real binary.
func EachReal(t *testing.T, test func(*testing.T, Tmux)) {
	t.Helper()
	for _, tm := range Real(t) {
		t.Run(tm.Version, func(t *testing.T) { test(t, tm) })
	}
}

func run(binary string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
