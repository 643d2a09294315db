package main

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/internal/bench/sample"
)

// pasteScale stops short of what one request to herdr can hold.
func pasteScale(host string) scale {
	if host == "herdr" {
		return byteScale(100, 512<<10)
	}
	return promptScale()
}

// on names the backend of each call.
func on(host string, calls ...string) []string {
	for i := range calls {
		calls[i] += ", " + host
	}
	return calls
}

// telling returns an instant agent that reports its state in the way that host can carry.
func telling(host string) backendtest.Agent {
	if host == "herdr" {
		return backendtest.Agent{Tells: backendtest.ByHerdr}
	}
	return backendtest.Agent{Tells: backendtest.ByOSC}
}

func inputSizes(r *rig) {
	r.eachBackend(func(r *rig, host string) {
		b := r.backend(host)
		argv, receives := r.recorder()
		pane := r.open(b, argv...)
		r.shows(pane, "ready")
		r.growAll(on(host, "`Paste`", "`Write`"), pasteScale(host), func(r *rig, n int) []step {
			text := sample.Prose(n)
			return []step{
				whole(func() { check(pane.Paste(r.ctx, text)); receives(text) }),
				whole(func() { check(pane.Write(r.ctx, []byte(text))); receives(text) }),
			}
		})
		r.grow("`Keys`, "+host, countScale(1, 10_000), func(r *rig, n int) step {
			keys := slices.Repeat([]backend.Key{"x"}, n)
			return whole(func() { check(pane.Keys(r.ctx, keys...)); receives(strings.Repeat("x", n)) })
		})
		r.grow("`Send` and `Wait`, "+host, pasteScale(host), func(r *rig, n int) step {
			_, conv := r.converse(b, telling(host))
			text := sample.Prose(n)
			return whole(func() { r.turn(conv, text) })
		})
	}, "herdr")
}

// paneSizes leaves out herdr, which chooses a pane's size itself.
func paneSizes(r *rig) {
	r.eachBackend(func(r *rig, host string) {
		b := r.backend(host)
		r.growAll(on(host, "`Open` to a full screen", "`Attach` and `Snapshot`", "`Resize`"), screenScale(), func(r *rig, n int) []step {
			size := square(n)
			argv := sh(`cat "$1"; exec cat`, r.file("screen", fullScreen(size)))
			open := func() backend.Pane {
				pane := must(b.Open(r.ctx, backend.Spec{Name: rand.Text(), Argv: argv, Size: size}))
				r.shows(pane, readyFooter)
				return pane
			}
			kept := open()
			check(kept.Detach())
			attach := func() backend.Pane {
				pane := must(b.Attach(r.ctx, kept.Ref()))
				r.shows(pane, readyFooter)
				return pane
			}
			return []step{
				func() time.Duration {
					began, pane := time.Now(), open()
					defer func() { check(pane.Destroy(r.ctx)) }()
					return time.Since(began)
				},
				whole(func() { check(attach().Detach()) }),
				func() time.Duration {
					pane := attach()
					defer func() { check(pane.Detach()) }()
					next := must(pane.Info(r.ctx)).Size
					next.Cols--
					return timed(func() { check(pane.Resize(r.ctx, next)); same("the size", must(pane.Snapshot(r.ctx)).Size, next) })
				},
			}
		})
	})
}

func crowdSizes(r *rig) {
	for _, host := range r.backends("herdr") {
		panes := countScale(1, 200)
		if host == "herdr" {
			panes.large = 40
		}
		// One crowd at a time: ending a pane reads the whole machine's process table.
		r.growApart(on(host, "`List`, by panes", "`Liveness` and `Info`, by panes", "`Open` and `Destroy`, by panes"), panes, func(r *rig, n int) []step {
			b := r.backend(host)
			var pane backend.Pane
			for range n {
				pane = r.open(b, "cat")
			}
			return []step{
				whole(func() { same("the panes", len(must(b.List(r.ctx))), n) }),
				whole(func() { same("the life", pane.Liveness(r.ctx).State, backend.Alive); must(pane.Info(r.ctx)) }),
				whole(func() { check(r.open(b, "cat").Destroy(r.ctx)) }),
			}
		})
	}
}

func (r *rig) worker(b backend.Backend, state string) *worker.Worker {
	w := must(worker.New(b, worker.Options{StateDir: state}))
	r.closeAtEnd(w)
	return w
}

// reporter is an agent whose report is a given file, of a size that no script could hold.
func (r *rig) reporter(body string) []string {
	return sh(`tell() { "$PANEKIT_STATUS" hook "$1" '{}'; }; echo ready; tell idle; read -r _; tell working
		{ cat "$1"; echo "$PANEKIT_REPORT_END"; } >"$PANEKIT_REPORT"; tell idle; exec cat`, r.file("report", body))
}

func workerSizes(r *rig) {
	r.eachBackend(func(r *rig, host string) {
		w := r.worker(r.backend(host), r.dir())
		running := func(t worker.Task, want string) step {
			return whole(func() { same("the report", string(must(w.Run(r.ctx, t)).Report.Body), want) })
		}
		r.grow("`Worker.Run`, by prompt, "+host, pasteScale(host), func(r *rig, n int) step {
			a := telling(host)
			a.Journal = backendtest.Journal(filepath.Join(r.dir(), "journal"))
			task := r.task(a, r.dir())
			task.Prompt = sample.Prose(n)
			run := running(task, firstReport)
			return func() time.Duration {
				took, taken := run(), must(a.Journal.Read()).Texts(backendtest.Prompted)
				same("the prompt arrived", strings.HasPrefix(taken[len(taken)-1], strings.TrimSpace(task.Prompt)), true)
				return took
			}
		})
		r.grow("`Worker.Run`, by report, "+host, reportScale(), func(r *rig, n int) step {
			return running(worker.Task{Command: r.reporter(sample.Prose(n)), Dir: r.dir(), Prompt: "hello"}, sample.Prose(n))
		})
		if host != "herdr" {
			r.grow("`Worker.Run`, by screen, "+host, screenScale(), func(r *rig, n int) step {
				task := r.task(telling(host), r.dir())
				task.Size = square(n)
				return running(task, firstReport)
			})
		}
	}, "herdr")
}
