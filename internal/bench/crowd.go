package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/bench/sample"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/screen"
)

// crowd opens panes, each followed by a conversation under Claude Code's rules, and waits until all are in state.
func (r *rig) crowd(b backend.Backend, count int, state screen.State, argv ...string) (panes []backend.Pane) {
	opts := agent.Options{Profile: agent.Claude()}
	for range count {
		pane := r.open(b, argv...)
		r.reaches(r.follow(pane, opts), state)
		panes = append(panes, pane)
	}
	return panes
}

func idlePanes(r *rig) {
	if runtime.GOOS != "linux" {
		return
	}
	const heapTarget, threadTarget, cpuTarget = 1 << 20, 40, 5 * time.Millisecond
	count, polledCount := r.pick(500, 3), r.pick(100, 2)
	window := r.peerWait(6 * time.Second)
	// Each pane has filled its ring.
	argv := sh(`cat "$1"; exec cat`, r.file("output", sample.Lines(sample.PlainLog, 256<<10)+sample.Lines(sample.ColouredLog, 8<<10)+sample.InputBox(readyFooter)))
	var polled []*way
	if r.tmux != "" {
		polled = append(polled, r.polledPanes(polledCount, window, argv))
	}
	r.eachBackend(func(r *rig, name string) {
		b, empty := r.backend(name), liveHeap()
		panes := r.crowd(b, count, screen.Ready, argv...)
		roots := []int{os.Getpid()}
		if name == "tmux" {
			const server = 1 // The launcher comes first.
			roots = append(roots, must(proctree.Ancestors(must(panes[0].Info(r.ctx)).PID))[server])
		}
		r.sleep(window / 2)
		heap := (liveHeap() - empty) / count
		debug.FreeOSMemory()
		ours := cpuShare("panekit", relatives(roots...), func() { r.sleep(window) })
		r.interleave(append(polled, ours)...)
		threads := len(must(os.ReadDir("/proc/self/task")))
		percent := func(w *way) string { return number(100*w.median().Seconds()) + "% of a core" }
		var baseline, lead string
		for _, w := range polled {
			baseline = fmt.Sprintf("%s, %d panes, %s", w.name, polledCount, percent(w))
			lead = number(ours.lead(w)*float64(count)/float64(polledCount)) + "x a pane"
		}
		const target = "0.5%, 1 MiB, 40 threads"
		r.line(fmt.Sprintf("%d idle panes, %s", count, name), fmt.Sprintf("%s, %s a pane, %d threads", percent(ours), inBytes(heap), threads),
			baseline, lead, target, r.verdict(target, ours.median() <= cpuTarget && heap <= heapTarget && threads <= threadTarget))
	})
}

// polledPanes is the peers' way to watch panes: a capture process for each, on a ticker.
func (r *rig) polledPanes(count int, window time.Duration, argv []string) *way {
	s, panes, rules := r.peerServer(argv...), []string{"%0"}, agent.Claude().Rules
	for len(panes) < count {
		panes = append(panes, s.open(argv...))
	}
	for _, pane := range panes {
		s.shows(pane, readyFooter)
		same("the polled state", rules.Classify(screen.FromText(s.capture(pane))).State, screen.Ready)
	}
	server := must(strconv.Atoi(s.call("display-message", "-p", "#{pid}")))
	return cpuShare("500 ms polling", []int{server}, func() {
		for began := time.Now(); time.Since(began) < window/2; {
			r.sleep(r.peerWait(squadPoll) - timed(func() {
				for _, pane := range panes {
					s.capture(pane)
				}
			}))
		}
	})
}

func busyTurns(r *rig) {
	const chatterRate = 10_000 // bytes a second
	count, counter := r.pick(200, 3), regexp.MustCompile(`printed (\d+)`)
	r.eachBackend(func(r *rig, name string) {
		b := r.backend(name)
		panes := r.crowd(b, count, screen.Working, r.actor(), strconv.Itoa(chatterRate))
		printed := func() (total int) {
			for _, pane := range panes {
				total += must(strconv.Atoi(counter.FindStringSubmatch(r.showsThat(pane, counter.MatchString).Text())[1]))
			}
			return total
		}
		reported := r.ourTurns(b, 500, r.scripted(backendtest.ByOSC, 0))
		byScreen := r.ourTurns(b, 100, r.scripted("", 50*time.Millisecond))
		reported.name, byScreen.name = "state reported", "screen alone"
		peers := r.squadTurns(0)
		for _, pane := range panes {
			check(pane.Keys(r.ctx, backend.Enter))
		}
		before := printed()
		took := timed(func() { r.interleave(append(peers, reported, byScreen)...) })
		rate := float64(printed()-before) / float64(count) / took.Seconds()
		for _, w := range []*way{reported, byScreen} {
			r.report(result{
				what: fmt.Sprintf("Turn overhead beside %d panes at %s KB/s, %s, %s", count, number(rate/1000), w.name, name),
				ours: w, figure: w.spread(), baselines: peers,
				target: "p99 150 ms", met: w.percentile(99) < 150*time.Millisecond && rate > 0.95*chatterRate,
			})
		}
	})
}
