package tmux_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
)

func besideSpec(name string) backend.Spec {
	return backend.Spec{Name: name, Label: "label #" + name, Argv: sh(`echo "size $(stty size)."; exec cat`), Placement: backend.Beside}
}

func TestWorkersShareAColumnEvenlyAndThenGetTabs(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server, caller := inPane(t, tm, 201, 65)
		window := server.Show(t, caller, "#{window_id}")
		geometry := func() []string {
			return strings.Split(server.Run(t, "list-panes", "-t", caller, "-F", "#{pane_left},#{pane_top} #{pane_width}x#{pane_height}"), "\n")
		}
		var workers []backend.Pane
		for i := range 4 {
			pane := must(b.Open(bound(t), besideSpec(strconv.Itoa(i))))(t)
			workers = append(workers, pane)
			size := must(pane.Info(bound(t)))(t).Size
			equal(t, "Info.Size", size.String(), server.Show(t, pane.Ref().Pane, "#{pane_width}x#{pane_height}"))
			shows(t, pane, "size")
		}
		equal(t, "the panes", geometry(), []string{"0,0 100x65", "101,0 100x21", "101,22 100x21", "101,44 100x21"})
		equal(t, "the first worker's screen", must(workers[0].Snapshot(bound(t)))(t).Size, screen.Size{Cols: 100, Rows: 21})
		equal(t, "a label", server.Show(t, workers[1].Ref().Pane, "#{pane_title}"), "label #1")
		equal(t, "its title", must(must(reopen(t, tm, b).Attach(bound(t), workers[1].Ref()))(t).Snapshot(bound(t)))(t).Title, "")
		equal(t, "the tab", server.Run(t, "list-panes", "-a", "-f", "#{&&:#{==:#{session_name},0},#{!=:#{window_id},"+window+"}}",
			"-F", "#{pane_id} #{window_name}"), workers[3].Ref().Pane+" label #3")
		if !tm.Fake {
			equal(t, "the focus", server.Show(t, "=0:", "#{pane_id}"), caller)
		}

		check(t, workers[1].Destroy(bound(t)))
		equal(t, "the panes", geometry(), []string{"0,0 100x65", "101,0 100x32", "101,33 100x32"})
		for _, pane := range workers {
			check(t, pane.Destroy(bound(t)))
		}
		equal(t, "the panes", geometry(), []string{"0,0 201x65"})
	})
}

func TestBesideBelievesOnlyOurOwnAncestors(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server, caller := inPane(t, tm, 200, 50)
		refused := func(b *tmux.Backend) {
			t.Helper()
			is(t, errOf(b.Open(bound(t), besideSpec("job"))), errors.ErrUnsupported, tmux.ErrOutside)
			equal(t, "the caller's window", server.Show(t, caller, "#{window_panes}"), "1")
		}
		is(t, errOf(tmux.EnclosingSocket()), tmux.ErrOutside)
		refused(reopen(t, tm, b))

		elsewhere := newBackend(t, tm, tmux.Options{})
		elsewhere.PretendDescendantOf(server.PID(t))
		refused(elsewhere)
		equal(t, "files", leftovers(t, elsewhere), []string(nil))

		for _, stale := range []string{server.Pane(t, "cat", "-"), "%999", ""} {
			t.Setenv("TMUX_PANE", stale)
			refused(b)
		}
	})
}

// splitOwnPane is a program for a real pane.
func splitOwnPane(binary string) error {
	socket, err := tmux.EnclosingSocket()
	if err != nil {
		return err
	}
	b, err := tmux.New(tmux.Options{Binary: binary, Socket: socket, Patience: generous})
	if err != nil {
		return err
	}
	defer b.Close()
	if _, err = b.Open(context.Background(), besideSpec("job")); err == nil {
		_, err = fmt.Println("split")
	}
	return err
}

func TestProgramInAPaneFindsItsServerAndSplitsItself(t *testing.T) {
	onAll(t, func(t *testing.T, tm tmuxtest.Tmux) {
		server := tm.Server(t)
		caller := server.Pane(t, sh(`read -r _; "$@"; echo over; exec cat`, helper(t, "split", tm.Binary)...)...)
		server.Run(t, "resize-window", "-t", caller, "-x", "200", "-y", "50", ";", "send-keys", "-t", caller, "Enter")
		awaitText(t, server, caller, "over")
		equal(t, "what it said", strings.Fields(server.Run(t, "capture-pane", "-p", "-t", caller)), []string{"split", "over"})
		equal(t, "its window", server.Show(t, caller, "#{window_panes}"), "2")
	})
}

func TestWatchingNeitherResizesNorDisturbs(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		pane, input := recording(t, b, "job")
		info := must(pane.Info(bound(t)))(t)
		watch := func() *ptyproc.Proc {
			term := must(ptyproc.Open(screen.Size{Cols: 60, Rows: 15}))(t)
			t.Cleanup(term.Close)
			env := []string{"TERM=xterm", "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
			proc := must(term.Start(execspec.Command{Path: info.Watch[0], Argv: info.Watch, Dir: "/", Env: env}, io.Discard))(t)
			awaittest.Eventually(t, "the person is attached", func() bool { return server.Show(t, "pk-job:", "#{session_attached}") == "1" })
			return proc
		}

		person := watch()
		equal(t, "the size", server.Show(t, pane.Ref().Pane, "#{pane_width}x#{pane_height}"), info.Size.String())
		equal(t, "the size of a pane opened meanwhile", shows(t, open(t, b, "next", besideSpec("").Argv), ".").Text(), "size 40 120.")
		must(person.Write(bound(t), []byte("\x02d")))(t)
		<-person.Done()
		equal(t, "the input", input.received(t, pane), "")
		equal(t, "Info", must(pane.Info(bound(t)))(t), info)

		person = watch()
		check(t, pane.Destroy(bound(t)))
		<-person.Done()
	})
}
