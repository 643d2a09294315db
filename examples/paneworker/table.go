package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend/worker"
)

// A row is one run in the live table.
type row struct {
	id, state, detail string
	began, ended      time.Time
}

func (r *row) apply(e worker.Event) {
	if r.began.IsZero() {
		r.began = e.Time
	}
	switch e.Type {
	case worker.EventWaiting:
		r.state, r.detail = "waiting", "another process holds this run"
	case worker.EventState:
		r.state, r.detail = string(e.State), ""
	case worker.EventStarted:
		r.state, r.detail = "started", ""
	case worker.EventBlocked:
		r.detail = oneLine(e.Question.Text[strings.LastIndex(e.Question.Text, "\n")+1:])
	case worker.EventResult:
		r.state, r.detail, r.ended = string(e.Outcome), "", e.Time
		if e.Error != nil {
			r.detail = oneLine(e.Error.Message)
		}
		if !e.Finished.IsZero() {
			r.began, r.ended = e.Started, e.Finished
		}
	}
}

// urgency orders rows when there is no room for all.
func (r row) urgency() int {
	switch {
	case r.state == "blocked" && r.ended.IsZero():
		return 0
	case r.began.IsZero():
		return 3
	case r.ended.IsZero():
		return 1
	case r.state != string(worker.Sealed):
		return 2
	}
	return 4
}

// tabulate returns at most height lines of at most cols cells. A batch gets a heading and totals.
func tabulate(rows []row, batch bool, cols, height int, now time.Time) []string {
	shown := rows
	if room := max(height-2, 1); len(rows) > room {
		shown = slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return a.urgency() - b.urgency() })[:room]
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
		add(r.id, r.state, r.elapsed(now), r.detail)
	}
	if batch {
		lines = append(lines, ansi.Truncate(totals(rows), cols, "…"))
	}
	return lines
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

func brief(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	case d >= time.Hour:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return d.Round(time.Second).String()
}

func totals(rows []row) string {
	var counts [5]int
	for _, r := range rows {
		counts[r.urgency()]++
	}
	parts := []string{fmt.Sprintf("%d of %d sealed", counts[4], len(rows))}
	for i, name := range []string{"blocked", "running", "failed", "not started"} {
		if counts[i] > 0 {
			parts = append(parts, fmt.Sprint(counts[i], " ", name))
		}
	}
	return strings.Join(parts, ", ")
}
