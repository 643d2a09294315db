// Package treetest grows process trees that are hard to end, for tests.
//
//	garden := treetest.New(t)
//	argv, names := garden.Stubborn()
//	start(argv)
//	processes := garden.Await(names...)
package treetest

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree"
)

// ClearLimitTag is a line of sh after which, on Linux, only the environment holds the marker.
const ClearLimitTag = "ulimit -S -x 9 2>/dev/null || ulimit -S -w 9\n"

// A Garden is a directory in which processes register by name.
type Garden struct {
	t   testing.TB
	Dir string
}

// New returns an empty garden.
func New(t testing.TB) Garden { return Garden{t: t, Dir: t.TempDir()} }

// Script returns an argv that runs script in the garden. There "sh stay NAME"
// registers, and sleeps through HUP and TERM; "sh rest NAME" dies of either.
func (g Garden) Script(script string) []string {
	const rest = `echo $$ >"$1"; exec sleep 300`
	for name, text := range map[string]string{"rest": rest, "stay": "trap '' HUP TERM; " + rest} {
		if err := os.WriteFile(filepath.Join(g.Dir, name), []byte(text), 0o600); err != nil {
			g.t.Fatal(err)
		}
	}
	return []string{"/bin/sh", "-c", "cd \"$0\" || exit\n" + script, g.Dir}
}

// Stubborn returns the argv of a tree in which only the root obeys a signal, and
// each of the others can be found in one way alone. It returns their names too.
func (g Garden) Stubborn() (argv, names []string) {
	script := "sh stay child & (env -i /bin/sh stay grouped &)\n"
	names = []string{"root", "child", "grouped"}
	if runtime.GOOS == "linux" {
		// The daemon comes first, so that a limit tag given late would miss it.
		script = "(setsid env -i /bin/sh stay branded &)\n" + ClearLimitTag +
			script + "setsid env -i /bin/sh stay descendant & (setsid sh stay marked &)\n"
		names = append(names, "descendant", "marked", "branded")
	}
	return g.Script(script + "exec sh rest root"), names
}

// Await returns the processes that register as names. Any that a failed test leaves is killed.
func (g Garden) Await(names ...string) []proctree.Process {
	g.t.Helper()
	var processes []proctree.Process
	for _, name := range names {
		var text []byte
		awaittest.Eventually(g.t, name+" registers", func() bool {
			text, _ = os.ReadFile(filepath.Join(g.Dir, name))
			return strings.HasSuffix(string(text), "\n")
		})
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		p, err := proctree.Identify(pid)
		if err != nil {
			g.t.Fatal(err)
		}
		g.t.Cleanup(func() {
			if len(Running(p)) > 0 {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			}
		})
		processes = append(processes, p)
	}
	return processes
}

// Running returns those of processes that have not exited.
func Running(processes ...proctree.Process) []proctree.Process {
	var running []proctree.Process
	for _, p := range processes {
		if yes, _ := p.Running(); yes {
			running = append(running, p)
		}
	}
	return running
}
