package backendtest_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/backend"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

const (
	idleFooter    = "scripted agent · ? for shortcuts"
	workingFooter = "scripted agent · esc to interrupt"
	dialogFooter  = "Enter to confirm · Esc to cancel"
)

// A stage is a scripted agent in a 40x12 pane.
type stage struct {
	*testing.T
	ctx     context.Context
	b       backend.Backend
	dir     string
	env     map[string]string
	journal bt.Journal
	pane    backend.Pane
}

func newStage(t *testing.T, b backend.Backend) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	dir := t.TempDir()
	t.Cleanup(func() { _ = b.Close() })
	env := map[string]string{"PANEKIT_REPORT": filepath.Join(dir, "report.md"), "PANEKIT_REPORT_END": "END"}
	return &stage{T: t, ctx: ctx, b: b, dir: dir, env: env, journal: bt.Journal(filepath.Join(dir, "journal"))}
}

// inBubble runs test in memory, where time is exact.
func inBubble(t *testing.T, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) { test(newStage(t, bt.NewMemory(bt.MemoryOptions{}))) })
}

func inProcess(t *testing.T, test func(*stage)) {
	b, err := subprocess.New(subprocess.Options{Grace: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	test(newStage(t, b))
}

func onBoth(t *testing.T, test func(*stage)) {
	t.Run("memory", func(t *testing.T) { inBubble(t, test) })
	t.Run("subprocess", func(t *testing.T) { inProcess(t, test) })
}

func (s *stage) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) equal(got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("(-want +got):\n%s", diff)
	}
}

func (s *stage) open(agent bt.Agent) {
	s.Helper()
	agent.Journal = s.journal
	var err error
	s.pane, err = s.b.Open(s.ctx, backend.Spec{Name: "agent", Argv: agent.Argv(), Dir: s.dir, Env: s.env, Size: screen.Size{Cols: 40, Rows: 12}})
	s.ok(err)
}

// start opens the agent and waits for its box.
func (s *stage) start(agent bt.Agent) {
	s.Helper()
	s.open(agent)
	s.shows(idleFooter)
}

func (s *stage) until(done func(*screen.Snapshot) bool) *screen.Snapshot {
	s.Helper()
	snap, err := s.pane.Snapshot(s.ctx)
	s.ok(err)
	for !done(snap) {
		next, err := s.pane.Changed(s.ctx, snap.Seq)
		if err != nil {
			s.Fatalf("%v; the screen:\n%s", err, snap.Text())
		}
		snap = next
	}
	return snap
}

func (s *stage) shows(texts ...string) *screen.Snapshot {
	s.Helper()
	return s.until(func(snap *screen.Snapshot) bool {
		for _, text := range texts {
			if !strings.Contains(snap.Text(), text) {
				return false
			}
		}
		return true
	})
}

func (s *stage) press(keys ...backend.Key) {
	s.Helper()
	s.ok(s.pane.Keys(s.ctx, keys...))
}

func (s *stage) send(prompt string) {
	s.Helper()
	s.ok(s.pane.Paste(s.ctx, prompt))
	s.press(backend.Enter)
}

func (s *stage) waitFor(event bt.Event, n int) bt.Entries {
	s.Helper()
	entries, err := s.journal.WaitFor(s.ctx, event, n)
	s.ok(err)
	return entries
}

// logged asserts the texts of an event's entries, once there are that many.
func (s *stage) logged(event bt.Event, want ...string) {
	s.Helper()
	s.equal(s.waitFor(event, len(want)).Texts(event), want)
}

func (s *stage) exits(want backend.Exit) {
	s.Helper()
	got, err := s.pane.Wait(s.ctx)
	s.ok(err)
	s.equal(got, want)
}

func (s *stage) touch(name string) { s.ok(os.WriteFile(filepath.Join(s.dir, name), nil, 0o600)) }

func (s *stage) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.ok(err)
	return string(data)
}
