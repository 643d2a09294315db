package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
)

func sized(short, full int) int {
	if os.Getenv("PANEKIT_STRESS") == "1" {
		return full
	}
	return short
}

// checkOnce checks that each of n tasks had one agent and one prompt, and that nothing is left.
func (s *site) checkOnce(t *testing.T, n int) {
	t.Helper()
	journal := s.journal(t)
	prompts := journal.Texts(backendtest.Prompted)
	slices.Sort(prompts)
	if started, total := len(journal.Of(backendtest.Started)), len(prompts); started != n || total != n || len(slices.Compact(prompts)) != n {
		t.Errorf("%d tasks had %d agents and %d prompts", n, started, total)
	}
	awaittest.Eventually(t, "the agents end", func() bool { return alive(journal) == 0 })
	if _, err := os.Stat(filepath.Join(s.work, ".panekit")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the reports' folder is left: %v", err)
	}
	awaittest.Eventually(t, "the private servers and their clients end", func() bool { return len(s.processes(t, "/tmux-")) == 0 })
}

// processes returns the command lines that name a path in the runtime directory which starts so.
func (s *site) processes(t *testing.T, start string) []string {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("no ps")
	}
	must(t, err)
	return slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool { return !strings.Contains(line, s.runtime+start) })
}

func TestStressBatch(t *testing.T) {
	tasks, parallel := sized(8, 200), sized(4, 50)
	for _, host := range []string{"subprocess", "tmux"} {
		t.Run(host, func(t *testing.T) {
			s := newSite(t, t.TempDir(), host)
			var rows strings.Builder
			for i := range tasks {
				fmt.Fprintf(&rows, `{"id": "t%[1]d", "prompt": "Task %[1]d", "env": {"N": "%[1]d"}}`+"\n", i)
			}
			s.write(t, "tasks", rows.String())
			s.write(t, "agent.json", `{"default": [{"await": "gate"}, {"report": "whole", "body": "Report ${N}"}]}`)
			var stdout, stderr strings.Builder
			cmd := s.command("batch", "--backend", s.backend, "--parallel", fmt.Sprint(parallel), "--timeout", "5m",
				"--agent", "scripted.toml", "tasks", "--", "scripted", "agent")
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
			began := time.Now()
			must(t, cmd.Start())
			defer func() { _ = cmd.Process.Kill() }()
			awaittest.Eventually(t, "all the first tasks are at work", func() bool { return len(s.journal(t).Of(backendtest.Prompted)) >= parallel })
			if n := alive(s.journal(t)); n != parallel {
				t.Errorf("%d agents at once, want %d", n, parallel)
			}
			s.write(t, "gate", "")
			if err := cmd.Wait(); err != nil {
				t.Fatalf("%v\n%s\n%s", err, &stdout, &stderr)
			}
			t.Logf("%d tasks, %d at once, in %v", tasks, parallel, time.Since(began))
			lines := slices.Collect(strings.Lines(stdout.String()))
			if len(lines) != tasks {
				t.Fatalf("stdout lacks a line for each task:\n%s", &stdout)
			}
			for i, line := range lines {
				body, err := os.ReadFile(strings.Fields(line)[3])
				if want := fmt.Sprintf("Report %d\n", i); err != nil || string(body) != want {
					t.Errorf("%s: the report is %q, %v; want %q", line, body, err, want)
				}
			}
			s.checkOnce(t, tasks)
		})
	}
}

// A third of the owners are killed at a random moment of their start, and a third while their
// agent works. Each agent then writes more than any pipe to a dead owner would hold.
func TestStressManyOwnersOnTmux(t *testing.T) {
	n := sized(6, 50)
	for _, servers := range []string{"private", "shared"} {
		t.Run(servers, func(t *testing.T) {
			s := newSite(t, t.TempDir(), "tmux")
			s.write(t, "agent.json", `{"default": [{"await": "gate"}, {"flood": 400000}, {"report": "whole", "body": "Report ${N}"}]}`)
			where, shared, pid := "--backend=tmux", tmuxtest.Server{}, 0
			if servers == "shared" {
				shared = s.tmux.Server(t)
				shared.Pane(t, "sleep", "3600")
				where, pid = "--tmux-socket="+shared.Socket, shared.PID(t)
			}
			owners, outs, logs := make([]*exec.Cmd, n), make([]strings.Builder, n), make([]strings.Builder, n)
			start := func(i int) {
				cmd := s.command("run", where, "--id", fmt.Sprint("t", i), "--env", fmt.Sprint("N=", i), "--timeout", "5m",
					"--agent", "scripted.toml", fmt.Sprint("Task ", i), "--", "scripted", "agent")
				cmd.Stdout, cmd.Stderr, owners[i] = &outs[i], &logs[i], cmd
				must(t, cmd.Start())
				t.Cleanup(func() { _ = cmd.Process.Kill() })
			}
			kill := func(i int) {
				must(t, owners[i].Process.Kill())
				_ = owners[i].Wait()
			}
			count := func(event backendtest.Event) func() bool {
				return func() bool { return len(s.journal(t).Of(event)) >= n }
			}

			for i := range n {
				start(i)
			}
			random := rand.New(rand.NewPCG(1, 2))
			for i := 0; i < n; i += 3 {
				time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
				kill(i)
				start(i)
			}
			awaittest.Eventually(t, "every agent has its prompt", count(backendtest.Prompted))
			for i := 1; i < n; i += 3 {
				kill(i)
			}
			s.write(t, "gate", "")
			awaittest.Eventually(t, "every agent writes its report, owner or not", count(backendtest.Reported))
			for i := 1; i < n; i += 3 {
				start(i)
			}
			for i, owner := range owners {
				if err, want := owner.Wait(), fmt.Sprintf("Report %d\n", i); err != nil || outs[i].String() != want {
					t.Errorf("task %d: got %q, %v; want %q\n%s", i, &outs[i], err, want, &logs[i])
				}
			}

			s.checkOnce(t, n)
			if servers == "shared" {
				if now := shared.PID(t); now != pid {
					t.Errorf("the server was %d, and is now %d", pid, now)
				}
				awaittest.Eventually(t, "only the person's pane is left, and no client", func() bool {
					return shared.Run(t, "list-clients") == "" && shared.Run(t, "list-panes", "-a", "-F", "#{pane_id}") == "%0"
				})
			}
		})
	}
}
