package backendtest_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func TestZeroAgentAnswersWithAReport(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{})
		s.send("Review 日本語, in words that need more than one row\nand report\n")
		snap, rule := s.shows("● Done.", idleFooter), strings.Repeat("─", 40)
		s.equal(strings.Split(snap.Text(), "\n"), []string{
			"❯ Review 日本語, in words that need more", "  than one row", "  and report", "",
			"● Done.", "", rule, "❯", rule, "  " + idleFooter,
		})
		s.equal(snap.Cursor, screen.Cursor{Col: 2, Row: 7, Visible: true})
		s.equal(s.read("report.md"), "Report on turn 1.\nEND\n")

		s.ok(s.pane.Resize(s.ctx, screen.Size{Cols: 70, Rows: 20}))
		s.shows("need more than one row", strings.Repeat("─", 70))
		s.press("C-c")
		s.exits(130)
	})
}

func TestLongPromptIsOneExactTurn(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{})
		prompt := strings.Repeat("'$(x)'\t日本語\r\n", 1<<20/18) + "the tail"
		s.send(prompt)
		s.shows("the tail", "● Done.")
		if got := s.waitFor(bt.TurnEnded, 1).Texts(bt.Prompted); len(got) != 1 || got[0] != prompt {
			s.Errorf("got %d prompts, want the one that was sent", len(got))
		}
	})
}

func TestBusyAgentQueuesAndEscapeInterrupts(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{Turns: [][]bt.Step{{{Work: time.Hour}, {Report: bt.Whole}}, {{Await: "gate"}, {Say: "second"}}}})
		s.send("one")
		s.send("two")
		s.shows("❯ two\n  ⎿ Queued", workingFooter)
		s.press(backend.Escape)
		s.shows("❯ one\n  ⎿ Interrupted", workingFooter)
		s.touch("gate")
		s.shows("● second", idleFooter)
		s.logged(bt.Prompted, "one", "two")
		s.logged(bt.TurnEnded, "interrupted", "done")
		s.logged(bt.Reported)
	})
}

func TestJournalTimesWorkAndWaking(t *testing.T) {
	inBubble(t, func(s *stage) {
		later := &bt.Wake{After: 30 * time.Second, Steps: []bt.Step{{Report: bt.Whole}}}
		s.start(bt.Agent{Spinner: true, Default: []bt.Step{{Work: 3 * time.Second}, {Wake: later}}})
		began := time.Now()
		s.send("go")
		s.shows("✻ Working… (2.5s)")
		entries := s.waitFor(bt.TurnEnded, 2)
		s.equal(entries.Of(bt.TurnEnded)[0].Worked, 3*time.Second)
		s.equal(entries.Of(bt.Reported)[0].Time.Sub(began), 33*time.Second)
	})
}

func TestReportForms(t *testing.T) {
	for want, forms := range map[string][]bt.ReportForm{
		"abc\nEND\n": {bt.FirstHalf, bt.SecondHalf},
		"ab":         {bt.Whole, bt.FirstHalf},
		"abc\n":      {bt.Symlink, bt.NoEndLine},
		"":           {bt.Empty},
		"link":       {bt.Whole, bt.Symlink},
	} {
		inBubble(t, func(s *stage) {
			var steps []bt.Step
			for _, form := range forms {
				steps = append(steps, bt.Step{Report: form, Body: "a${B}c"})
			}
			s.env["B"] = "b"
			s.start(bt.Agent{Start: steps})
			info, err := os.Lstat(s.env["PANEKIT_REPORT"])
			s.ok(err)
			got := s.read("report.md")
			if info.Mode().Type() == fs.ModeSymlink && got == "abc\nEND\n" {
				got = "link"
			}
			s.equal(got, want)
		})
	}
}

func TestFailedTurnsEndAtTheBox(t *testing.T) {
	for want, step := range map[string]bt.Step{
		"⎿ API Error: 500":                    {Fail: "500"},
		"⎿ Usage limit reached · resets 7pm":  {Limit: "7pm"},
		"⎿ Login expired · Please run /login": {LoggedOut: true},
	} {
		inBubble(t, func(s *stage) {
			s.start(bt.Agent{Default: []bt.Step{step, {Report: bt.Whole}}})
			s.send("go")
			s.shows(want, idleFooter)
			s.logged(bt.TurnEnded, "failed")
			s.logged(bt.Reported)
		})
	}
}

