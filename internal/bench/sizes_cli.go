package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/bench/sample"
)

// printing makes a step of a command whose output must hold want.
func (c cli) printing(want string, args ...string) step {
	return whole(func() {
		if out := c.call(args...); !strings.Contains(out, want) {
			failf("%.200q printed %.2000q, and not %.200q", args, out, want)
		}
	})
}

func runSizes(r *rig) {
	r.eachBackend(func(r *rig, host string) {
		if host == "herdr" {
			r.startHerdr()
		}
		r.grow("`run --prompt-file`, "+host, pasteScale(host), func(r *rig, n int) step {
			c := r.cli()
			return c.printing(firstReport, c.taskArgs("run", host, telling(host), "--prompt-file", r.file("prompt", sample.Prose(n)))...)
		})
	}, "herdr")
	const host = "subprocess"
	r.grow("`run --headless`, by prompt", promptScale(), func(r *rig, n int) step {
		c := r.cli()
		return c.printing(firstReport, c.taskArgs("run", host, backendtest.Agent{}, "--headless", "--prompt-file", r.file("prompt", sample.Prose(n)))...)
	})
	r.grow("`run --size`", screenScale(), func(r *rig, n int) step {
		c := r.cli()
		return c.printing(firstReport, c.taskArgs("run", host, telling(host), "--size", square(n).String(), "hello")...)
	})
	r.grow("`run --agent FILE`", profileScale(), func(r *rig, n int) step {
		c := r.cli()
		c.profile = r.file("large.toml", largeProfile(n))
		return c.printing(firstReport, c.taskArgs("run", host, telling(host), "hello")...)
	})
	r.growAll([]string{"`run`, by report", "`run --json`, by report", "`wait`, by report", "`verify`, by report"}, reportScale(), func(r *rig, n int) []step {
		c, body := r.cli(), sample.Prose(n)
		run := func(flag string) []string {
			return append([]string{"run", flag, "--backend", host, "--dir", c.dir, "hello", "--"}, r.reporter(body)...)
		}
		c.call(run("--id=kept")...)
		return []step{
			c.printing(body, run("--json=false")...),
			c.printing(string(must(json.Marshal(body))), run("--json")...),
			c.printing(body, "wait", "kept"),
			c.printing("sha256:", "verify", "kept"),
		}
	})
}

// hold starts a run in this process, and returns it at its first event of a type.
func (c cli) hold(w *worker.Worker, t worker.Task, until worker.EventType) (*worker.Run, worker.Event) {
	run := must(w.Start(c.r.ctx, t))
	for event := range run.Events(c.r.ctx) {
		if event.Type == until {
			return run, event
		}
	}
	panic(failure{fmt.Errorf("the run ended with no %s event: %w", until, run.Stop().Error)})
}

// liveSizes times the commands that reach a run which another process holds.
func liveSizes(r *rig) {
	c := r.cli()
	w := r.worker(r.backend("subprocess"), c.state)
	talkative := backendtest.Agent{Tells: backendtest.ByOSC, Default: []backendtest.Step{{Say: "Done."}}}
	r.grow("`send`", promptScale(), func(r *rig, n int) step {
		path := r.file("message", sample.Prose(n))
		return func() time.Duration {
			run, _ := c.hold(w, r.task(talkative, c.dir), worker.EventSent)
			defer run.Stop()
			return c.printing("", "send", run.ID(), "--prompt-file", path)()
		}
	})
	r.growAll([]string{"`peek`", "`tail --once`", "`answer`", "`stop`"}, screenScale(), func(_ *rig, n int) []step {
		const question = "Allow this?"
		size := square(n)
		asking := backendtest.Agent{Default: []backendtest.Step{{Ask: &backendtest.Dialog{Question: question, Options: []string{"Yes", "No"}}}}}
		// An argument cannot hold a screenful, but the agent expands this one to it.
		asking.Start = []backendtest.Step{{Say: strings.Repeat("${ROWS}", size.Rows/10)}}
		task := r.task(asking, c.dir)
		task.Size, task.Env = size, map[string]string{"ROWS": strings.Repeat(sample.Words(size.Cols-3)+"\n", 10)}
		blocked := func(command func(id, question string) step) step {
			return func() time.Duration {
				run, event := c.hold(w, task, worker.EventBlocked)
				defer run.Stop()
				return command(run.ID(), event.Question.ID)()
			}
		}
		return []step{
			blocked(func(id, _ string) step { return c.printing(question, "peek", id) }),
			blocked(func(id, _ string) step { return c.printing(question, "tail", "--once", id) }),
			blocked(func(id, asked string) step { return c.printing("", "answer", id, asked, "Yes") }),
			blocked(func(id, _ string) step { return c.printing("cancelled", "stop", "--json", id) }),
		}
	})
}

func batchFile(tasks int) string {
	var rows strings.Builder
	for i := range tasks {
		fmt.Fprintf(&rows, "{\"id\": \"task-%05d\", \"prompt\": \"Review file %d\"}\n", i, i)
	}
	return rows.String()
}

func batchSizes(r *rig) {
	const host = "subprocess"
	batch := func(c cli, n int) step {
		args := c.taskArgs("batch", host, telling(host), r.file("tasks.jsonl", batchFile(n)))
		return whole(func() { same("the tasks sealed", strings.Count(c.call(args...), "sealed"), n) })
	}
	calls := []string{"`batch`", "`batch`, all done already", "`ls`, by runs", "`verify`, by runs", "`gc`, by runs", "`doctor`, by runs"}
	r.growAll(calls, countScale(2, 200), func(r *rig, n int) []step {
		c := r.cli()
		again := batch(c, n)
		again()
		return []step{
			func() time.Duration { return batch(r.cli(), n)() },
			again,
			c.printing(fmt.Sprintf("task-%05d", n-1), "ls"),
			c.printing("sha256:", "verify", "task-00001"),
			c.printing("", "gc"),
			c.ending("state", "doctor"),
		}
	})
	r.grow("`batch`, refusing its last line", countScale(10, 100_000), func(r *rig, n int) step {
		c := r.cli()
		return c.ending(fmt.Sprint("line ", n), c.taskArgs("batch", host, telling(host), r.file("tasks.jsonl", batchFile(n-1)+"{}\n"))...)
	})
}

// ending is printing for a command that may fail, and print to either stream.
func (c cli) ending(want string, args ...string) step {
	argv := c.argv(args...)
	return whole(func() {
		if out, err := exec.CommandContext(c.r.ctx, argv[0], argv[1:]...).CombinedOutput(); !strings.Contains(string(out), want) {
			failf("%.200q ended with %v and %.2000q, and not %q", args, err, out, want)
		}
	})
}

func explainSizes(r *rig) {
	c := r.cli()
	r.growAll([]string{"`screen`", "`explain`"}, screenScale(), func(r *rig, n int) []step {
		size := square(n)
		output := sample.AsPrinted(fullScreen(size))
		text := fullText(size)
		return []step{
			c.printing(text, "screen", "--size", size.String(), r.file("raw", output)),
			c.printing("ready", "explain", "--agent", "claude", r.file("text", text)),
		}
	})
}
