package herdr_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
	"github.com/panekit/panekit/screen"
)

// patience bounds a test, with room for a badly loaded machine.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	fakeherdr.Main()
	backendtest.Main()
	ownerMain()
	goleak.VerifyTestMain(m)
}

// A rig is a private herdr, a runtime directory and a backend on them.
type rig struct {
	testing.TB
	*fakeherdr.Herdr
	ctx     context.Context
	b       *herdr.Backend
	dir     string
	runtime string
}

func newRig(t testing.TB, server fakeherdr.Options, opts herdr.Options) *rig {
	r := installRig(t, server, opts)
	r.Start()
	return r
}

// installRig is newRig with no server running.
func installRig(t testing.TB, server fakeherdr.Options, opts herdr.Options) *rig {
	r := &rig{TB: t, dir: t.TempDir(), runtime: t.TempDir()}
	t.Setenv("PANEKIT_RUNTIME_DIR", r.runtime)
	r.Herdr = fakeherdr.Install(t, server)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r.ctx, r.b = ctx, r.backend(opts)
	return r
}

func (r *rig) backend(opts herdr.Options) *herdr.Backend { return newBackend(r, r.Herdr, opts) }

func newBackend(t testing.TB, h *fakeherdr.Herdr, opts herdr.Options) *herdr.Backend {
	t.Helper()
	if opts.Socket == "" {
		opts.Socket = h.Socket
	}
	if opts.Binary == "" {
		opts.Binary = h.Binary
	}
	b, err := herdr.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// must unwraps a call's results: must(f())(r).
func must[T any](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		r.ok(err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func (r *rig) is(what string, err error, targets ...error) {
	r.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			r.Errorf("%s: got error %v, want one matching %q", what, err, target)
		}
	}
}

func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for !done() {
		if r.ctx.Err() != nil {
			r.Fatalf("never saw that %s", what)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// echo is a script that shows each line that it reads.
const echo = `stty -echo; echo ready; while read -r line; do echo "got $line"; done`

func (r *rig) spec(name, script string) backend.Spec {
	return backend.Spec{Name: name, Argv: []string{"/bin/sh", "-c", script}, Dir: r.dir}
}

// open starts a script, and waits until it has printed "ready".
func (r *rig) open(name, script string) backend.Pane {
	r.Helper()
	pane := must(r.b.Open(r.ctx, r.spec(name, script)))(r)
	r.shows(pane, "ready")
	return pane
}

func (r *rig) until(pane backend.Pane, what string, done func(*screen.Snapshot) bool) *screen.Snapshot {
	r.Helper()
	snapshot := must(pane.Snapshot(r.ctx))(r)
	for !done(snapshot) {
		next, err := pane.Changed(r.ctx, snapshot.Seq)
		if err != nil {
			r.Fatalf("waiting for %s: %v; the screen:\n%s", what, err, snapshot.Text())
		}
		snapshot = next
	}
	return snapshot
}

func (r *rig) shows(pane backend.Pane, text string) *screen.Snapshot {
	r.Helper()
	return r.until(pane, text, func(s *screen.Snapshot) bool { return strings.Contains(s.Text(), text) })
}

// echoes proves that input reaches an echo script, and that its screen is followed.
func (r *rig) echoes(pane backend.Pane, word string) {
	r.Helper()
	r.ok(pane.Paste(r.ctx, word))
	r.ok(pane.Keys(r.ctx, backend.Enter))
	r.shows(pane, "got "+word)
}

func (r *rig) lives(pane backend.Pane, want backend.Life) {
	r.Helper()
	if got := pane.Liveness(r.ctx); got.State != want {
		r.Errorf("Liveness = %+v, want %v", got, want)
	}
}

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(data)
}

// leftNothing asserts that the server has no pane and the runtime directory no file.
func (r *rig) leftNothing() {
	r.Helper()
	r.eventually("every workspace has gone", func() bool { return len(r.Workspaces()) == 0 })
	r.ok(filepath.WalkDir(r.runtime, func(path string, _ fs.DirEntry, err error) error {
		if path != r.runtime && path != filepath.Join(r.runtime, "herdr") {
			r.Errorf("%s is left", path)
		}
		return err
	}))
}
