package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
	"github.com/panekit/panekit/tmux"
)

const (
	module = "github.com/panekit/panekit"
	// paneCols and paneRows are a pane's default size.
	paneCols, paneRows = 120, 40
	// patience ends a measurement that hangs.
	patience = 10 * time.Minute
)

// A rig owns the files, servers and panes of a measurement.
type rig struct {
	ctx   context.Context
	out   io.Writer
	quick bool

	root string
	// tmux and herdr are the programs' paths, or empty.
	tmux, herdr string
	// paneworker and actor build those programs when first called, and return their paths.
	paneworker, actor func() string
	cleanups          []func()
}

func (r *rig) setUp() {
	// A socket's path has to be short, which rules out TMPDIR.
	r.root = must(os.MkdirTemp("/tmp", "bench"))
	r.atEnd(func() { check(os.RemoveAll(r.root)) })
	r.setenv("PANEKIT_RUNTIME_DIR", r.dir())
	r.tmux, _ = exec.LookPath("tmux")
	r.herdr = os.Getenv("PANEKIT_TEST_HERDR")
	r.paneworker, r.actor = r.program("examples/paneworker"), r.program("internal/bench/actor")
}

func (r *rig) program(pkg string) func() string {
	return sync.OnceValue(func() string {
		path := filepath.Join(r.root, filepath.Base(pkg))
		r.command("go", "build", "-buildvcs=false", "-o", path, module+"/"+pkg)
		return path
	})
}

func (r *rig) atEnd(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *rig) closeAtEnd(c io.Closer) { r.atEnd(func() { check(c.Close()) }) }

// run calls f and then every cleanup. A failed cleanup does not hide f's own failure.
func (r *rig) run(f func(*rig)) (err error) {
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups) {
			err = errors.Join(err, attempt(cleanup))
		}
	}()
	return attempt(func() { f(r) })
}

// scope runs f with a rig of its own, and clears away what f started.
func (r *rig) scope(f func(*rig)) {
	inner := *r
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	inner.ctx, inner.cleanups = ctx, []func(){cancel}
	check(inner.run(f))
}

func (r *rig) setenv(name, value string) {
	old, had := os.LookupEnv(name)
	check(os.Setenv(name, value))
	r.atEnd(func() {
		if _ = os.Unsetenv(name); had {
			_ = os.Setenv(name, old)
		}
	})
}

// pick returns full, or in a quick run the other.
func (r *rig) pick(full, quick int) int {
	if r.quick {
		return quick
	}
	return full
}

func (r *rig) line(cells ...string) { fmt.Fprintf(r.out, "| %s |\n", strings.Join(cells, " | ")) }

func (r *rig) dir() string { return must(os.MkdirTemp(r.root, "")) }

func (r *rig) file(name, content string) string {
	path := filepath.Join(r.dir(), name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) sleep(d time.Duration) {
	if !await.Pause(r.ctx, d) {
		check(context.Cause(r.ctx))
	}
}

// until looks again and again for something that is not being timed.
func (r *rig) until(done func() bool) {
	for !done() {
		r.sleep(time.Millisecond)
	}
}

// command returns the standard output of a program that must succeed.
func (r *rig) command(argv ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.ctx, argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		failf("%.200q: %w: %.2000s", argv, err, stderr.String())
	}
	return string(out)
}

// eachBackend runs f in a scope for subprocess, for tmux, and for those of more that are here.
func (r *rig) eachBackend(f func(r *rig, name string), more ...string) {
	for _, name := range r.backends(more...) {
		r.scope(func(r *rig) { f(r, name) })
	}
}

func (r *rig) backends(more ...string) []string {
	return slices.DeleteFunc(append([]string{"subprocess", "tmux"}, more...), func(name string) bool {
		return name == "tmux" && r.tmux == "" || name == "herdr" && r.herdr == ""
	})
}

// startHerdr makes a private server the one that this process and its children find.
func (r *rig) startHerdr() {
	for _, variable := range fakeherdr.Start(asTest{r: r}, fakeherdr.Options{}).Env() {
		name, value, _ := strings.Cut(variable, "=")
		r.setenv(name, value)
	}
}

// backend returns a new backend with its default options.
func (r *rig) backend(name string) (b backend.Backend) {
	switch name {
	case "subprocess":
		b = must(subprocess.New(subprocess.Options{}))
	case "tmux":
		b = must(tmux.New(tmux.Options{Owner: rand.Text()}))
	case "herdr":
		r.startHerdr()
		b = must(herdr.New(herdr.Options{}))
	}
	r.closeAtEnd(b)
	r.atEnd(func() {
		ctx := context.WithoutCancel(r.ctx)
		var all errgroup.Group
		for _, ref := range must(b.List(ctx)) {
			pane, err := b.Attach(ctx, ref)
			all.Go(func() error {
				if err != nil {
					return err
				}
				return pane.Destroy(ctx)
			})
		}
		check(all.Wait())
	})
	return b
}

func (r *rig) open(b backend.Backend, argv ...string) backend.Pane {
	return must(b.Open(r.ctx, backend.Spec{Name: rand.Text(), Argv: argv, Dir: r.root}))
}

// shows returns once text is on the pane's screen.
func (r *rig) shows(pane backend.Pane, text string) {
	r.showsThat(pane, func(shown string) bool { return strings.Contains(shown, text) })
}

func (r *rig) showsThat(pane backend.Pane, right func(text string) bool) *screen.Snapshot {
	snap := must(pane.Snapshot(r.ctx))
	for !right(snap.Text()) {
		snap = must(pane.Changed(r.ctx, snap.Seq))
	}
	return snap
}

func sh(script string, args ...string) []string {
	return append([]string{"/bin/sh", "-c", script, "sh"}, args...)
}
