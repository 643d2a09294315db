package agent_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
)

// quirkyClaude has three of the real agents' ways. Keys in a dialog's first 150 ms
// move the selection, which then springs back. The history changes a while before a
// turn shows as working. And an interrupted prompt returns to the input box, here
// followed by extra, which two Escapes empty.
func quirkyClaude(extra string) backendtest.Program {
	return func(_ context.Context, p *backendtest.Process) backend.Exit {
		const rule = "────────────────────"
		draw := func(rows ...string) { fmt.Fprint(p, "\x1b[?2004h\x1b[2J\x1b[H"+strings.Join(rows, "\r\n")) }
		keys := bufio.NewReader(p)
		next := func() string {
			if _, err := keys.Peek(1); err != nil {
				return ""
			}
			key := make([]byte, keys.Buffered())
			_, _ = keys.Read(key)
			return string(key)
		}

		trust := func(no, yes string) {
			draw(rule, " Trust this folder?", " "+p.Dir, " Files here can run code.", "", no+"No, exit", yes+"Yes, I trust this folder", "", " enter to confirm · esc to cancel")
		}
		trust(" ❯ ", "   ")
		shown := time.Now()
		next()
		trust("   ", " ❯ ")
		if early := 150*time.Millisecond - time.Since(shown); early > 0 {
			time.Sleep(early)
			trust(" ❯ ", "   ")
			return backend.Exit(1)
		}
		next()

		var box, running, last string
		for {
			if running != "" {
				draw("❯ "+running, rule, "❯ ", rule, "  esc to interrupt")
			} else {
				draw(rule, "❯ "+box, rule, "  manual mode on")
			}
			key := next()
			switch {
			case key == "":
				return 0
			case key == "\r":
				running, box = box, ""
				draw("A tip.", rule, "❯ ", rule, "  manual mode on")
				time.Sleep(time.Second)
			case key == "\x1b" && running != "":
				running, box, key = "", running+extra, ""
			case key == "\x1b" && last == key:
				box = ""
			case key != "\x1b":
				box += strings.TrimSuffix(strings.TrimPrefix(key, "\x1b[200~"), "\x1b[201~")
			}
			last = key
		}
	}
}

func TestGeminiIsNeitherBlockedNorReadyUntilItHasStarted(t *testing.T) {
	const box = "────────────────────\n Shift+Tab to accept edits\n\n >   Type your message or @path/to/file\n\n workspace"
	frames := []struct {
		text  string
		stays time.Duration
	}{
		{" Gemini CLI is restarting to apply the trust changes...", 20 * time.Second},
		{"⚠  Warning: True color not detected.\n" + box, 8 * time.Second},
		{"Tips for getting started:\n" + box, 300 * time.Millisecond},
		{"Tips for getting started:\n ⠋ Resuming session...", time.Second},
		{"✦ An earlier answer.\n" + box, 0},
	}
	synctest.Test(t, func(t *testing.T) {
		b := backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{
			"gemini": func(ctx context.Context, p *backendtest.Process) backend.Exit {
				for _, f := range frames {
					fmt.Fprint(p, "\x1b[2J\x1b[H"+strings.ReplaceAll(f.text, "\n", "\r\n"))
					time.Sleep(f.stays)
				}
				<-ctx.Done()
				return 0
			},
		}})
		defer b.Close()
		start := time.Now()
		pane, err := b.Open(t.Context(), backend.Spec{Name: "slow", Argv: []string{"gemini"}})
		if err != nil {
			t.Fatal(err)
		}
		conv := agent.New(pane, agent.Options{Profile: agent.Gemini()})
		defer conv.Close()
		s, err := conv.Changed(t.Context(), conv.Status().Seq)
		if took := time.Since(start); err != nil || s.State != screen.Ready || took < 30*time.Second {
			t.Errorf("after %v: %+v, %v", took, s, err)
		}
	})
}

