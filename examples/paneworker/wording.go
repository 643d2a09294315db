package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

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
		return "no longer waiting on question " + e.Question.ID, !b.cli.json
	case worker.EventWarning:
		return "warning: " + oneLine(e.Message), !b.cli.json
	case worker.EventReused:
		if !b.batch {
			return "", false // it is said beside the report
		}
		return "reused the stored result, as " + oneLine(e.Message), false
	case worker.EventResult:
		notes := storedFiles(e.Result)
		if e.Error != nil {
			notes = append([]string{oneLine(reason(e.Result))}, notes...)
		}
		return strings.Join(notes, "\n  "), !b.cli.json
	}
	return oneLine(string(e.Type) + " " + e.Message), false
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
	for i, option := range q.Options {
		if slices.IndexFunc(q.Options, func(other string) bool { return strings.EqualFold(other, option) }) != i {
			option = strconv.Itoa(i + 1) // the label would choose its earlier twin
		}
		lines = append(lines, "    "+c.commandLine("answer", id, q.ID, option))
	}
	return strings.Join(lines, "\n")
}
