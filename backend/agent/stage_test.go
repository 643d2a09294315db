package agent_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/screen"
)

func TestMain(m *testing.M) {
	bt.Main()
	goleak.VerifyTestMain(m)
}

// A way is how the agent's state is known: "screen", "osc", "bridge" or "hooks". With
// "generic-" before it the profile is the generic one, and with "plain-" the agent has no box either.
type way string

var (
	onScreen = []way{"screen"}
	// inBubble holds the ways whose time is simulated. A bridge's FIFO would stop that clock.
	inBubble = []way{"screen", "osc", "generic-screen", "generic-osc"}
	ruled    = []way{"screen", "osc", "bridge", "hooks"}
	boxed    = append([]way{"generic-screen", "generic-osc"}, ruled...)
	everyWay = append([]way{"plain-screen", "plain-osc", "plain-bridge"}, boxed...)
)

func (w way) is(part string) bool { return strings.Contains(string(w), part) }

// hooksOnly turns the agent's reports into hooks with the holes of real ones: none
// fires for a dialog, an interrupt or a failure.
const hooksOnly = `#!/bin/sh
case $9 in
working) exec "$PANEKIT_STATUS" hook working '{}' ;;
idle) tail -n 1 journal | grep -q '"done"' && exec "$PANEKIT_STATUS" hook idle '{}' ;;
esac
exit 0
`

// A stage is one agent and a conversation with it.
type stage struct {
	testing.TB
	ctx     context.Context
	way     way
	b       backend.Backend
	memory  *bt.Memory
	size    screen.Size
	opts    agent.Options
	journal bt.Journal
	pane    backend.Pane
	conv    *agent.Conversation
}

func newStage(t testing.TB, w way, b backend.Backend, patience time.Duration) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	dir := t.TempDir()
	t.Cleanup(func() { _ = b.Close() })
	s := &stage{TB: t, ctx: ctx, way: w, b: b, size: screen.Size{Cols: 80, Rows: 24}, journal: bt.Journal(filepath.Join(dir, "journal"))}
	s.memory, _ = b.(*bt.Memory)
	s.opts.Launch.Dir = dir
	return s
}

func each(t *testing.T, ways []way, test func(*stage)) {
	t.Parallel()
	for _, w := range ways {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			play(t, w, test)
		})
	}
}

func play(t *testing.T, w way, test func(*stage)) {
	if w.is("bridge") || w.is("hooks") {
		test(newStage(t, w, bt.NewMemory(bt.MemoryOptions{}), realPatience))
	} else {
		synctest.Test(t, func(t *testing.T) { test(newStage(t, w, bt.NewMemory(bt.MemoryOptions{}), time.Hour)) })
	}
}

const realPatience = 2 * time.Minute

// start launches the scripted agent and begins a conversation.
func (s *stage) start(a bt.Agent) {
	s.Helper()
	a.Journal, a.Plain = s.journal, s.way.is("plain")
	env := map[string]string{}
	switch {
	case s.way.is("osc"):
		a.Tells = bt.ByOSC
	case s.way.is("bridge"), s.way.is("hooks"):
		bridge, err := status.Open(filepath.Join(s.opts.Launch.Dir, "bridge"))
		s.ok(err)
		s.Cleanup(func() { _ = bridge.Close() })
		a.Tells, s.opts.Reports, env = bt.ByHerdr, bridge, bridge.Env(false)
	}
	if s.way.is("hooks") {
		env["HERDR_BIN_PATH"] = hooksPath(s)
	}
	s.opts.Profile = a.Profile()
	if s.way.is("generic") {
		s.opts.Profile.Rules = agent.Generic().Rules
	}
	spec, err := s.opts.Profile.Spec(s.opts.Launch)
	s.ok(err)
	maps.Copy(spec.Env, env)
	s.open(spec)
}

// hooksPath writes the script while no process is being started, which could hold it open for writing.
func hooksPath(s *stage) string {
	path := filepath.Join(s.opts.Launch.Dir, "hooks.sh")
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.ok(os.WriteFile(path, []byte(hooksOnly), 0o700))
	return path
}

