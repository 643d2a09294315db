package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
				s.measure(b, " sealed ", n, "ls")
			})
			b.Run("run", func(b *testing.B) {
				s.measure(b, "Report on turn 1.", 1, "run", "--agent", "scripted.toml", "Work", "--", "scripted", "quick")
			})
		})
	}
}

// measure times a command that must print want n times. Its CPU time holds up better on a busy machine.
func (s *site) measure(b *testing.B, want string, n int, args ...string) {
	var cpu time.Duration
	for b.Loop() {
		cmd := s.command(args...)
		out, err := cmd.Output()
		if got := strings.Count(string(out), want); err != nil || got != n {
			b.Fatalf("printed %q %d times, want %d: %v", want, got, n, err)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu.Nanoseconds())/float64(b.N), "cpu-ns/op")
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
