package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

func TestTheTableShowsWhatNeedsAnEyeFirst(t *testing.T) {
	now := time.Now()
	rows := []row{
		{id: "done", state: "sealed", began: now.Add(-time.Hour), ended: now},
		{id: "later", state: "queued"},
		{id: "broken", state: "agent-failed", detail: "the turn failed: overloaded", began: now.Add(-time.Second), ended: now},
		{id: "日本語のとても長い名前", state: "working", began: now.Add(-90 * time.Second)},
		{id: "asks", state: "blocked", began: now.Add(-2 * time.Hour), question: &agent.Question{ID: "q1", Text: "Allow\n\x1bthis?"}},
	}
	want := []string{
		"ID                  STATE           TIME",
		"asks                blocked         2h0m  q1: Allow \ufffdth…",
		"日本語のとても長…   working        1m30s",
		"broken              agent-failed      1s  the turn fail…",
		"1 of 5 sealed, 1 blocked, 1 running, 1 failed, 1 not st…",
	}
	if diff := cmp.Diff(want, tabulate(rows, true, 56, 5, now)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// onTerminal runs a shell line in a pane, and returns the pane and a wait for its screen to match.
func (s *site) onTerminal(t *testing.T, size screen.Size, line string) (backend.Pane, func(pattern string) string) {
	t.Helper()
	b, err := subprocess.New(subprocess.Options{})
	must(t, err)
	t.Cleanup(func() { _ = b.Close() })
	argv := append(append([]string{"env", "-i", "TERM=xterm"}, s.env...), "sh", "-c", "trap : INT; "+line+`; echo "exit $?"; read _`)
	pane, err := b.Open(t.Context(), backend.Spec{Name: "terminal", Argv: argv, Dir: s.work, Size: size})
	must(t, err)
	return pane, func(pattern string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for re, text := regexp.MustCompile(pattern), ""; ; time.Sleep(10 * time.Millisecond) {
			snap, err := pane.Snapshot(ctx)
			if err != nil || ctx.Err() != nil {
				t.Fatalf("no match for %#q (%v) in:\n%s", pattern, err, text)
			}
			if text = snap.Text(); re.MatchString(text) {
				return text
			}
		}
	}
}

func TestTheLiveTableLeavesAQuestionInSight(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	rows := `{"id": "asks", "prompt": "x", "command": ["scripted", "asks"]}` + "\n"
	for i := range 40 {
		rows += fmt.Sprintf(`{"id": "task-%d", "prompt": "x"}`+"\n", i)
	}
	s.write(t, "tasks", rows)
	pane, shows := s.onTerminal(t, screen.Size{Cols: 80, Rows: 24}, "paneworker batch --parallel 2 --agent scripted.toml tasks -- scripted gated >/dev/null")
	const table = `ID +STATE +TIME\nasks +blocked .*Allow the command.*\ntask-0 +working.*\n(task-\d+ +queued\n)+0 of 41 sealed, 1 blocked, 1 running, 39 not started\s*$`
	shows(`^\[asks\] blocked on question(?s:.*)paneworker answer(?s:.*)` + table)

	must(t, pane.Resize(t.Context(), screen.Size{Cols: 200, Rows: 50}))
	if text := shows(`task-30 +queued(?s:.*)not started`); strings.Count(text, "STATE") != 1 {
		t.Errorf("a resize left two tables:\n%s", text)
	}

	must(t, pane.Keys(t.Context(), "C-c"))
	if text := shows(`0 of 41 sealed, 2 cancelled, 39 not started(?s:.*)exit 130`); strings.Contains(text, "queued") {
		t.Errorf("the table was left on screen:\n%s", text)
	}
}

func TestTheStatusLineGivesWayToAnInertReport(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	s.write(t, "hostile.json", `{"default": [{"await": "gate"}, {"report": "whole", "body": "kept\u001b[2J\u001b]0;title\u0007"}]}`)
	_, shows := s.onTerminal(t, screen.Size{Cols: 80, Rows: 24}, "paneworker run --id one --agent scripted.toml x -- scripted hostile")
	shows(`^one +working +\d+s\s*$`)
	s.write(t, "gate", "")
	shows("^kept\ufffd\\[2J\ufffd]0;title\ufffd\nexit 0\\s*$")
}