func TestStartUpDialogs(t *testing.T) {
	agent := bt.Agent{Start: []bt.Step{
		{Ask: &bt.Dialog{Question: "Trust this folder?", Options: []string{"No, exit", "Yes"}}},
		{Ask: &bt.Dialog{Question: "Update?", Options: []string{"Now", "Later"}, Numbered: true, Optional: true}},
		{Ask: &bt.Dialog{Question: "A notice"}},
	}}
	onBoth(t, func(s *stage) {
		s.open(agent)
		s.equal(s.shows(dialogFooter).Text(), strings.Repeat("─", 40)+"\n Trust this folder?\n\n ❯ No, exit\n   Yes\n\n "+dialogFooter)
		s.press(backend.Down)
		s.shows("❯ Yes")
		s.press(backend.Enter, "2", backend.Enter)
		s.shows(idleFooter)
		s.logged(bt.Chose, "Yes", "Later", "Enter")
	})
	inBubble(t, func(s *stage) {
		s.open(agent)
		s.press(backend.Enter)
		s.exits(1)
		s.shows("❯ No, exit")
	})
}

func TestDialogsInATurn(t *testing.T) {
	ask := func(d bt.Dialog) []bt.Step {
		d.Question, d.Options = "Proceed?", []string{"Yes", "No"}
		return []bt.Step{{Ask: &d}, {Say: "went on"}}
	}
	for name, c := range map[string]struct {
		script     []bt.Step
		act        func(*stage)
		want, sent string
	}{
		"a paste is dropped and Enter approves": {ask(bt.Dialog{}), func(s *stage) { s.send("hi") }, "● went on", "\x1b[200~hi\x1b[201~\r"},
		"Escape interrupts":                     {ask(bt.Dialog{}), func(s *stage) { s.press(backend.Escape) }, "Interrupted", "\x1b"},
		"Escape passes an optional one":         {ask(bt.Dialog{Optional: true}), func(s *stage) { s.press(backend.Escape) }, "● went on", "\x1b"},
		"No branches": {
			ask(bt.Dialog{Selected: 1, Denied: []bt.Step{{Say: "denied"}}}), func(s *stage) { s.press(backend.Enter) }, "● denied", "\r",
		},
		"it withdraws": {ask(bt.Dialog{Until: "gate"}), func(s *stage) { s.touch("gate") }, "● went on", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(s *stage) {
				s.start(bt.Agent{Default: c.script})
				s.send("go")
				s.shows(dialogFooter)
				c.act(s)
				s.shows(c.want, "─\n❯\n─", idleFooter)
				s.equal(strings.Join(s.waitFor(bt.TurnEnded, 1).Texts(bt.DialogInput), ""), c.sent)
				s.logged(bt.Prompted, "go")
			})
		})
	}
}

func TestOSCTellsEveryChange(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{Tells: bt.ByOSC, Turns: [][]bt.Step{
			{{Ask: &bt.Dialog{Question: "Which?", Kind: "question"}}}, {{Fail: "500"}}, {{Mute: true}, {Say: "unheard"}},
		}})
		in := func(state string) screen.Status {
			return s.until(func(snap *screen.Snapshot) bool { return snap.Status.State == state }).Status
		}
		in("idle")
		s.send("one")
		blocked := in("blocked")
		s.equal([]string{blocked.Kind, blocked.Message}, []string{"question", "Which?"})
		s.press(backend.Enter)
		in("done")
		s.send("two")
		in("error")
		s.send("three")
		s.equal(s.shows("unheard", idleFooter).Status.State, "working")
		s.logged(bt.Told, "idle", "working", "blocked", "working", "done", "working", "error", "working")
	})
}

func TestHerdrReportsOutOfOrderAndAcrossARestart(t *testing.T) {
	onBoth(t, func(s *stage) {
		// As its script is named by the first argument, sh stands in for herdr.
		s.ok(os.WriteFile(filepath.Join(s.dir, "pane"), []byte(`echo "$*" >>calls`), 0o600))
		s.env["HERDR_BIN_PATH"], s.env["HERDR_PANE_ID"], s.env["HERDR_ENV"] = "/bin/sh", "p1", "1"
		s.open(bt.Agent{Tells: bt.ByHerdr, Plain: true, Start: []bt.Step{
			{Tell: &bt.Status{State: "blocked", Seq: 3}}, {Tell: &bt.Status{State: "working", Seq: 2}},
			{Restart: &bt.Agent{Tells: bt.ByHerdr, Plain: true}},
		}})
		s.shows("you:")
		s.send("go")
		entries := s.waitFor(bt.Told, 5)
		s.equal(s.shows("Done.").Text(), "you: go\n\nbot: Done.\n\nyou:")
		s.equal(strings.ReplaceAll(s.read("calls"), "report-agent p1 --source custom:scripted --agent scripted --state ", ""),
			"blocked --seq 3\nworking --seq 2\nidle --seq 1\nworking --seq 2\nidle --seq 3\n")
		if starts := entries.Of(bt.Started); len(starts) != 2 || starts[0].PID != 0 && starts[0].PID == starts[1].PID {
			s.Errorf("the starts are %+v, want two processes", starts)
		}
	})
}

