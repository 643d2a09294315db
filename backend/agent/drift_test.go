package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

func TestRulesHoldOnScreensThatHaveDrifted(t *testing.T) {
	const (
		rule = "────────────────────────────────────────\n"
		box  = "\n\n" + rule + "❯ \n" + rule + "  ? for shortcuts"
		menu = "\n\n ❯ 1. No, exit\n   2. Yes, proceed\n\n Enter to confirm · Esc to exit"
	)
	for name, c := range map[string]struct{ agent, text, want string }{
		"a hint that wraps": {"codex", "  Would you like to run the following\n  command?\n\n› 1. Yes, proceed (y)\n  2. No (esc)\n\n" +
			"  Press enter to confirm or esc to\n  cancel", "dialog permission Enter"},
		"an option that wraps to the margin": {"codex", "Warning: odd\n\n  Update available · 1 → 2\n\n› 1. Update now (runs `npm install -g\n" +
			"@openai/codex`)\n  2. Skip\n\n  enter continue · esc skip", "dialog update Down Enter"},
		"a menu that no rule knows": {"opencode", " Go on?\n ❯ 1. Yes\n   2. No\n\n esc to cancel", "dialog menu -"},
		"trust in other words":      {"claude", rule + " Do you trust the files in this folder?\n\n /a/b" + menu, "dialog trust Down Enter /a/b"},
		"trust under a quoted one": {"claude", " Trust this folder?\n\n /a/b\n\n" + rule + " Trust this folder?\n\n /c" + menu,
			"dialog trust Down Enter /c"},
		"a quoted heading over another menu": {"claude", "● See:\n Trust this folder?\n\n /a/b\n\n" + rule + " Erase it all?" + menu, "dialog menu -"},
		"an update":                          {"claude", "Update available\n\n❯ 1. Update now\n  2. Skip", "dialog update Down Enter"},
		"a rounded box":                      {"claude", "╭────────────╮\n│ >          │\n╰────────────╯\n  ? for shortcuts", "ready - -"},
		"a limit in the first column":        {"claude", "❯ go\n\nYou've hit your limit · resets 7:30pm" + box, "error limited - 7:30pm"},
		"a limit in an answer":               {"claude", "● It says:\n\n  You've hit your limit · resets 7:30pm" + box, "ready - -"},
		"a limit in other words":             {"claude", "❯ go\n  ⎿  Usage limit reached. Your limit will reset at 7pm" + box, "error limited - 7pm"},
		"a limit that the terminal wraps":    {"claude", "❯ go\n  ⎿  You've hit your limit · resets 7pm \n(UTC)" + box, "error limited - 7pm"},
		"a quota error with no note":         {"gemini", "✕ [API Error: Quota exceeded]\n\n" + rule + "\n >\n\n workspace", "error limited -"},
	} {
		profile, err := agent.Builtin(c.agent)
		if err != nil {
			t.Fatal(err)
		}
		v := profile.Rules.Classify(screen.FromText(c.text))
		words := summary(v)
		got := strings.Join(words[:], " ") + " " + v.Reset
		if v.Dialog != nil {
			got += v.Dialog.Path
		}
		if got = strings.TrimSpace(got); got != c.want {
			t.Errorf("%s: rule %q gives %q, want %q", name, v.Rule, got, c.want)
		}
	}
}

// withBarePrompt talks to a program that shows "> " and no box, says idle just before its first frame, and starts with typed in its line.
func withBarePrompt(t *testing.T, profile *agent.Profile, typed string, test func(s *stage, received *string)) {
	synctest.Test(t, func(t *testing.T) {
		var received string
		program := func(_ context.Context, p *bt.Process) backend.Exit {
			const idle, working = "\x1b]7501;state=idle\x1b\\", "\x1b]7501;state=working\x1b\\"
			fmt.Fprint(p, idle)
			time.Sleep(20 * time.Millisecond)
			fmt.Fprint(p, "> "+typed)
			for keys := make([]byte, 256); ; {
				n, err := p.Read(keys)
				if err != nil {
					return 0
				}
				received += string(keys[:n])
				fmt.Fprint(p, strings.ReplaceAll(string(keys[:n]), "\r", working+"\r\nok\r\n> "+idle))
			}
		}
		s := newStage(t, "", bt.NewMemory(bt.MemoryOptions{Programs: map[string]bt.Program{"bare": program}}), time.Minute)
		s.opts.Profile = profile
		s.open(backend.Spec{Argv: []string{"bare"}})
		test(s, &received)
	})
}

func TestAnAgentThatSaysIdleIsUsedThoughItsBoxIsUnknown(t *testing.T) {
	withBarePrompt(t, agent.Claude(), "", func(s *stage, received *string) {
		s.ends(s.send("one"), screen.Ready)
		s.ends(s.send("two"), screen.Ready)
		s.equal(*received, "one\rtwo\r")
	})
}

func TestADraftAfterABarePromptIsLeftAlone(t *testing.T) {
	withBarePrompt(t, agent.Generic(), "half typed", func(s *stage, received *string) {
		s.fails(s.conv.Send(s.ctx, "one"))(backend.ErrNotSent, agent.ErrBlocked)
		s.equal(*received, "")
	})
}
