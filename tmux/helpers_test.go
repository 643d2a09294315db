package tmux_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
)

// generous bounds every wait, with room for a badly loaded machine.
const generous = 90 * time.Second

func bound(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), generous)
	t.Cleanup(cancel)
	return ctx
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func is(t testing.TB, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got error %v, want one matching %q", err, target)
		}
	}
}

func equal(t testing.TB, what string, got, want any, options ...gocmp.Option) {
	t.Helper()
	if diff := gocmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// newBackend gives an owner of its own, unless opts names one.
func newBackend(t testing.TB, tm tmuxtest.Tmux, opts tmux.Options) *tmux.Backend {
	t.Helper()
	opts.Binary, opts.Owner, opts.Patience = tm.Binary, cmp.Or(opts.Owner, tmuxtest.Owner()), cmp.Or(opts.Patience, generous)
	b := must(tmux.New(opts))(t)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

// reopen is b as a restarted process would make it.
func reopen(t testing.TB, tm tmuxtest.Tmux, b backend.Backend) *tmux.Backend {
	return newBackend(t, tm, tmux.Options{Owner: b.Address().Owner, Socket: b.Address().Socket})
}

// private returns a backend with a private server, which ends with the test.
func private(t testing.TB, tm tmuxtest.Tmux, opts tmux.Options) (*tmux.Backend, tmuxtest.Server) {
	b := newBackend(t, tm, opts)
	server := serverOf(t, tm, b)
	t.Cleanup(func() { _, _ = server.Try("kill-server") })
	return b, server
}

// shared returns a backend on a person's server, which has a pane of theirs.
func shared(t testing.TB, tm tmuxtest.Tmux) (*tmux.Backend, tmuxtest.Server) {
	server := tm.Server(t)
	server.Pane(t, "cat", "-")
	return newBackend(t, tm, tmux.Options{Socket: server.Socket}), server
}

func serverOf(t testing.TB, tm tmuxtest.Tmux, b backend.Backend) tmuxtest.Server {
	return tmuxtest.Server{Tmux: tm, Socket: must(b.(*tmux.Backend).SocketPath())(t)}
}

// inPane returns a backend that believes itself to run in the pane caller.
func inPane(t *testing.T, tm tmuxtest.Tmux, cols, rows int) (b *tmux.Backend, server tmuxtest.Server, caller string) {
	server = tm.Server(t)
	caller = server.Pane(t, "cat", "-")
	server.Run(t, "resize-window", "-t", caller, "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows))
	t.Setenv("TMUX", fmt.Sprintf("%s,%d,0", server.Socket, server.PID(t)))
	t.Setenv("TMUX_PANE", caller)
	b = newBackend(t, tm, tmux.Options{Socket: server.Socket})
	b.PretendDescendantOf(server.PID(t), must(strconv.Atoi(server.Show(t, caller, "#{pane_pid}")))(t))
	return b, server, caller
}

func sh(script string, args ...string) []string {
	return append([]string{"/bin/sh", "-c", script, "sh"}, args...)
}

func open(t testing.TB, b backend.Backend, name string, argv []string) backend.Pane {
	t.Helper()
	return must(b.Open(bound(t), backend.Spec{Name: name, Argv: argv}))(t)
}

func until(t testing.TB, pane backend.Pane, what string, done func(*screen.Snapshot) bool) *screen.Snapshot {
	t.Helper()
	ctx := bound(t)
	snap := must(pane.Snapshot(ctx))(t)
	for !done(snap) {
		next, err := pane.Changed(ctx, snap.Seq)
		if err != nil {
			t.Fatalf("waiting for %s: %v; the screen:\n%s", what, err, snap.Text())
		}
		snap = next
	}
	return snap
}

func shows(t testing.TB, pane backend.Pane, text string) *screen.Snapshot {
	t.Helper()
	return until(t, pane, strconv.Quote(text), func(s *screen.Snapshot) bool { return strings.Contains(s.Text(), text) })
}

// A recorder is a file that a program fills with its input.
type recorder string

func newRecorder(t testing.TB) recorder { return recorder(filepath.Join(t.TempDir(), "input")) }

// argv asks for bracketed paste, and prints "ready" once it is recording.
func (r recorder) argv() []string {
	return sh(`stty raw -echo; exec >"$1"; printf '\033[?2004hready' >&2; exec cat`, string(r))
}

func (r recorder) text() string {
	data, _ := os.ReadFile(string(r))
	return string(data)
}

// received marks the end of the input, so that "nothing arrived" needs no waiting to prove.
func (r recorder) received(t testing.TB, pane backend.Pane) string {
	t.Helper()
	const end = "<end>"
	check(t, pane.Write(bound(t), []byte(end)))
	awaittest.Eventually(t, "the input has arrived", func() bool { return strings.HasSuffix(r.text(), end) })
	return strings.TrimSuffix(r.text(), end)
}

// recording opens a pane that records its input.
func recording(t testing.TB, b backend.Backend, name string) (backend.Pane, recorder) {
	t.Helper()
	r := newRecorder(t)
	pane := open(t, b, name, r.argv())
	shows(t, pane, "ready")
	return pane, r
}

// parallel runs test for every binary at once with other tests.
func parallel(t *testing.T, each func(*testing.T, func(*testing.T, tmuxtest.Tmux)), test func(*testing.T, tmuxtest.Tmux)) {
	t.Parallel()
	each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		t.Parallel()
		test(t, tm)
	})
}

func onAll(t *testing.T, test func(*testing.T, tmuxtest.Tmux)) { parallel(t, tmuxtest.Each, test) }

func onReal(t *testing.T, test func(*testing.T, tmuxtest.Tmux)) { parallel(t, tmuxtest.EachReal, test) }

// briefly bounds a call that cannot finish.
func briefly(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func process(t testing.TB, pid int) proctree.Process { return must(proctree.Identify(pid))(t) }

func program(t testing.TB, pane backend.Pane) proctree.Process {
	return process(t, must(pane.Info(bound(t)))(t).PID)
}

// leftovers returns what b has in the runtime directory.
func leftovers(t testing.TB, b *tmux.Backend) []string {
	files := must(filepath.Glob(must(b.FilesPath())(t) + "*"))(t)
	if b.Address().Socket == "" {
		files = append(files, must(filepath.Glob(must(b.SocketPath())(t)))(t)...)
	}
	return files
}

// controlClients returns the ids of the processes that are attached in control mode.
func controlClients(t testing.TB, server tmuxtest.Server) []string {
	return strings.Fields(server.Run(t, "list-clients", "-F", "#{?client_control_mode,#{client_pid},}"))
}
