package backendtest

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// picture is a screen with all that a rule may look at. It is complete once the cursor is at 4,6.
const picture = "\x1b]0;a title\a" + pasteOn + "\x1b]7501;state=working:app=suite\x1b\\" +
	"plain \x1b[1mbold\x1b[m \x1b[2mdim\x1b[m \x1b[7mreverse\x1b[m\r\n" +
	"\x1b[31mred\x1b[m \x1b[32mgreen\x1b[m \x1b[31mred\x1b[m\r\n" +
	"日本語 e\u0301 🚀 end\x1b[5;10Hplaced\x1b[7;5H"

func (h *harness) showsPicture(pane backend.Pane) *screen.Snapshot {
	h.Helper()
	title := "a title"
	if h.NoTitle {
		title = ""
	}
	snap := h.until(pane, "the cursor and the title", func(s *screen.Snapshot) bool {
		return s.Cursor == screen.Cursor{Col: 4, Row: 6, Visible: true} && s.Title == title
	})
	h.equal("the text", snap.Text(), "plain bold dim reverse\nred green red\n日本語 e\u0301 🚀 end\n\n         placed")
	style := func(row, at int) screen.Style {
		if row < len(snap.Styles) {
			for _, span := range snap.Styles[row] {
				if span.Start <= at && at < span.End {
					return span.Style
				}
			}
		}
		return screen.Style{}
	}
	h.equal("the first row's styles", []screen.Style{style(0, 0), style(0, 6), style(0, 11), style(0, 15)},
		[]screen.Style{{}, {Attrs: screen.Bold}, {Attrs: screen.Dim}, {Attrs: screen.Reverse}})
	if red, green := style(1, 0).Fg, style(1, 4).Fg; red == 0 || green == 0 || red == green || style(1, 10).Fg != red {
		h.Errorf("red, green and red have the colours %v, %v and %v", red, green, style(1, 10).Fg)
	}
	if snap.Paste == screen.ModeOff {
		h.Error("the snapshot says that bracketed paste is off")
	}
	return snap
}

func snapshotHasStylesCursorAndTitle(h *harness) {
	pane := h.open("picture", move{Print: picture}, move{Await: h.path("gate")}, move{Print: "\x1b[?1049h\x1b[?25l\x1b[Hother"})
	snap := h.showsPicture(pane)
	h.touch("gate")
	other := h.until(pane, "the alternate screen", func(s *screen.Snapshot) bool { return s.Text() == "other" && !s.Cursor.Visible })
	h.equal("an earlier snapshot's first row", snap.Lines[0], "plain bold dim reverse")
	if h.Repaints {
		if state := snap.Status.State; state != "" && state != "working" {
			h.Errorf("the status is %q, want working or none", state)
		}
		return
	}
	h.equal("the paste mode", snap.Paste, screen.ModeOn)
	h.equal("the status", snap.Status.State, "working")
	h.equal("AltScreen before and after", []bool{snap.AltScreen, other.AltScreen}, []bool{false, true})
}

// still returns the pane's position once nothing more is on its way. A backend
// may repaint a few times, but an idle program must let its readers sleep.
func (h *harness) still(pane backend.Pane) (snap *screen.Snapshot, cursor tail.Cursor) {
	h.Helper()
	for range 10 {
		var err error
		snap, cursor, err = pane.Position(h.ctx)
		h.ok(err)
		_, changed := pane.Changed(h.briefly(), snap.Seq)
		_, output := pane.Output(h.briefly(), cursor)
		if changed != nil && output != nil {
			h.is("Changed on a still screen", changed, context.DeadlineExceeded)
			h.is("Output with nothing new", output, context.DeadlineExceeded)
			return snap, cursor
		}
	}
	h.Fatal("Changed and Output do not block while the program is idle")
	return nil, ""
}

func changedWakesEveryReader(h *harness) {
	pane := h.open("job", move{Print: ready}, move{Await: h.path("gate")}, move{Print: " more"}, move{Await: h.path("end")}, exit(0))
	h.shows(pane, ready)
	snap, cursor := h.still(pane)
	var group errgroup.Group
	for range 20 {
		group.Go(func() error { return errOf(pane.Changed(h.ctx, snap.Seq)) })
		group.Go(func() error { return errOf(pane.Output(h.ctx, cursor)) })
	}
	h.touch("gate")
	h.ok(group.Wait())
	h.shows(pane, ready+" more")

	h.touch("end")
	for seq := snap.Seq; ; {
		next, err := pane.Changed(h.ctx, seq)
		if err != nil {
			h.is("Changed once the program has exited", err, backend.ErrExited)
			break
		}
		seq = next.Seq
	}
	h.equal("the screen for a reader that is behind", must(pane.Changed(h.ctx, snap.Seq))(h).Text(), ready+" more")
}

