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

// quirkyClaude has two of the real one's ways. Keys in a dialog's first 150 ms
// move the selection, which then springs back. And an interrupted prompt returns
// to the input box, here followed by extra, which two Escapes empty.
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
			conv := agent.New(pane, agent.Options{Profile: agent.Claude(), Launch: agent.Launch{Dir: dir}})
			defer conv.Close()
			_, err = conv.Send(ctx, "the first prompt")
			if err := errors.Join(err, conv.Interrupt(ctx)); err != nil {
				t.Fatal(err)
			}
			_, err = conv.Send(ctx, "the second")
			snap, _ := pane.Snapshot(ctx)
			shows := map[error]string{nil: "❯ the second\n", agent.ErrBlocked: "❯ the first prompt" + extra}[want]
			if !errors.Is(err, want) || !strings.Contains(snap.Text(), shows) {
				t.Errorf("Send: %v, want %v and %q on:\n%s", err, want, shows, snap.Text())
			}
		})
	}
}
