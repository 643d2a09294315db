package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/panekit/panekit/screen"
)

func lines(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&text, "line %d.\n", i)
	}
	return text.String()
}

func TestPrintsTheScreenThenPlainOutputUntilThePaneCloses(t *testing.T) {
	s := startServer(t)
	s.show("before\n$ ")
	p := s.tailpane("--tmux-socket", s.socket, "%0")
	p.stdout.await(t, "$")
	must(io.WriteString(s.pane, "\x1b[31m日本\x1b[m\x1b]0;title\a\x1b[2J\x1b(B\u009b\a語\n"))
	p.stdout.await(t, "語\n")
	s.tmux("kill-pane", "-t", "%0")
	p.expectExit(0, "the pane has closed")
	p.expectPrinted("before\n$ 日本語\n", false)
}

func TestLeavesTheServerAsItWas(t *testing.T) {
	s := startServer(t)
	s.show("text")
	state := func() string {
		return s.tmux("list-panes", "-a", "-F", "#{session_id} #{session_attached} #{pane_id} #{pane_width}x#{pane_height}")
	}
	before := state()
	s.tailpane("%0").stopAfter("text")
	eventually(t, before, func() (string, bool) { now := state(); return now, now == before })
}

func TestResumingThroughAKeeperLosesAndRepeatsNothing(t *testing.T) {
	s := startServer(t)
	keeper, path := s.keeper()
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the keeper's socket has mode %v", mode)
	}
	s.show(lines(1, 3))
	first := s.tailpane("--via", path, "%0")
	cursor := first.stopAfter("line 3.\n")
	first.expectPrinted(lines(1, 3), false)

	s.show(lines(4, 5000))
	second := s.tailpane("--via", path, "--cursor", cursor, "%0")
	cursor = second.stopAfter("line 5000.\n")
	second.expectPrinted(lines(4, 5000), false)

	s.show("last\n")
	s.tailpane("--via", path, "--cursor", cursor, "%0").stopAfter("last\n")
	s.tmux("kill-pane", "-t", "%0")
	third := s.tailpane("--via", path, "--cursor", cursor, "%0")
	third.expectExit(0, "the pane has closed")
	third.expectPrinted("last\n", false)

	keeper.stopAfter("")
	if _, err := os.Stat(path); err == nil {
		t.Error("the keeper left its socket behind")
	}
}

func TestACursorThatCannotBeResumedSaysSoAndGivesTheScreen(t *testing.T) {
	s := startServer(t)
	s.show("one\n")
	keeper, path := s.keeper()
	cursor := s.tailpane("--via", path, "%0").stopAfter("one\n")
	keeper.stopAfter("")
	s.show("two\n")
	s.keeper()
	for _, args := range [][]string{
		{"--cursor", cursor, "%0"},
		{"--cursor", "garbled", "%0"},
		{"--via", path, "--cursor", cursor, "%0"},
	} {
		p := s.tailpane(args...)
		p.stopAfter("two\n")
		p.expectPrinted("one\ntwo\n", true)
	}
}

func TestBadInputFailsWithItsCause(t *testing.T) {
	s := startServer(t)
	_, path := s.keeper()
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{nil, 2, "name one pane"},
		{[]string{"--serve", path, "%0"}, 2, "takes no pane"},
		{[]string{"%99"}, 1, "%99"},
		{[]string{"--via", path, "%99"}, 1, "%99"},
		{[]string{"\x1b[2Jname"}, 1, "not a tmux pane id"},
		{[]string{"--serve", path}, 1, "exists"},
		{[]string{"--via", s.dir + "/\x1b[2Jnone", "%0"}, 1, "start one with --serve"},
		{[]string{"--tmux-socket", s.dir + "/none", "%0"}, 1, "%0"},
	} {
		p := s.tailpane(c.args...)
		p.expectExit(c.status, c.message)
		if strings.Contains(p.stderr.text(), "\x1b") {
			t.Errorf("%q printed an escape", c.args)
		}
	}
}

func TestTheScreenEndsWhereOutputGoesOn(t *testing.T) {
	for raw, want := range map[string]string{
		"":              "",
		"a\r\n\r\n":     "a\n\n",
		"日本$ ":          "日本$ ",
		"a\r\n  ":       "a\n  ",
		"0123456789":    "0123456789",
		"abc\r":         "abc\n",
		"a\r\nb\x1b[1H": "a\nb\n",
	} {
		s := must(screen.New(screen.Size{Cols: 10, Rows: 4}, screen.Options{}))
		must(io.WriteString(s, raw))
		if got := upToCursor(s.Snapshot()); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}
