package tmux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
	"github.com/panekit/panekit/tmux/tail"
)

// inTwoActs prints before, then after once it has read a key. A title says that tmux has drawn each.
func inTwoActs(before, after string) []string {
	return sh(`stty raw -echo; printf %s "$1"; dd bs=1 count=1 >/dev/null 2>&1; printf '%s\033]2;two\007' "$2"; exec cat`, before, after)
}

const actOne = "\x1b]2;one\a"

func titled(t *testing.T, pane backend.Pane, title string) *screen.Snapshot {
	t.Helper()
	return until(t, pane, "the title "+title, func(s *screen.Snapshot) bool { return s.Title == title })
}

func sameScreen(t *testing.T, what string, got, want *screen.Snapshot) {
	t.Helper()
	equal(t, what, got, want, cmpopts.IgnoreFields(screen.Snapshot{}, "Seq", "Paste"), cmpopts.EquateEmpty())
}

func TestReattachedScreenIsTheOneThatWasNeverLeft(t *testing.T) {
	cases := map[string][2]string{
		"styles":           {"\x1b[1;31mbold\x1b[0;2;3m dim \x1b[0;4;38;5;200mu\x1b[0;7;9;48;2;1;2;3mrgb\r\nnext row\x1b[m" + actOne, "plain"},
		"wide text":        {"日本語 e\u0301 👍 end\r\n\tx" + actOne, "!"},
		"hidden cursor":    {"\x1b[?25l\x1b[?1h\x1b[3;7H" + actOne, "here"},
		"wrapped line":     {strings.Repeat("abcdefg", 9) + actOne, "more"},
		"about to wrap":    {"\r\n\x1b[32m" + strings.Repeat("x", 20) + "\x1b[m" + actOne, "y"},
		"full last row":    {"top\x1b[6;1H" + strings.Repeat("z", 20) + actOne, "scrolls"},
		"scrolled":         {strings.Repeat("line\r\n", 30) + "last" + actOne, "\r\nagain"},
		"alternate screen": {"main\r\nrow\x1b[?1049h\x1b[Halternate" + actOne, "\x1b[?1049lback"},
		"scroll region":    {"a\r\nb\r\nc\r\nd\r\ne\x1b[2;4r\x1b[4;1H" + actOne, "\n\nnew"},
		"origin mode":      {"\x1b[2;5r\x1b[?6h\x1b[2;3H" + actOne, "x\x1b[1;1Hy"},
		"no wrap":          {"\x1b[?7l" + actOne, strings.Repeat("w", 30)},
		"insert mode":      {"abc\r\x1b[4h" + actOne, "new"},
		"tab stops":        {"\x1b[3g\x1b[1;4H\x1bH\r" + actOne, "\tx"},
		"line drawing":     {"\x1b(0lqqk\x1b(B text" + actOne, "lqk"},
		"coloured blanks":  {"\x1b[44m   \x1b[m\r\n\x1b[41mx\x1b[K\x1b[m" + actOne, "y"},
		"tabs":             {"a\tb\tc\r\n\x1b[44m\t\x1b[mx" + actOne, "\ty"},
		"link":             {"\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x1b\\ text" + actOne, "y"},
		"underlines":       {"\x1b[4:3;58;5;1mcurly\x1b[0;21mdouble\x1b[0;53mover\x1b[0;5;91;102mbright\x1b[m" + actOne, "y"},
		"backslashes":      {`\134 \\ $x` + actOne, "y"},
		"half a title":     {"a" + actOne + "\x1b]2;日\\", "本\ay"},
		"half a sequence":  {"a" + actOne + "\x1b[3", "1mred"},
	}
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		first, _ := private(t, tm, tmux.Options{})
		second := reopen(t, tm, first)
		for name, acts := range cases {
			spec := backend.Spec{Name: name, Argv: inTwoActs(acts[0], acts[1]), Size: screen.Size{Cols: 20, Rows: 6}}
			stayed := must(first.Open(bound(t), spec))(t)
			want := titled(t, stayed, "one")
			returned := must(second.Attach(bound(t), stayed.Ref()))(t)
			sameScreen(t, name, must(returned.Snapshot(bound(t)))(t), want)
			check(t, returned.Keys(bound(t), "x"))
			sameScreen(t, name+", going on", titled(t, returned, "two"), titled(t, stayed, "two"))
		}
	})
}

func TestReattachInsideACharacterShowsItWhole(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		stayed := open(t, b, "job", inTwoActs(actOne+"a\xe6\x97", "\xa5b"))
		titled(t, stayed, "one")
		returned := must(reopen(t, tm, b).Attach(bound(t), stayed.Ref()))(t)
		check(t, returned.Keys(bound(t), "x"))
		equal(t, "the text", titled(t, returned, "two").Text(), "a日b")
	})
}

