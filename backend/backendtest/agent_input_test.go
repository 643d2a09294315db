package backendtest_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func TestQuirksOfTheBox(t *testing.T) {
	for name, c := range map[string]struct {
		agent bt.Agent
		paste string
		// shows is on screen after the paste and one Enter; prompts are taken by a second Enter, a second later.
		shows   string
		prompts []string
	}{
		"Enter is ignored after a collapsed paste": {
			bt.Agent{CollapsePaste: true, EnterDelay: 800 * time.Millisecond}, "a\nb\nc", "❯ [Pasted text #1 +2 lines]\n─", []string{"a\nb\nc"},
		},
		"an early Enter adds a line": {bt.Agent{EnterDelay: time.Millisecond, EarlyEnterAddsLine: true}, "a", "❯ a\n\n─", []string{"a\n"}},
		"early input is dropped":     {bt.Agent{DeafFor: 500 * time.Millisecond}, "a", "─\n❯\n─", nil},
		"a popup takes Enter":        {bt.Agent{Completion: true}, "see @README", "❯ see @README.md\n─", []string{"see @README.md "}},
		"a newline closes the popup": {bt.Agent{Completion: true}, "see /tmp\n", "Done.", []string{"see /tmp\n"}},
		"a backslash adds a line":    {bt.Agent{Shortcuts: true}, `a\`, "❯ a\n\n─", []string{"a\n"}},
		"a bang runs a command":      {bt.Agent{Shortcuts: true}, "!echo $((6*7))", "⎿ 42", nil},
		"a slash is a command":       {bt.Agent{Shortcuts: true, Completion: true}, "/clear", "⎿ (no output)", nil},
		"by default a bang is text":  {bt.Agent{}, `!echo \`, "Done.", []string{`!echo \`}},
		"a person's draft is merged": {bt.Agent{Start: []bt.Step{{Draft: "half "}}}, "ours", "Done.", []string{"half ours"}},
		"bare lines each submit":     {bt.Agent{NoBracketedPaste: true}, "a\nb", "❯ b", []string{"a", "b"}},
		"a dialog follows the paste": {bt.Agent{OnPaste: []bt.Step{{Ask: &bt.Dialog{}}}}, "a", "─\n❯ a\n─", []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(s *stage) {
				s.start(c.agent)
				s.send(c.paste)
				time.Sleep(time.Second)
				s.shows(c.shows)
				s.press(backend.Enter)
				synctest.Wait()
				s.logged(bt.Prompted, c.prompts...)
			})
		})
	}
}

func TestDeathBetweenPasteAndEnter(t *testing.T) {
	onBoth(t, func(s *stage) {
		s.start(bt.Agent{OnPaste: []bt.Step{{Exit: new(3)}}})
		s.ok(s.pane.Write(s.ctx, []byte("\x1b[200~a prompt\x1b[201~\r")))
		s.exits(3)
		s.shows("❯ a prompt", idleFooter)
		s.logged(bt.Prompted)
	})
}

func TestOnlyStyleTellsASuggestionFromADraft(t *testing.T) {
	inBubble(t, func(s *stage) {
		s.start(bt.Agent{Suggestion: "try"})
		s.equal(s.shows("❯ try").Styles[1], []screen.Span{{Start: len("❯ "), End: len("❯ try"), Style: screen.Style{Attrs: screen.Dim}}})
		s.press("x", "C-u", "t", "r", "y", "é", backend.Backspace)
		synctest.Wait()
		s.equal(len(s.shows("❯ try\n").Styles[1]), 0)
	})
}

func TestInputMeansTheSameHoweverItIsCut(t *testing.T) {
	const input = "日\x1b]7501;?\x1b\\\x1b[A\x1b[200~本\r\n🚀\x1b[201~\x1b\rz\r"
	for size := 1; size <= len(input); size++ {
		inBubble(t, func(s *stage) {
			s.start(bt.Agent{})
			for rest := input; rest != ""; rest = rest[min(size, len(rest)):] {
				s.ok(s.pane.Write(s.ctx, []byte(rest[:min(size, len(rest))])))
				synctest.Wait()
			}
			s.logged(bt.Prompted, "日本\r\n🚀\nz")
		})
	}
}

func FuzzAgentSurvivesAnyInputAtAnySize(f *testing.F) {
	f.Add([]byte("\x1b[200~a\n@b\x1b[201~\x7f\xff\r\x1b[B\x1b"), uint8(0), uint8(0))
	f.Add([]byte("日本語 /x\r\r1\r"+strings.Repeat("word ", 99)), uint8(6), uint8(3))
	f.Fuzz(func(t *testing.T, input []byte, cols, rows uint8) {
		inBubble(t, func(s *stage) {
			s.start(bt.Agent{
				Completion: true, CollapsePaste: true, Suggestion: "try",
				Turns: [][]bt.Step{{{Ask: &bt.Dialog{Options: []string{"Yes", "No"}, Numbered: true}}}},
			})
			s.ok(s.pane.Resize(s.ctx, screen.Size{Cols: 1 + int(cols), Rows: 1 + int(rows)}))
			s.ok(s.pane.Write(s.ctx, input))
			time.Sleep(time.Second)
			if life := s.pane.Liveness(s.ctx); life.State != backend.Alive && life.Exit != 130 {
				s.Errorf("the agent is %+v", life)
			}
		})
	})
}