func TestABlockThatIsReportedEarlyWaitsForItsDialog(t *testing.T) {
	for name, c := range map[string]struct {
		profile        *agent.Profile
		dialog, report string
	}{
		"codex":  {agent.Codex(), "permission-shell.txt", "kind=permission"},
		"claude": {agent.Claude(), "question.txt", "kind=question:msg=V2hpY2g/"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{
				name: func(ctx context.Context, p *backendtest.Process) backend.Exit {
					for _, file := range []string{"working.txt", c.dialog} {
						fmt.Fprint(p, "\x1b[2J\x1b[H"+strings.ReplaceAll(loadSnapshot(t, name+"/"+file, "").Text(), "\n", "\r\n"))
						fmt.Fprint(p, "\x1b]7501;state=blocked:"+c.report+"\x1b\\")
						time.Sleep(time.Second)
					}
					<-ctx.Done()
					return 0
				},
			}})
			defer b.Close()
			pane, err := b.Open(t.Context(), backend.Spec{Name: "late", Argv: []string{name}, Size: screen.Size{Cols: 120, Rows: 40}})
			if err != nil {
				t.Fatal(err)
			}
			conv := agent.New(pane, agent.Options{Profile: c.profile})
			defer conv.Close()
			var s agent.Status
			for err == nil && s.State != screen.Blocked {
				s, err = conv.Changed(t.Context(), s.Seq)
			}
			if err != nil || len(s.Question.Options) != 3 {
				t.Errorf("%s: question %+v, %v", name, s.Question, err)
			}
			time.Sleep(2 * time.Second)
		})
	}
}

func TestEnterWaitsForADeafAgentAfterEachMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{
			"gemini": func(_ context.Context, p *backendtest.Process) backend.Exit {
				menu := "● 1. Short\r\n  2. Long"
				for buf := make([]byte, 16); ; menu = "  1. Short\r\n● 2. Long" {
					fmt.Fprint(p, "\x1b[2J\x1b[HWhich?\r\n"+menu)
					drawn := time.Now()
					n, err := p.Read(buf)
					if err != nil || string(buf[:n]) == "\r" && time.Since(drawn) > 100*time.Millisecond {
						return 7
					}
				}
			},
		}})
		defer b.Close()
		pane, err := b.Open(t.Context(), backend.Spec{Name: "deaf", Argv: []string{"gemini"}})
		if err != nil {
			t.Fatal(err)
		}
		conv := agent.New(pane, agent.Options{Profile: agent.Gemini()})
		defer conv.Close()
		var s agent.Status
		for err == nil && s.State != screen.Blocked {
			s, err = conv.Changed(t.Context(), s.Seq)
		}
		if err == nil {
			err = conv.Answer(t.Context(), s.Question.ID, "Long")
		}
		if s = conv.Status(); s.Exit != 7 {
			t.Errorf("the agent did not take its Enter: %+v, %v", s, err)
		}
	})
}

func TestOnlyOurOwnInterruptedPromptIsClearedFromTheBox(t *testing.T) {
	for extra, want := range map[string]error{"": nil, " and a person's words": agent.ErrBlocked} {
		synctest.Test(t, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			b := backendtest.NewMemory(backendtest.MemoryOptions{Programs: map[string]backendtest.Program{"claude": quirkyClaude(extra)}})
			defer b.Close()
			pane, err := b.Open(ctx, backend.Spec{Name: "quirky", Argv: []string{"claude"}, Dir: dir, Size: screen.Size{Cols: 300, Rows: 20}})
			if err != nil {
				t.Fatal(err)
			}
			profile := agent.Claude()
			profile.Timing.Onset = agent.Codex().Timing.Onset
			conv := agent.New(pane, agent.Options{Profile: profile, Launch: agent.Launch{Dir: dir}})
			defer conv.Close()
			turn, err := conv.Send(ctx, "the first prompt")
			if err != nil {
				t.Fatal(err)
			}
			minute, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			if end, err := turn.Wait(minute); err == nil {
				t.Fatalf("the turn ended early, as %+v", end)
			}
			if err := conv.Interrupt(ctx); err != nil {
				t.Fatal(err)
			}
			_, err = conv.Send(ctx, "the second")
			time.Sleep(2 * time.Second)
			snap, _ := pane.Snapshot(ctx)
			shows := map[error]string{nil: "❯ the second\n", agent.ErrBlocked: "❯ the first prompt" + extra}[want]
			if !errors.Is(err, want) || !strings.Contains(snap.Text(), shows) {
				t.Errorf("Send: %v, want %v and %q on:\n%s", err, want, shows, snap.Text())
			}
		})
	}
}
