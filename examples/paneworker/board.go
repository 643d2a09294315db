package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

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
	// table is what is on the terminal below the cursor.
	table string
	// asked is what has been printed since the oldest open question, which the table leaves room for.
	asked []string
	// unprinted is the first failure to print an event as JSON.
	unprinted error
}

func (c *cli) newBoard(ids []string, batch bool) *board {
	b := &board{cli: c, batch: batch, live: !c.json && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb", stop: make(chan struct{})}
	for _, id := range ids {
		b.rows = append(b.rows, row{id: oneLine(id), state: "queued"})
	}
	if !batch {
		b.rows[0].state = "starting"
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

// exitStatus returns the status with which a command ends once its board is closed.
// That is outcome, unless outcome is a success and some of the output was lost.
func (b *board) exitStatus(outcome exitCode) exitCode {
	if b.unprinted == nil {
		return outcome
	}
	complain(fmt.Sprintf("some events were not printed: %v; the results are stored, and paneworker wait prints them", b.unprinted))
	return cmp.Or(outcome, exitError)
}

// run starts the task of row i, shows its events, and returns its result.
func (b *board) run(ctx context.Context, i int, w *worker.Worker, task worker.Task) worker.Result {
	running, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	defer context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if cause := context.Cause(ctx); errors.Is(cause, worker.ErrDetach) && b.rows[i].mortal {
			end(mortalError{})
		} else {
			end(cause)
		}
	})()
	run, err := w.Start(running, task)
	if err != nil {
		res := failure(task.ID, err)
		b.show(i, resultEvent(res))
		return res
	}
	return b.follow(i, run)
}

// A mortalError stops a run that was asked to detach, and would only die with us.
type mortalError struct{}

func (mortalError) Error() string {
	return "stopped, as only an agent in tmux or herdr can be left running"
}

func (mortalError) Unwrap() error { return context.Canceled }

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
		// The run goes on without its reader, and the command fails at its end.
		err := printJSON(e)
		b.unprinted = cmp.Or(b.unprinted, err)
	}
	text, lasting := b.describe(e)
	if text != "" && (lasting || !b.live && !b.cli.json) {
		b.draw(fmt.Sprintf("[%s] %s\n", b.rows[i].id, text), true)
	}
}

// draw prints text above the live table, and then the table again if asked. The cursor
// rests at the table's top, which stays true however a resized terminal wraps its lines.
func (b *board) draw(text string, withTable bool) {
	if !b.live {
		_, _ = os.Stderr.WriteString(text)
		return
	}
	table := ""
	if withTable {
		table = b.layOut(text)
	}
	if text == "" && table == b.table {
		return
	}
	// Erasing from the top left corner would make tmux copy the screen to its history.
	const erase = "\r " + ansi.EraseScreenBelow + "\r"
	if b.table = table; strings.Contains(table, "\n") {
		table += ansi.CursorUp(strings.Count(table, "\n"))
	}
	_, _ = os.Stderr.WriteString(ansi.SetModeSynchronizedOutput + erase + text + table + "\r" + ansi.ResetModeSynchronizedOutput)
}

// layOut returns the table that fits the terminal once text has been printed.
func (b *board) layOut(text string) string {
	cols, height, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || cols == 0 {
		cols, height = 80, 24
	}
	if !slices.ContainsFunc(b.rows, func(r row) bool { return r.question != nil }) {
		b.asked = nil
	} else if len(b.asked) < height {
		b.asked = slices.AppendSeq(b.asked, strings.Lines(text))
	}
	const least = 5
	room := height - 1
	for _, line := range b.asked {
		room -= strings.Count(ansi.Hardwrap(line, cols, true), "\n")
	}
	table := strings.Join(tabulate(b.rows, b.batch, cols-1, max(room, min(least, height-1)), time.Now()), "\n")
	if b.batch {
		return "\n" + table // a row for the cursor, and for an echoed ^C
	}
	return table
}
