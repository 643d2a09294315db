package proctree

import "fmt"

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

// Marker returns the marker in p's environment, or "" if it has none that we may see.
func (p Process) Marker() string {
	marker, _ := markerOf(p.PID)
	return marker
}
