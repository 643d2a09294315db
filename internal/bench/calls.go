package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/panekit/panekit/internal/bench/sample"
)

const (
	minimalName = "minimal control client"
	processName = "process per call"
)

// A pager is a pane that prints so many more lines of a text when it is told to.
type pager struct {
	lines []string
	// printed counts the lines so far.
	printed int
	// tell types text, and returns once the bytes that have come back end with last.
	tell func(text, last string)
}

func (p *pager) print(count int) {
	p.printed += count
	p.tell(fmt.Sprintf("%d,%dp\n", p.printed-count+1, p.printed), sample.AsPrinted(p.lines[p.printed-1]+"\n"))
}

// reading is a way that has count lines printed, and then times read. With none
// it times a few reads back to back, as one of ours is too short for the clock.
func (r *rig) reading(name string, rounds int, p *pager, count int, read func() (rows []string)) *way {
	return &way{name: name, rounds: rounds, do: func(float64) time.Duration {
		reads, rows := 1, read()
		if count > 0 {
			p.print(count)
			r.sleep(time.Millisecond)
		} else {
			reads = 5
		}
		took := timed(func() {
			for range reads {
				rows = read()
			}
		})
		same("the screen", strings.TrimSpace(strings.Join(rows, "\n")), strings.Join(p.lines[p.printed-paneRows+1:p.printed], "\n"))
		return took / time.Duration(reads)
	}}
}

// screenReads times our read once the new bytes have arrived and before any has
// been emulated, so that it pays for them all.
func screenReads(r *rig) {
	if r.tmux == "" {
		return
	}
	const rounds = 300
	text := sample.Prose(100 * (rounds + 1) * (paneRows + 1))
	argv := sh(`stty -echo; echo ready; while read -r range; do sed -n "$range" "$1"; done`, r.file("text", text))
	pane, s := r.open(r.backend("tmux"), argv...), r.peerServer(argv...)
	c := s.minimalClient()
	r.shows(pane, "ready")
	s.shows("%0", "ready")
	ours := &pager{lines: strings.Split(text, "\n"), tell: func(text, last string) {
		_, cursor, err := pane.Position(r.ctx)
		check(err)
		check(pane.Write(r.ctx, []byte(text)))
		for seen := ""; !strings.HasSuffix(seen, last); {
			chunk := must(pane.Output(r.ctx, cursor))
			seen, cursor = seen+string(chunk.Raw), chunk.Next
		}
	}}
	theirs := &pager{lines: ours.lines, tell: func(text, last string) {
		var seen strings.Builder
		c.output = &seen
		for c.call("send-keys -t %0 -l " + strconv.Quote(text)); !strings.HasSuffix(seen.String(), last); {
			c.next()
		}
	}}
	ours.print(paneRows)
	theirs.print(paneRows)
	snapshot := func() []string { return must(pane.Snapshot(r.ctx)).Lines }
	capture := func() []string { return []string{c.call("capture-pane -p -t %0")} }
	process := r.reading(processName, 20, theirs, 0, func() []string { return []string{s.capture("%0")} })
	cases := []struct {
		what  string
		lines int
		lead  float64
	}{{"unchanged", 0, 100}, {"one new line", 1, 2}, {"every row new", paneRows, 2}}
	var ways []*way
	for _, each := range cases {
		ways = append(ways, r.reading("panekit", rounds, ours, each.lines, snapshot), r.reading(minimalName, rounds, theirs, each.lines, capture))
	}
	r.interleave(append(ways, process)...)
	for i, each := range cases {
		w, minimal := ways[2*i], ways[2*i+1]
		r.report(result{
			what: "Screen read on tmux, " + each.what, ours: w, baselines: []*way{minimal, process},
			target: fmt.Sprint(each.lead, "x"), met: w.lead(minimal) >= each.lead,
		})
	}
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
