package backendtest

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

const (
	// patience bounds one check, with room for a badly loaded machine.
	patience = 90 * time.Second
	// moment is how long a call that must block is given to return wrongly.
	moment = 30 * time.Millisecond

	ready = "ready."
)

// A harness is one check's test, backend and scratch directory.
type harness struct {
	*testing.T
	Config
	ctx context.Context
	b   backend.Backend
	dir string
}

func newHarness(t *testing.T, config Config) *harness {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	h := &harness{T: t, Config: config, ctx: ctx}
	h.dir = must(filepath.EvalSymlinks(t.TempDir()))(h)
	h.b = h.own(config.New(t))
	return h
}

// own arranges for b's panes to be destroyed, and b closed, when the check ends.
func (h *harness) own(b backend.Backend) backend.Backend {
	h.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(h.ctx), patience)
		defer cancel()
		refs, _ := b.List(ctx) // The check may have closed b, or killed its server.
		for _, ref := range refs {
			pane, err := b.Attach(ctx, ref)
			if err == nil {
				err = pane.Destroy(ctx)
			}
			if err != nil && !errors.Is(err, backend.ErrGone) && !errors.Is(err, backend.ErrLost) {
				h.Errorf("clearing away the pane %q: %v", ref.Name, err)
			}
		}
		if err := b.Close(); err != nil {
			h.Errorf("closing the backend: %v", err)
		}
	})
	return b
}

// briefly returns a context that ends after a moment.
func (h *harness) briefly() context.Context {
	ctx, cancel := context.WithTimeout(h.ctx, moment)
	h.Cleanup(cancel)
	return ctx
}

func (h *harness) path(name string) string { return filepath.Join(h.dir, name) }

func (h *harness) touch(name string) { h.ok(os.WriteFile(h.path(name), nil, 0o600)) }

// read returns a scratch file's content, which is empty while it does not exist.
func (h *harness) read(name string) string {
	data, err := os.ReadFile(h.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		h.ok(err)
	}
	return string(data)
}

// running says whether the puppet that holds the named file still lives.
func (h *harness) running(name string) bool {
	lock := flock.New(h.path(name))
	defer lock.Close()
	return !must(lock.TryLock())(h)
}

func (h *harness) ended(names ...string) {
	h.Helper()
	for _, name := range names {
		h.eventually(fmt.Sprintf("the process %q has ended", name), func() bool { return !h.running(name) })
	}
}

func (h *harness) spec(name string, moves ...move) backend.Spec {
	return backend.Spec{Name: name, Argv: puppet(moves).argv(), Dir: h.dir}
}

func (h *harness) open(name string, moves ...move) backend.Pane {
	h.Helper()
	return must(h.b.Open(h.ctx, h.spec(name, moves...)))(h)
}

// start opens a pane, and returns once its puppet has made the moves.
func (h *harness) start(name string, moves ...move) backend.Pane {
	h.Helper()
	pane := h.open(name, append(moves, move{Print: ready})...)
	h.shows(pane, ready)
	return pane
}

// launch runs a puppet with spec's settings and extra arguments, and returns what it found.
func (h *harness) launch(spec backend.Spec, args ...string) (backend.Pane, launched) {
	h.Helper()
	dump := h.path(spec.Name + ".dump")
	spec.Argv = append(puppet{{Dump: dump}, {Print: ready}}.argv(), args...)
	pane := must(h.b.Open(h.ctx, spec))(h)
	h.shows(pane, ready)
	f := must(os.Open(dump))(h)
	defer f.Close()
	var found launched
	h.ok(gob.NewDecoder(f).Decode(&found))
	return pane, found
}

// until returns the first screen that satisfies done. Only Changed wakes it.
func (h *harness) until(pane backend.Pane, what string, done func(*screen.Snapshot) bool) *screen.Snapshot {
	h.Helper()
	snap := must(pane.Snapshot(h.ctx))(h)
	for !done(snap) {
		next, err := pane.Changed(h.ctx, snap.Seq)
		if err != nil {
			h.Fatalf("waiting for %s: %v; the title is %q and the screen:\n%s", what, err, snap.Title, snap.Text())
		}
		if next.Seq <= snap.Seq {
			h.Fatalf("Changed(%d) returned a screen with Seq %d", snap.Seq, next.Seq)
		}
		snap = next
	}
	return snap
}

func (h *harness) shows(pane backend.Pane, text string) *screen.Snapshot {
	h.Helper()
	return h.until(pane, fmt.Sprintf("%q", text), func(s *screen.Snapshot) bool { return strings.Contains(s.Text(), text) })
}

// received returns all the input that a puppet has recorded in the named file.
// A last write marks the end, so that "nothing arrived" needs no waiting to prove.
func (h *harness) received(pane backend.Pane, name string) string {
	h.Helper()
	const end = "<end of input>"
	h.ok(pane.Write(h.ctx, []byte(end)))
	h.eventually("the input has arrived", func() bool { return strings.HasSuffix(h.read(name), end) })
	return strings.TrimSuffix(h.read(name), end)
}

// drain reads from cursor to the end of the output, into one chunk.
func (h *harness) drain(pane backend.Pane, cursor tail.Cursor) tail.Chunk {
	h.Helper()
	all := tail.Chunk{Next: cursor}
	for !all.Closed {
		chunk := must(pane.Output(h.ctx, all.Next))(h)
		if len(chunk.Raw) == 0 && !chunk.Missed && !chunk.Closed {
			h.Fatal("Output returned with nothing to say")
		}
		all = tail.Chunk{Raw: append(all.Raw, chunk.Raw...), Next: chunk.Next, Missed: all.Missed || chunk.Missed, Closed: chunk.Closed}
	}
	return all
}

func (h *harness) exits(pane backend.Pane, want backend.Exit) {
	h.Helper()
	h.equal("Wait", must(pane.Wait(h.ctx))(h), want)
	if got := pane.Liveness(h.ctx); got.State != backend.Dead || got.Exit != want {
		h.Errorf("Liveness after Wait = %+v, want dead with %v", got, want)
	}
}

func (h *harness) alive(pane backend.Pane) {
	h.Helper()
	if got := pane.Liveness(h.ctx); got.State != backend.Alive {
		h.Errorf("Liveness of %q = %+v, want alive", pane.Ref().Name, got)
	}
}

func (h *harness) lists(b backend.Backend, panes ...backend.Pane) {
	h.Helper()
	var want []backend.Ref
	for _, pane := range panes {
		want = append(want, pane.Ref())
	}
	h.equal("List", must(b.List(h.ctx))(h), want, cmpopts.SortSlices(func(a, b backend.Ref) bool { return a.Name < b.Name }))
}

// refusesInput asserts that each kind of input fails, unsent, with cause.
func (h *harness) refusesInput(ctx context.Context, pane backend.Pane, text string, cause error) {
	h.Helper()
	h.is("Paste", pane.Paste(ctx, text), cause, backend.ErrNotSent)
	h.is("Write", pane.Write(ctx, []byte(text)), cause, backend.ErrNotSent)
	h.is("Keys", pane.Keys(ctx, backend.Enter), cause, backend.ErrNotSent)
}