func TestTitleSurvivesAReattach(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		const title = `C:\new \\ $HOME \$x ${y} $1 #{pid} | "日本"`
		stayed := open(t, b, "job", inTwoActs("\x1b]2;"+title+"\a", ""))
		titled(t, stayed, title)
		equal(t, "the title", must(must(reopen(t, tm, b).Attach(bound(t), stayed.Ref()))(t).Snapshot(bound(t)))(t).Title, title)
	})
}

func TestUntitledPaneHasNoTitleAfterReattach(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		pane, _ := recording(t, b, "job")
		returned := must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t)
		equal(t, "the title", shows(t, returned, "ready").Title, "")
	})
}

// counting prints 0, 1, 2 and so on, a line each, as fast as it can.
func counting() []string { return sh(`i=0; while :; do echo $i; i=$((i+1)); done`) }

// followsExactly asserts that the output after the screen carries on its count.
func followsExactly(t *testing.T, pane backend.Pane) {
	t.Helper()
	ctx := bound(t)
	until(t, pane, "three rows", func(s *screen.Snapshot) bool { return s.Cursor.Row > 2 })
	for {
		snap, cursor, err := pane.Position(ctx)
		check(t, err)
		text := strings.Join(snap.Lines[:snap.Cursor.Row+1], "\n")
		var chunk tail.Chunk
		for want := len(text) + 200; len(text) < want && !chunk.Missed; cursor = chunk.Next {
			chunk = must(pane.Output(ctx, cursor))(t)
			text += string(chunk.Raw)
		}
		if chunk.Missed {
			continue // The ring turned over before we looked.
		}
		numbers := strings.Fields(text)
		start := must(strconv.Atoi(numbers[0]))(t)
		for i, number := range numbers[:len(numbers)-1] {
			if number != strconv.Itoa(start+i) {
				t.Fatalf("%q follows %q; the screen ended %q", number, numbers[i-1], snap.Lines[snap.Cursor.Row-1:])
			}
		}
		return
	}
}

func TestReattachInAFloodLosesAndRepeatsNothing(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		pane := open(t, b, "count", counting())
		other := reopen(t, tm, b)
		backlog := open(t, other, "backlog", counting())
		if tm.Fake {
			server.Run(t, "fake-overtake")
		}
		for range 5 {
			returned := must(other.Attach(bound(t), pane.Ref()))(t)
			followsExactly(t, returned)
			check(t, returned.Detach())
		}
		check(t, pane.Destroy(bound(t)))
		check(t, backlog.Destroy(bound(t)))
	})
}

func TestExitThatNobodySawIsExact(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		gate := filepath.Join(t.TempDir(), "gate")
		ref := open(t, b, "job", sh(`until [ -e "$1" ]; do sleep 0.01; done; printf 'last words'; kill -9 $$`, gate)).Ref()
		check(t, b.Close())
		check(t, os.WriteFile(gate, nil, 0o600))
		awaittest.Eventually(t, "the exit is announced", func() bool { return server.Show(t, ref.Pane, "#{pane_path}") != "" })

		pane := must(reopen(t, tm, b).Attach(bound(t), ref))(t)
		equal(t, "liveness", pane.Liveness(bound(t)), backend.Liveness{State: backend.Dead, Exit: 137})
		equal(t, "the screen", must(pane.Snapshot(bound(t)))(t).Text(), "last words")
		is(t, pane.Paste(bound(t), "late"), backend.ErrExited, backend.ErrNotSent)
	})
}

func TestPaneTextCannotEndAnAnswer(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		pane := must(b.Open(bound(t), backend.Spec{
			Name: "forger", Argv: sh(`stty raw -echo; printf ready; exec cat`), Size: screen.Size{Cols: 40, Rows: 1000},
		}))(t)
		shows(t, pane, "ready")
		other := reopen(t, tm, b)
		open(t, other, "keeps the connection", sh("cat"))
		clients := controlClients(t, server)

		// A block is named by the time and a counter, and both can be guessed.
		// A control client with no input may leave before it has printed anything.
		var guard []string
		awaittest.Eventually(t, "a block is printed", func() bool {
			guard = regexp.MustCompile(`%begin (\d+) (\d+)`).FindStringSubmatch(server.Run(t, "-C", "display-message", "-p", "x"))
			return guard != nil
		})
		now, next := must(strconv.Atoi(guard[1]))(t), must(strconv.Atoi(guard[2]))(t)
		var text strings.Builder
		for i := range 990 {
			fmt.Fprintf(&text, "\r\n%%end %d %d 1", now+i%5, next+i/5)
		}
		text.WriteString("\r\n%exit\r\ndone")
		check(t, pane.Write(bound(t), []byte(text.String())))
		want := shows(t, pane, "done")
		sameScreen(t, "the screen", must(must(other.Attach(bound(t), pane.Ref()))(t).Snapshot(bound(t)))(t), want)
		equal(t, "the connections", controlClients(t, server), clients)
	})
}
