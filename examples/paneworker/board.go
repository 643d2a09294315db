package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

// redrawEvery keeps the times on a live board moving, and a busy batch from redrawing for each event.
const redrawEvery = 200 * time.Millisecond

// A board shows the progress of runs on stderr: as a live table on a terminal,
// and otherwise as a line for each event. With --json, events go to stdout.
type board struct {
	cli   *cli
	batch bool
	live  bool

	stop    chan struct{}
	ticking sync.WaitGroup

	mu   sync.Mutex
	rows []row
	// drawn is how many lines of the table are on the terminal.
	drawn int
}

func (c *cli) newBoard(ids []string, batch bool) *board {
	b := &board{cli: c, batch: batch, live: !c.json && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb", stop: make(chan struct{})}
	for _, id := range ids {
		b.rows = append(b.rows, row{id: oneLine(id), state: "queued"})
	}
	if b.live {
		b.ticking.Go(func() {
			for tick := time.Tick(redrawEvery); ; {
				select {
				case <-tick:
					b.mu.Lock()
					b.draw("", true)
					b.mu.Unlock()
				case <-b.stop:
					return
				}
			}
		})
	}
	return b
}

// close takes the live table down.
func (b *board) close() {
	close(b.stop)
	b.ticking.Wait()
	b.draw("", false)
}

// follow shows the events of the run in row i, and returns its result.
func (b *board) follow(i int, run *worker.Run) worker.Result {
	for e := range run.Events(context.Background()) {
		b.show(i, e)
	}
	res, _ := run.Wait(context.Background()) // its error is in it
	return res
}

func (b *board) show(i int, e worker.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rows[i].apply(e)
	if e.Type == worker.EventResult && !b.batch {
		return // it is printed once the board is down
	}
	if b.cli.json {
		_ = printJSON(e) // the run goes on without its reader
	}
	text, lasting := b.describe(e)
	if text != "" && (lasting || !b.live && !b.cli.json) {
		b.draw(fmt.Sprintf("[%s] %s\n", b.rows[i].id, text), true)
	}
}

// describe words an event. A lasting one is printed even where a table or JSON shows the rest.
func (b *board) describe(e worker.Event) (text string, lasting bool) {
	switch e.Type {
	case worker.EventStarted, worker.EventReattached:
		if len(e.Watch) == 0 {
			return string(e.Type), false
		}
		return fmt.Sprintf("%s; to watch: %s", e.Type, shellLine(e.Watch...)), !b.batch
	case worker.EventWaiting:
		return "another process holds this run; waiting for it", false
	case worker.EventState:
		return fmt.Sprintf("%s (by %s)", e.State, e.Evidence), false
	case worker.EventDialog:
		return fmt.Sprintf("answering the %s dialog", oneLine(string(e.Question.Kind))), false
	case worker.EventBlocked:
		return b.cli.describeQuestion(e.ID, e.Question), true
	case worker.EventUnblocked:
		return "question " + e.Question.ID + " has gone", !b.cli.json
	case worker.EventWarning:
		return "warning: " + oneLine(e.Message), !b.cli.json
	case worker.EventResult:
		if e.Error != nil {
			return fmt.Sprintf("%s: %s", e.Outcome, oneLine(e.Error.Message)), !b.cli.json
		}
		return "", false
	}
	return string(e.Type) + " " + oneLine(e.Message), false
}

func (c *cli) describeQuestion(id string, q *agent.Question) string {
	lines := []string{fmt.Sprintf("blocked on question %s (%s):", q.ID, oneLine(string(q.Kind))), indent(q.Text)}
	if q.Reason != "" {
		lines = append(lines, "  Not answered, because "+oneLine(q.Reason)+".")
	}
	switch {
	case q.Kind == agent.KindDraft:
		return strings.Join(lines, "\n")
	case len(q.Options) == 0:
		return strings.Join(append(lines, "  To press keys:", "    "+c.commandLine("answer", id, q.ID, "Escape")), "\n")
	}
	lines = append(lines, "  To answer, run one of:")
	for _, option := range q.Options {
		lines = append(lines, "    "+c.commandLine("answer", id, q.ID, option))
	}
	return strings.Join(lines, "\n")
}

// draw prints text above the live table, and then the table again if asked.
func (b *board) draw(text string, table bool) {
	if b.drawn > 0 {
		text = ansi.CursorPreviousLine(b.drawn) + ansi.EraseScreenBelow + text
	}
	b.drawn = 0
	if b.live && table {
		cols, height, err := term.GetSize(int(os.Stderr.Fd()))
		if err != nil || cols == 0 {
			cols, height = 80, 24
		}
		for _, line := range tabulate(b.rows, b.batch, cols-1, height-1, time.Now()) {
			text += line + "\n"
			b.drawn++
		}
	}
	_, _ = os.Stderr.WriteString(text)
}
