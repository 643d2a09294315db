package main

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

// BenchmarkPastRuns times whole processes against a state directory that real runs have filled.
func BenchmarkPastRuns(b *testing.B) {
	for _, n := range []int{0, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := newSite(b, b.TempDir(), "subprocess")
			s.fill(b, n)
			b.Run("ls", func(b *testing.B) {
				for b.Loop() {
					if got := strings.Count(s.run(b, "ls"), " sealed "); got != n {
						b.Fatalf("listed %d sealed runs, want %d", got, n)
					}
				}
			})
			b.Run("run", func(b *testing.B) {
				for b.Loop() {
					if got := s.run(b, "run", "--agent", "scripted.toml", "Work", "--", "scripted", "quick"); got != "Report on turn 1.\n" {
						b.Fatalf("the report is %q", got)
					}
				}
			})
		})
	}
}

func (s *site) fill(b *testing.B, n int) {
	memory := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer memory.Close()
	w, err := worker.New(memory, worker.Options{StateDir: s.work + "/.state"})
	must(b, err)
	defer w.Close()
	task := worker.Task{Agent: backendtest.Agent{Tells: backendtest.ByOSC}.Profile(), Dir: s.work, Prompt: "An earlier task"}
	var group errgroup.Group
	group.SetLimit(32)
	for range n {
		group.Go(func() error {
			_, err := w.Run(b.Context(), task)
			return err
		})
	}
	must(b, group.Wait())
}