func (s *stage) open(spec backend.Spec) {
	s.Helper()
	spec.Name, spec.Size, spec.Dir = "agent", s.size, s.opts.Launch.Dir
	var err error
	s.pane, err = s.b.Open(s.ctx, spec)
	s.ok(err)
	s.resume()
}

// resume replaces the conversation with a new one, as a restart of our process does.
func (s *stage) resume() {
	if s.conv != nil {
		s.ok(s.conv.Close())
	}
	conv := agent.New(s.pane, s.opts)
	s.Cleanup(func() { _ = conv.Close() })
	s.conv = conv
}

func (s *stage) screen() string {
	if s.pane != nil {
		if snap, err := s.pane.Snapshot(context.Background()); err == nil {
			return snap.Text()
		}
	}
	return "(none)"
}

func (s *stage) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v; the screen:\n%s", err, s.screen())
	}
}

func (s *stage) equal(got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("(-want +got):\n%s\nthe screen:\n%s", diff, s.screen())
	}
}

func (s *stage) send(text string) *agent.Turn {
	s.Helper()
	turn, err := s.conv.Send(s.ctx, text)
	s.ok(err)
	return turn
}

// fails checks that a send ended in just one of the two failing ways, and matches all of want.
func (s *stage) fails(turn *agent.Turn, err error) func(want ...error) {
	return func(want ...error) {
		s.Helper()
		if turn != nil || errors.Is(err, backend.ErrNotSent) == errors.Is(err, agent.ErrUncertain) {
			s.Fatalf("got turn %v and error %v, want either not sent or uncertain; the screen:\n%s", turn, err, s.screen())
		}
		for _, target := range want {
			s.is(err, target)
		}
	}
}

func (s *stage) is(err, target error) {
	s.Helper()
	if !errors.Is(err, target) {
		s.Errorf("got error %v, want %v", err, target)
	}
}

func (s *stage) ends(turn *agent.Turn, want screen.State) agent.Status {
	s.Helper()
	end, err := turn.Wait(s.ctx)
	s.ok(err)
	if end.State != want {
		s.Fatalf("the turn ended as %+v, want %s; the screen:\n%s", end, want, s.screen())
	}
	return end
}

func (s *stage) becomes(want screen.State) agent.Status {
	s.Helper()
	now := s.conv.Status()
	for now.State != want {
		next, err := s.conv.Changed(s.ctx, now.Seq)
		if err != nil {
			s.Fatalf("%v while %+v, want %s; the screen:\n%s", err, now, want, s.screen())
		}
		now = next
	}
	return now
}

// stays checks that the status does not change for a simulated while.
func (s *stage) stays(d time.Duration) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, d)
	defer cancel()
	was := s.conv.Status()
	if now, err := s.conv.Changed(ctx, was.Seq); err == nil {
		s.Fatalf("%+v became %+v; the screen:\n%s", was, now, s.screen())
	}
}

func (s *stage) entries() bt.Entries {
	s.Helper()
	entries, err := s.journal.Read()
	s.ok(err)
	return entries
}

func (s *stage) logged(event bt.Event, want ...string) {
	s.Helper()
	s.equal(s.entries().Texts(event), want)
}

func (s *stage) waitFor(event bt.Event, n int) {
	s.Helper()
	_, err := s.journal.WaitFor(s.ctx, event, n)
	s.ok(err)
}

func (s *stage) touch(name string) {
	s.Helper()
	path := filepath.Join(s.opts.Launch.Dir, name)
	s.ok(os.MkdirAll(filepath.Dir(path), 0o700))
	s.ok(os.WriteFile(path, nil, 0o600))
}

// took checks simulated time, which no load on the machine can stretch.
func (s *stage) took(since time.Time, least, most time.Duration) {
	s.Helper()
	if d := time.Since(since); d < least || d > most {
		s.Errorf("it took %v, want %v to %v", d, least, most)
	}
}

func turns(scripts ...[]bt.Step) bt.Agent { return bt.Agent{Turns: scripts} }

func steps(all ...bt.Step) []bt.Step { return all }

func approval() bt.Step {
	return bt.Step{Ask: &bt.Dialog{Question: "Allow rm -r build?", Options: []string{"Yes", "Yes, always", "No"}, Numbered: true}}
}
