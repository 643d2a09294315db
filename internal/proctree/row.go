package proctree

import (
	"fmt"

	"github.com/panekit/panekit/internal/execspec"
)

// A Row is one running process and its place among the others.
type Row struct {
	Process
	Parent, Group, Session int
}

// Rows returns the running processes that match.
func Rows(match func(Row) bool) ([]Row, error) {
	entries, err := list(noMarkers)
	if err != nil {
		return nil, fmt.Errorf("read the process table: %w", err)
	}
	var rows []Row
	for _, e := range entries {
		if row := (Row{e.Process, e.parent, e.group, e.session}); !e.exited && match(row) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Getenv returns a variable that p started with, or "" if it has none that we may see.
func (p Process) Getenv(name string) string {
	value, _ := variableOf(p.PID, name)
	return value
}

// Marker returns the marker in p's environment, as [Process.Getenv] does.
func (p Process) Marker() string { return p.Getenv(execspec.MarkerVar) }
