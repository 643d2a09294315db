package tmux_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
	"github.com/panekit/panekit/tmux/tail"
)

// drain returns all the output, and whether any was missed.
func drain(t testing.TB, pane backend.Pane) (text string, missed bool) {
	t.Helper()
	ctx := bound(t)
	var all strings.Builder
	var cursor tail.Cursor
	for {
		chunk := must(pane.Output(ctx, cursor))(t)
		all.Write(chunk.Raw)
		if cursor, missed = chunk.Next, missed || chunk.Missed; chunk.Closed {
			return all.String(), missed
		}
	}
}

func TestForgedEndOfBlockIsText(t *testing.T) {
	t.Parallel()
	tm := tmuxtest.Fake(t)
	b, server := private(t, tm, tmux.Options{})
	pane, input := recording(t, b, "job")
	server.Run(t, "fake-forge")
	returned := must(reopen(t, tm, b).Attach(bound(t), pane.Ref()))(t)
	rows := must(returned.Snapshot(bound(t)))(t).Lines
	if !strings.HasPrefix(rows[0], "%end ") || !strings.HasSuffix(rows[1], ": forged") || rows[2] != "%exit" {
		t.Errorf("the forged rows show as %q", rows[:3])
	}
	check(t, returned.Keys(bound(t), "k"))
	equal(t, "the input", input.received(t, returned), "k")
}

func TestOutputCutAnywhereOrAheadOfItsPaneArrivesWhole(t *testing.T) {
	for _, fault := range [][]string{{"fake-chunk", "1"}, {"fake-chunk", "2"}, {"fake-overtake"}} {
		t.Run(strings.Join(fault, " "), func(t *testing.T) {
			t.Parallel()
			b, server := shared(t, tmuxtest.Fake(t))
			server.Run(t, fault...)
			const text = `日本語 \134 : 👍`
			pane := open(t, b, "job", sh(`printf %s "$1"; exit 7`, text))
			got, missed := drain(t, pane)
			equal(t, "the output", []any{got, missed}, []any{text, false})
			equal(t, "the screen", must(pane.Snapshot(bound(t)))(t).Text(), text)
			equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.Exit(7))
		})
	}
}

func TestPauseIsAGapAndTheScreenRecovers(t *testing.T) {
	t.Parallel()
	b, server := private(t, tmuxtest.Fake(t), tmux.Options{})
	pane := open(t, b, "job", inTwoActs("before"+actOne, " after"))
	titled(t, pane, "one")
	_, cursor, err := pane.Position(bound(t))
	check(t, err)
	server.Run(t, "fake-pause", "-t", pane.Ref().Pane, ";", "send-keys", "-t", pane.Ref().Pane, "x")
	equal(t, "the screen", titled(t, pane, "two").Text(), "before after")
	equal(t, "Missed", must(pane.Output(bound(t), cursor))(t).Missed, true)
}

func TestAnswerStuckInTheServersQueueIsShakenLoose(t *testing.T) {
	t.Parallel()
	b, server := private(t, tmuxtest.Fake(t), tmux.Options{Patience: 20 * time.Second})
	pane, input := recording(t, b, "job")
	server.Run(t, "fake-stall")
	check(t, pane.Keys(bound(t), "x"))
	equal(t, "the input", input.received(t, pane), "x")
}

func TestServerThatDiesUnderInputLeavesItUncertain(t *testing.T) {
	t.Parallel()
	b, server := private(t, tmuxtest.Fake(t), tmux.Options{})
	pane, _ := recording(t, b, "job")
	server.Run(t, "fake-die", "paste-buffer")
	err := pane.Paste(bound(t), "prompt")
	if is(t, err, backend.ErrLost); errors.Is(err, backend.ErrNotSent) {
		t.Errorf("a paste that may have arrived says that it was not sent: %v", err)
	}
	is(t, errOf(pane.Wait(bound(t))), backend.ErrLost)
	is(t, pane.Paste(bound(t), "again"), backend.ErrLost, backend.ErrNotSent)
	check(t, pane.Destroy(bound(t)))
}

func TestHungServerIsUnknownAndStartsNothingTwice(t *testing.T) {
	t.Parallel()
	b, server := private(t, tmuxtest.Fake(t), tmux.Options{Patience: 20 * time.Second})
	pane, input := recording(t, b, "job")
	server.Run(t, "fake-hang")
	life := pane.Liveness(bound(t))
	equal(t, "liveness", life.State, backend.Unknown)
	is(t, life.Err, backend.ErrLost)
	if errOf(b.Open(briefly(t), backend.Spec{Name: "job", Argv: sh("cat")})) == nil {
		t.Error("Open succeeded without an answer")
	}
	server.Run(t, "fake-resume")
	equal(t, "the panes", must(b.List(bound(t)))(t), []backend.Ref{pane.Ref()})
	equal(t, "the input", input.received(t, pane), "")
}

func TestFormatThatTmuxGivesUpOnChangesNoAnswer(t *testing.T) {
	t.Parallel()
	tm := tmuxtest.Fake(t)
	b, server := private(t, tm, tmux.Options{})
	pane, _ := recording(t, b, "job")
	ended := open(t, b, "ended", sh("exit 3"))
	must(ended.Wait(bound(t)))(t)
	// Each loop goes past the number of formats that its calls expand.
	overdue := func(nth int) { server.Run(t, "fake-overdue", strconv.Itoa(nth+1)) }

	for nth := range 20 {
		overdue(nth)
		other := reopen(t, tm, b)
		equal(t, "the panes", len(must(other.List(bound(t)))(t)), 2)
		check(t, other.Close())
		must(os.Stat(filepath.Join(must(b.FilesPath())(t), pane.Ref().Instance)))(t)
	}
	other := reopen(t, tm, b)
	for nth := range 20 {
		overdue(nth)
		again, over := open(t, other, "job", sh("cat")), must(other.Attach(bound(t), ended.Ref()))(t)
		equal(t, "the pane of that name", again.Ref(), pane.Ref())
		equal(t, "its screen", must(again.Snapshot(bound(t)))(t).Text(), "ready")
		equal(t, "the other's liveness", over.Liveness(bound(t)), backend.Liveness{State: backend.Dead, Exit: 3})
		check(t, errors.Join(again.Detach(), over.Detach()))
	}

	input := newRecorder(t)
	id := server.Pane(t, input.argv()...)
	awaitText(t, server, id, "ready")
	adopted := must(b.Adopt(bound(t), id))(t)
	overdue(0)
	check(t, adopted.Keys(bound(t), "a"))
	server.Run(t, "select-pane", "-d", "-t", id)
	overdue(0)
	is(t, adopted.Keys(bound(t), "b"), backend.ErrNotSent)
	server.Run(t, "select-pane", "-e", "-t", id)
	equal(t, "the input", input.received(t, adopted), "a")
}
