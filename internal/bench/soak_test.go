package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/await/awaittest"
)

// holdings is what this process holds between rounds of the soak.
type holdings struct{ HeapKiB, Goroutines, Descriptors, RuntimeFiles int }

func holdingsNow() (h holdings) {
	runtime.GC()
	runtime.GC() // The first only ages what pools hold.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	h.HeapKiB, h.Goroutines = int(stats.HeapAlloc>>10), runtime.NumGoroutine()
	h.Descriptors = awaittest.Descriptors()
	check(filepath.WalkDir(os.Getenv("PANEKIT_RUNTIME_DIR"), func(string, fs.DirEntry, error) error { h.RuntimeFiles++; return nil }))
	return h
}

// within allows the heap what the runtime keeps of its own, such as threads and dead goroutines.
func (h holdings) within(base holdings) bool {
	const slackKiB = 512
	return h.HeapKiB <= base.HeapKiB+slackKiB && h.Goroutines <= base.Goroutines &&
		h.Descriptors <= base.Descriptors && h.RuntimeFiles <= base.RuntimeFiles
}

// soakRound runs at once a task for each way in which a run can end, and returns how many that is.
func soakRound(r *rig, w *worker.Worker, dir string) int {
	type steps = []backendtest.Step
	ask := &backendtest.Dialog{Question: "Allow this?", Options: []string{"Yes", "No"}}
	nothing := func(*worker.Run, worker.Event) {}
	tasks := []struct {
		agent backendtest.Agent
		at    worker.EventType
		act   func(*worker.Run, worker.Event)
		want  worker.Outcome
	}{
		{backendtest.Agent{Tells: backendtest.ByOSC, Default: steps{{Flood: 300 << 10}, {Report: backendtest.Whole}}}, "", nothing, worker.Sealed},
		{backendtest.Agent{Tells: backendtest.ByHerdr}, "", nothing, worker.Sealed},
		{backendtest.Agent{Default: steps{{Ask: ask}, {Report: backendtest.Whole}}}, worker.EventBlocked,
			func(run *worker.Run, e worker.Event) { check(run.Answer(r.ctx, e.Question.ID, "Yes")) }, worker.Sealed},
		{backendtest.Agent{Turns: []steps{{{Say: "Not yet."}}}}, worker.EventSent,
			func(run *worker.Run, _ worker.Event) { must(run.Send(r.ctx, "Go on")) }, worker.Sealed},
		{backendtest.Agent{Spinner: true, Default: steps{{Work: time.Hour}}}, worker.EventSent,
			func(run *worker.Run, _ worker.Event) { run.Stop() }, worker.Cancelled},
		{backendtest.Agent{Default: steps{{Fail: "overloaded"}}}, "", nothing, worker.AgentFailed},
		{backendtest.Agent{Default: steps{{Work: 50 * time.Millisecond}, {Exit: new(3)}}}, "", nothing, worker.AgentFailed},
	}
	var runs []*worker.Run
	for _, task := range tasks {
		runs = append(runs, must(w.Start(r.ctx, r.task(task.agent, dir))))
	}
	for i, task := range tasks {
		for event := range runs[i].Events(r.ctx) {
			if event.Type == task.at {
				task.act(runs[i], event)
				break
			}
		}
		if res, err := runs[i].Wait(r.ctx); res.Outcome != task.want {
			failf("task %d ended as %s, and not %s: %v\n%s", i, res.Outcome, task.want, err, res.Screen)
		}
	}
	return len(tasks)
}

// The workers, backends and tmux server last throughout, as in a service: a pane
// that stays open keeps the connection, so that what it gathers would show.
func TestStressSoakHoldsNoMoreAtTheEnd(t *testing.T) {
	var length, rest time.Duration
	if os.Getenv("PANEKIT_STRESS") == "1" {
		length, rest = 20*time.Minute, 2*time.Second
	}
	err := (&rig{ctx: t.Context()}).run(func(r *rig) {
		r.setUp()
		var workers []*worker.Worker
		var backends []backend.Backend
		for _, name := range r.backends() {
			b := r.backend(name)
			r.open(b, "cat")
			backends, workers = append(backends, b), append(workers, r.worker(b, r.dir()))
		}
		dir, runs := r.dir(), 0
		round := func() {
			for _, w := range workers {
				runs += soakRound(r, w, dir)
			}
		}
		round()
		round()
		base, began := holdingsNow(), time.Now()
		t.Logf("on %v, after %d runs: %+v", r.backends(), runs, base)
		for part := range time.Duration(4) {
			for round(); time.Since(began) < length*(part+1)/4; round() {
				r.sleep(rest)
			}
			t.Logf("after %v and %d runs: %+v", time.Since(began).Round(time.Second), runs, settled(r, base))
		}
		for _, b := range backends {
			same("the panes left", len(must(b.List(r.ctx))), 1)
		}
		same("the files left in the workspace", len(must(os.ReadDir(dir))), 0)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// settled waits for the last round's goroutines to end.
func settled(r *rig, base holdings) holdings {
	for deadline := time.Now().Add(30 * time.Second); ; r.sleep(50 * time.Millisecond) {
		if now := holdingsNow(); now.within(base) {
			return now
		} else if time.Now().After(deadline) {
			failf("holdings grew from %+v to %+v", base, now)
		}
	}
}
