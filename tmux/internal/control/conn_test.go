package control_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux/internal/control"
)

func TestMain(m *testing.M) { os.Exit(tmuxtest.Run(m)) }

type deaf struct{}

func (deaf) Output(_, _ []byte) {}
func (deaf) Notice(_, _ string) {}
func (deaf) Beat()              {}
func (deaf) Ended(error)        {}

func dial(t *testing.T, tm tmuxtest.Tmux) *control.Conn {
	tmux := exec.Command(tm.Binary, "-u", "-f", os.DevNull, "-S", tm.Server(t).Socket, "-C", "new-session", "-f", "pause-after=5", "cat", "-")
	conn, err := control.Dial(t.Context(), control.Config{Tmux: tmux, Beat: 10 * time.Second, Parting: []string{":"}}, deaf{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func echo(script *control.Script, text string) *control.Script {
	return script.Add("display-message", "-p", "--", control.Literal(text))
}

func TestWordsAndLiteralsArriveAsTheyAre(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		conn := dial(t, tm)
		for _, text := range []string{";", "a;", "~", "$HOME", "-t", `"'\`, "{ }", "#", "#{pid}", "#(id)", "#[a]", "##[a]", "###", "#,#}", "日本"} {
			blocks, err := conn.Do(t.Context(), echo(new(control.Script), text))
			if tm.Version == "3.4" {
				text = strings.ReplaceAll(text, "$", `\$`) // It escapes what it prints.
			}
			if err != nil || blocks[0][0] != text {
				t.Errorf("%q came back as %q, %v", text, blocks, err)
			}
		}
	})
}

func TestPipelinedRequestsGetTheirOwnAnswers(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		conn := dial(t, tm)
		var group errgroup.Group
		for i := range 200 {
			group.Go(func() error {
				// Together these overfill the pipe. Every other one fails halfway.
				text := strconv.Itoa(i) + strings.Repeat("x", 2000)
				script := echo(new(control.Script), text).Add("has-session", "-t", "%"+strconv.Itoa(i%2))
				blocks, err := conn.Do(t.Context(), echo(script, "last"))
				if len(blocks) != 3-2*(i%2) || blocks[0][0] != text || control.Missing(err) != (i%2 == 1) {
					t.Errorf("request %d got %.20q, %v", i, blocks, err)
				}
				return nil
			})
		}
		_ = group.Wait()
		conn.Close()
		if _, err := conn.Do(t.Context(), conn.Ping()); !errors.Is(err, control.ErrUnsent) {
			t.Errorf("a request after Close got %v", err)
		}
	})
}
