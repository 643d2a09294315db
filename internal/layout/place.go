// Package layout decides where a worker's pane goes beside its caller, how
// workers share their column, and what they are called. It only computes: a
// backend reads the geometry, and acts on the answer under a lock for that caller.
//
//	plan := layout.Place(caller, workers) // split plan.Target, or open a tab
//	shares := layout.Balance(workers)     // after a worker comes or goes
package layout

import (
	"cmp"
	"slices"
)

const (
	// minRows is the least height that a worker is given. An agent's trust dialog needs about 17.
	minRows = 20
	// wideCols is the width from which a caller is split side by side.
	wideCols = 100
	// border is the most that a multiplexer draws between two panes.
	border = 1
)

// A Pane is a rectangle of cells in the caller's window or tab.
type Pane struct {
	ID         string
	Left, Top  int
	Cols, Rows int
}

// Split is a way to make room for a pane.
type Split uint8

// The values of a [Split].
const (
	Tab   Split = iota // split nothing: open a window or tab
	Right              // the new pane takes the target's right half
	Down               // the new pane takes the target's lower half
)

// A Plan says where a new worker goes.
type Plan struct {
	Split Split
	// Target is the ID of the pane to split. It is empty for [Tab].
	Target string
}

// Place plans the next worker. workers are those already beside the caller, in
// its window, in any order. A caller whose size could not be read has none.
//
// The first worker splits the caller, and each later one the lowest worker. A tab
// is used if a worker would have fewer than 20 rows once balanced.
func Place(caller Pane, workers []Pane) Plan {
	if len(workers) > 0 {
		for _, stack := range stacks(workers) {
			if fits(totalRows(stack), len(stack)+1) {
				return Plan{Down, stack[len(stack)-1].ID}
			}
		}
		return Plan{Split: Tab}
	}
	switch {
	case caller.Cols <= 0 || caller.Rows <= 0, caller.Cols >= wideCols && caller.Rows >= minRows:
		return Plan{Right, caller.ID}
	case fits(caller.Rows, 2):
		return Plan{Down, caller.ID}
	}
	return Plan{Split: Tab}
}

// fits says whether rows, less one new border, are enough for n panes.
func fits(rows, n int) bool { return rows-border >= n*minRows }

// stacks groups workers that lie directly on top of each other, each from the top.
// There is one stack unless a person has moved panes or put their own in between.
func stacks(workers []Pane) [][]Pane {
	sorted := slices.SortedFunc(slices.Values(workers), func(a, b Pane) int {
		return cmp.Or(cmp.Compare(a.Left, b.Left), cmp.Compare(a.Top, b.Top))
	})
	var all [][]Pane
	for i, p := range sorted {
		if i == 0 || !sorted[i-1].restsOn(p) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], p)
	}
	return all
}

func (p Pane) restsOn(lower Pane) bool {
	gap := lower.Top - (p.Top + p.Rows)
	return p.Left == lower.Left && p.Cols == lower.Cols && 0 <= gap && gap <= border
}

func totalRows(stack []Pane) (rows int) {
	for _, p := range stack {
		rows += p.Rows
	}
	return rows
}