func TestFloodThenRedraw(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.start(bt.Agent{Default: []bt.Step{{Flood: 300_000}, {Say: "after"}}})
		s.send("go")
		s.equal(s.shows("● after", idleFooter).Lines[0], "❯ go")
		chunk, err := s.pane.Output(s.ctx, "")
		s.ok(err)
		s.equal(chunk.Missed, true)
	})
}

func TestStubbornAgentMustBeKilled(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{Start: []bt.Step{{IgnoreSignals: true}}})
		destroyer, err := s.b.Attach(s.ctx, s.pane.Ref())
		s.ok(err)
		s.ok(destroyer.Destroy(s.ctx))
		s.exits(137)
	})
}

func TestSpawnedChildHasItsOwnSession(t *testing.T) {
	inProcess(t, func(s *stage) {
		s.start(bt.Agent{Start: []bt.Step{{Spawn: true}}})
		child := s.waitFor(bt.Spawned, 1).Of(bt.Spawned)[0].PID
		group, err := syscall.Getpgid(child)
		s.ok(err)
		s.equal(group, child)
	})
}

func TestUnplayableScriptEndsTheAgent(t *testing.T) {
	for want, agent := range map[string]bt.Agent{
		"one field":   {Start: []bt.Step{{Say: "a", Work: time.Second}}},
		"no form":     {Start: []bt.Step{{Report: "other"}}},
		"no option 2": {Start: []bt.Step{{Ask: &bt.Dialog{Selected: 2}}}},
		"by \"post\"": {Tells: "post"},
		"in memory":   {Start: []bt.Step{{Spawn: true}}},
	} {
		inBubble(t, func(s *stage) {
			s.open(agent)
			s.exits(70)
			if text := strings.Join(s.shows("backendtest:").Lines, ""); !strings.Contains(unspaced(text), unspaced(want)) {
				s.Errorf("the screen lacks %q: %s", want, text)
			}
		})
	}
}

func unspaced(text string) string { return strings.ReplaceAll(text, " ", "") }

func TestPrintMode(t *testing.T) {
	for _, c := range []struct {
		script []bt.Step
		want   string
		exit   int
	}{
		{nil, "Report on turn 1.\n", 0},
		{[]bt.Step{{Work: time.Millisecond}, {Say: "an answer"}}, "an answer\n", 0},
		{[]bt.Step{{Fail: "401"}}, "API Error: 401\n", 1},
		{[]bt.Step{{Ask: &bt.Dialog{Denied: []bt.Step{{Say: "refused"}}}}}, "refused\n", 0},
	} {
		inProcess(t, func(s *stage) {
			argv := bt.Agent{Journal: s.journal, Default: c.script}.Argv()
			cmd := exec.CommandContext(s.ctx, argv[0], append(argv[1:], "--model", "m", "-p")...)
			cmd.Stdin = strings.NewReader("a\nprompt")
			out, _ := cmd.Output()
			s.equal(string(out), c.want)
			s.equal(cmd.ProcessState.ExitCode(), c.exit)
			s.logged(bt.Prompted, "a\nprompt")
			s.equal(s.waitFor(bt.Started, 1)[0].Args, []string{"--model", "m", "-p"})
		})
	}
}

func TestJournalSkipsALineBeingWrittenAndRefusesAGarbledOne(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.ok(os.WriteFile(string(s.journal), []byte("{\"event\":\"ready\"}\n{\"event\":\"rea"), 0o600))
		entries, err := s.journal.WaitFor(s.ctx, bt.Ready, 2)
		s.equal(len(entries), 1)
		s.equal(errors.Is(err, context.DeadlineExceeded), true)

		s.ok(os.WriteFile(string(s.journal), []byte("garbled\n"), 0o600))
		if _, err := s.journal.Read(); err == nil {
			s.Error("a garbled journal was read")
		}
	})
}
