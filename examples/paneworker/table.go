package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

// A row is one run in the live table.
type row struct {
	id, state, detail string
	began, ended      time.Time
	// question is the open one, if any.
	question *agent.Question
	// mortal says that its agent cannot outlive us.
	mortal bool
	// code, path and reused are set once it has ended. A run that failed may have a report's path too.
	code   exitCode
	path   string
	reused bool
}

func (r *row) apply(e worker.Event) {
	if r.began.IsZero() {
		r.began = e.Time
	}
	switch e.Type {
	case worker.EventWaiting:
		r.state, r.detail = "waiting", "another process holds this run"
	case worker.EventStarted, worker.EventReattached:
		r.state, r.detail, r.question, r.mortal = "running", "", nil, len(e.Watch) == 0
	case worker.EventState:
		r.state = string(e.State)
	case worker.EventBlocked:
		r.question = e.Question
	case worker.EventUnblocked:
		r.question = nil
	case worker.EventResult:
		r.state, r.detail, r.question, r.ended, r.code = string(e.Outcome), "", nil, e.Time, exitCodeOf(e.Result)
		r.reused = e.Reused
		if e.Error != nil {
			r.detail = oneLine(e.Error.Message)
		} else if e.Reused {
			r.detail = "reused"
		}
		if e.Report != nil {
			r.path = e.Report.Path
		}
		if !e.Finished.IsZero() {
			r.began, r.ended = e.Started, e.Finished
		}
	}
}

func (r row) note() string {
	if r.question != nil && r.detail == "" {
		return r.question.ID + ": " + oneLine(r.question.Text)
	}
	return r.detail
}

// A standing sorts rows by how much they need a person's eye.
type standing int

const (
	blocked standing = iota
	running
	detached
	failed
	cancelled
	notStarted
	sealed
)

func (r row) standing() standing {
	switch {
	case r.question != nil:
		return blocked
	case r.began.IsZero():
		return notStarted
	case r.ended.IsZero():
		return running
	case r.state == string(worker.Detached):
		return detached
	case r.state == string(worker.Cancelled):
		return cancelled
	case r.state != string(worker.Sealed):
		return failed
	}
	return sealed
}

// tabulate returns at most height lines of at most cols cells. A batch gets a heading and totals.
func tabulate(rows []row, batch bool, cols, height int, now time.Time) []string {
	shown := rows
	if room := max(height-2, 1); len(rows) > room {
		shown = mostPressing(rows, room)
	}
	idWidth := len("ID")
	for _, r := range shown {
		idWidth = max(idWidth, min(ansi.StringWidth(r.id), cols/3))
	}
	var lines []string
	add := func(id, state, elapsed, detail string) {
		id = ansi.Truncate(id, idWidth, "…")
		line := fmt.Sprintf("%s%*s  %-12s %7s  %s", id, idWidth-ansi.StringWidth(id), "", state, elapsed, detail)
		lines = append(lines, ansi.Truncate(strings.TrimRight(line, " "), cols, "…"))
	}
	if batch {
		add("ID", "STATE", "TIME", "")
	}
	for _, r := range shown {
		add(r.id, r.state, r.elapsed(now), r.note())
	}
	if batch {
		lines = append(lines, ansi.Truncate(totals(rows), cols, "…"))
	}
	return lines[max(0, len(lines)-max(height, 1)):]
}

// mostPressing returns n of rows, by their standing and then in order.
func mostPressing(rows []row, n int) (chosen []row) {
	for s := range sealed + 1 {
		for _, r := range rows {
			if len(chosen) < n && r.standing() == s {
				chosen = append(chosen, r)
			}
		}
	}
	return chosen
}

func (r row) elapsed(now time.Time) string {
	switch {
	case r.began.IsZero():
		return ""
	case r.ended.IsZero():
		return brief(now.Sub(r.began))
	}
	return brief(r.ended.Sub(r.began))
}

func totals(rows []row) string {
	var counts [sealed + 1]int
	reused := 0
	for _, r := range rows {
		counts[r.standing()]++
		if r.reused {
			reused++
		}
	}
	parts := []string{fmt.Sprintf("%d of %d sealed", counts[sealed], len(rows))}
	for i, name := range []string{blocked: "blocked", running: "running", detached: "detached", failed: "failed", cancelled: "cancelled", notStarted: "not started"} {
		if counts[i] > 0 {
			parts = append(parts, fmt.Sprint(counts[i], " ", name))
		}
	}
	if reused > 0 {
		return fmt.Sprintf("%s (%d reused)", strings.Join(parts, ", "), reused)
	}
	return strings.Join(parts, ", ")
}