func outputFollowsCursors(h *harness) {
	const rest = "\r\n\x1b[1mrest\x1b[m\x00\\134 %end 1 1 1 日本\n"
	pane := h.open("job", move{Print: ready}, move{Await: h.path("gate")}, move{Print: rest}, exit(0))
	h.shows(pane, ready)
	_, cursor, err := pane.Position(h.ctx)
	h.ok(err)
	_, foreign, err := h.start("other").Position(h.ctx)
	h.ok(err)
	for _, bad := range []tail.Cursor{foreign, "garbled"} {
		chunk := must(pane.Output(h.ctx, bad))(h)
		h.equal(fmt.Sprintf("Missed and Closed at the cursor %q", bad), []bool{chunk.Missed, chunk.Closed}, []bool{true, false})
	}

	h.touch("gate")
	output := h.drain(pane, cursor)
	if h.Repaints {
		// A last repaint may replace what a quick reader had already got.
		output = h.drain(pane, cursor)
	}
	h.equal("a second read from one cursor", h.drain(pane, cursor), output)
	h.equal("a read past the end", h.drain(pane, output.Next), tail.Chunk{Next: output.Next, Closed: true})
	if !strings.Contains(string(output.Raw), "rest") {
		h.Errorf("the output %q lacks the last text", output.Raw)
	}
	if !h.Repaints {
		h.equal("the output since the cursor", output, tail.Chunk{Raw: []byte(rest), Next: output.Next, Closed: true})
	}
}

func positionJoinsScreenAndOutput(h *harness) {
	var moves puppet
	for range 40 {
		moves = append(moves, move{Flood: 97})
	}
	pane := h.open("job", append(append(puppet{{Await: h.path("gate")}}, moves...), exit(0))...)
	positions := map[tail.Cursor]*screen.Snapshot{}
	var end error
	for end == nil {
		snap, cursor, err := pane.Position(h.ctx)
		h.ok(err)
		positions[cursor] = snap
		h.touch("gate")
		_, end = pane.Changed(h.ctx, snap.Seq)
	}
	h.is("Changed at the end of the output", end, backend.ErrExited)
	whole := h.drain(pane, "")
	if h.Repaints && whole.Missed {
		return // Repaints can outgrow the ring, and leave nothing to compare.
	}
	for cursor, snap := range positions {
		shown, ok := strings.CutSuffix(string(whole.Raw), string(h.drain(pane, cursor).Raw))
		if !ok {
			h.Fatalf("the output from %q is not the end of the whole output", cursor)
		}
		if !h.Repaints {
			h.equal("the last line that the screen shows", lastLine(snap.Text()), lastLine(shown))
		}
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

func slowReaderStallsNobody(h *harness) {
	const lines = 20_000 // Well past the ring's default size.
	pane := h.open("job", move{Print: ready}, move{Await: h.path("gate")}, move{Flood: lines}, move{Print: "last"}, exit(0))
	h.shows(pane, ready)
	slow := must(pane.Output(h.ctx, ""))(h)
	held := string(slow.Raw)
	h.touch("gate")
	h.exits(pane, 0)
	h.equal("the last line", lastLine(must(pane.Snapshot(h.ctx))(h).Text()), "last")
	h.sameBytes("a chunk that a reader kept", string(slow.Raw), held)

	rest := h.drain(pane, slow.Next)
	switch whole := ready + numberedLines(lines) + "last"; {
	case h.Repaints:
		h.equal("whether the slow reader sees the last text", strings.Contains(string(rest.Raw), "last"), true)
	case rest.Missed:
		h.sameBytes("the output after the gap", string(rest.Raw), whole[max(0, len(whole)-max(1, len(rest.Raw))):])
	default:
		h.sameBytes("the output, with no gap reported", held+string(rest.Raw), whole)
	}
}

func contextBoundsOnlyTheCall(h *harness) {
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	pane := must(h.b.Open(ctx, h.spec("job", move{Record: h.path("input")}, move{Print: ready})))(h)
	cancel()
	h.shows(pane, ready)

	h.is("Open", errOf(h.b.Open(ctx, h.spec("never"))), context.Canceled)
	h.refusesInput(ctx, pane, "never", context.Canceled)
	h.is("Wait", errOf(pane.Wait(ctx)), context.Canceled)
	h.is("Wait", errOf(pane.Wait(h.briefly())), context.DeadlineExceeded)
	if got := pane.Liveness(ctx); got.State == backend.Dead || (got.State == backend.Unknown) != (got.Err != nil) {
		h.Errorf("a cancelled probe gave %+v, want alive, or unknown with a reason", got)
	}
	if snap, err := pane.Snapshot(ctx); err == nil {
		h.equal("the screen from a cancelled read", snap.Text(), ready)
	}

	h.equal("the input", h.received(pane, "input"), "")
	h.alive(pane)
	h.lists(h.b, pane)
}
