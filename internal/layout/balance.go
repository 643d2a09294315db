package layout

// A Share says where a worker's lower edge belongs, in both of the ways that
// multiplexers take it.
type Share struct {
	ID string
	// Rows is the worker's height.
	Rows int
	// Ratio is its part of the split between itself and all the workers below.
	Ratio float64
}

// Balance returns the shares that give stacked workers equal heights, to be
// applied in order. Only edges between two workers move, so a stack's lowest
// worker has no share, and neither has any in a stack that is even already.
func Balance(workers []Pane) []Share {
	var shares []Share
	for _, stack := range stacks(workers) {
		rows := totalRows(stack)
		if even(stack) {
			continue
		}
		for i, p := range stack[:len(stack)-1] {
			left := len(stack) - i
			shares = append(shares, Share{ID: p.ID, Rows: rows / left, Ratio: 1 / float64(left)})
			rows -= rows / left
		}
	}
	return shares
}

func even(stack []Pane) bool {
	low, high := stack[0].Rows, stack[0].Rows
	for _, p := range stack {
		low, high = min(low, p.Rows), max(high, p.Rows)
	}
	return high-low <= 1
}
