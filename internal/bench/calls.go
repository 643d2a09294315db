package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/bench/sample"
)

const (
	minimalName = "minimal control client"
	processName = "process per call"
)

// screenReads redraws every row before a changed read. Our read comes once the
// bytes have arrived and before any has been emulated, so it pays for them all.
func screenReads(r *rig) {
	if r.tmux == "" {
		return
	}
	page := sample.Prose(70 * (paneRows - 2))
	argv := sh(`stty -echo; echo ready; while read -r _; do n=$((n+1)); cat "$1"; printf 'page %d.\n' $n; done`, r.file("page", page))
	pane, s := r.open(r.backend("tmux"), argv...), r.peerServer(argv...)
	c := s.minimalClient()
	r.shows(pane, "ready")
	s.shows("%0", "ready")

	// reading makes a way of read, which must find the latest of so many pages.
	reading := func(name string, rounds int, pages *int, turnPage func(), read func() string) *way {
		return &way{name: name, rounds: rounds, do: func(float64) time.Duration {
			if turnPage != nil {
				*pages++
				turnPage()
				r.sleep(time.Millisecond)
			}
			var text string
			took := timed(func() { text = read() })
			if want := fmt.Sprintf("%spage %d.", page, *pages); !strings.HasSuffix(text, want) {
				same("the screen", text, want)
			}
			return took
		}}
	}
	var ourPages, theirPages int
	turnOurs := func() {
		_, cursor, err := pane.Position(r.ctx)
		check(err)
		check(pane.Keys(r.ctx, backend.Enter))
		for seen := ""; !strings.HasSuffix(seen, fmt.Sprintf("page %d.\r\n", ourPages)); {
			chunk := must(pane.Output(r.ctx, cursor))
			seen, cursor = seen+string(chunk.Raw), chunk.Next
		}
	}
	turnTheirs := func() {
		var seen strings.Builder
		c.output = &seen
		for c.call("send-keys -t %0 Enter"); !strings.HasSuffix(seen.String(), fmt.Sprintf("page %d.\r\n", theirPages)); {
			c.next()
		}
	}
	snapshot := func() string { return must(pane.Snapshot(r.ctx)).Text() }
	capture := func() string { return c.call("capture-pane -p -t %0") }
	process := reading(processName, 100, &theirPages, nil, func() string { return s.capture("%0") })
	changed, minimalChanged := reading("panekit", 500, &ourPages, turnOurs, snapshot), reading(minimalName, 500, &theirPages, turnTheirs, capture)
	unchanged, minimal := reading("panekit", 500, &ourPages, nil, snapshot), reading(minimalName, 500, &theirPages, nil, capture)
	changed.do(0)
	minimalChanged.do(0)
	r.interleave(changed, minimalChanged, unchanged, minimal, process)
	r.report(result{
		what: "Screen read on tmux, every row changed", ours: changed, baselines: []*way{minimalChanged, process},
		target: "2x", met: changed.lead(minimalChanged) >= 2,
	})
	r.report(result{
		what: "Screen read on tmux, unchanged", ours: unchanged, baselines: []*way{minimal, process},
		target: "100x", met: unchanged.lead(minimal) >= 100,
	})
}

// recorder returns a program that says "ready" and keeps its input in a file, and a wait for that input.
func (r *rig) recorder() (argv []string, receives func(want string)) {
	path := r.file("input", "")
	return sh(`stty raw -echo; echo ready; exec cat >>"$1"`, path), func(want string) {
		r.until(func() bool { return must(os.Stat(path)).Size() >= int64(len(want)) })
		same("the program's input", string(must(os.ReadFile(path))), want)
		check(os.Truncate(path, 0))
	}
}

func keys(r *rig) {
	if r.tmux == "" {
		return
	}
	ourArgv, oursReceives := r.recorder()
	theirArgv, theirsReceives := r.recorder()
	pane, s := r.open(r.backend("tmux"), ourArgv...), r.peerServer(theirArgv...)
	c := s.minimalClient()
	r.shows(pane, "ready")
	s.shows("%0", "ready")
	pressing := func(name string, rounds int, receives func(string), press func()) *way {
		return &way{name: name, rounds: rounds, do: func(float64) time.Duration {
			defer receives("x")
			return timed(press)
		}}
	}
	ours := pressing("panekit", 1000, oursReceives, func() { check(pane.Keys(r.ctx, "x")) })
	minimal := pressing(minimalName, 1000, theirsReceives, func() { c.call("send-keys -t %0 x") })
	process := pressing(processName, 100, theirsReceives, func() { s.call("send-keys", "-t", "%0", "x") })
	r.interleave(ours, minimal, process)
	r.report(result{what: "Keys on tmux", ours: ours, baselines: []*way{minimal, process}, target: "0.83x", met: ours.lead(minimal) >= 1/1.2})
}
