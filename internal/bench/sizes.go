package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

func sizeTable() table {
	return table{[]string{"Call", "Small", "Large", "Growth"}, []row{
		{"screen", screenSizes},
		{"profile", profileSizes},
		{"report", reportSizes},
		{"headless", headlessSizes},
		{"hook", hookSizes},
		{"input", inputSizes},
		{"pane", paneSizes},
		{"crowd", crowdSizes},
		{"worker", workerSizes},
		{"cli-run", runSizes},
		{"cli-live", liveSizes},
		{"cli-batch", batchSizes},
		{"cli-screen", explainSizes},
	}}
}

// A scale is a kind of input, from a usual size to the largest.
type scale struct {
	small, large int
	show         func(n int) string
}

func byteScale(small, large int) scale { return scale{small, large, inBytes} }
func promptScale() scale               { return byteScale(100, 1<<20) }
func reportScale() scale               { return byteScale(2<<10, report.DefaultMaxBytes) }
func profileScale() scale              { return byteScale(4<<10, 1<<20) }

func countScale(small, large int) scale {
	return scale{small, large, func(n int) string { return fmt.Sprint(n) }}
}

// screenScale counts cells: see [square].
func screenScale() scale {
	return scale{100 * 100, screen.MaxCols * screen.MaxRows, func(n int) string { return square(n).String() }}
}

func square(cells int) screen.Size {
	side := 1
	for side*side < cells {
		side++
	}
	return screen.Size{Cols: side, Rows: side}
}

// A step is something to time. Its result is the time that counts.
type step func() time.Duration

// whole makes a step of all of f.
func whole(f func()) step { return func() time.Duration { return timed(f) } }

// grow times a call at both ends of a scale, and at a quarter of the large end.
// Each time is the best of a few. Growth is the large time over that last, so 4 is linear and 16 quadratic.
func (r *rig) grow(call string, s scale, prepare func(r *rig, n int) step) {
	r.growAll([]string{call}, s, func(r *rig, n int) []step { return []step{prepare(r, n)} })
}

// growAll is grow for several calls that share their preparation.
func (r *rig) growAll(calls []string, s scale, prepare func(r *rig, n int) []step) {
	r.scope(func(r *rig) {
		var bySize [][]*way
		for _, n := range r.sizes(s) {
			bySize = append(bySize, r.stepWays(calls, s.show(n), prepare(r, n)))
		}
		r.interleave(slices.Concat(bySize...)...)
		r.reportGrowth(calls, s, bySize)
	})
}

// growApart is growAll for sizes that would disturb each other, and so cannot be interleaved.
func (r *rig) growApart(calls []string, s scale, prepare func(r *rig, n int) []step) {
	var bySize [][]*way
	for _, n := range r.sizes(s) {
		r.scope(func(r *rig) {
			ways := r.stepWays(calls, s.show(n), prepare(r, n))
			r.interleave(ways...)
			bySize = append(bySize, ways)
		})
	}
	r.reportGrowth(calls, s, bySize)
}

func (r *rig) sizes(s scale) []int { return []int{s.small, s.large / 4, s.large}[:r.pick(3, 1)] }

func (r *rig) stepWays(calls []string, size string, steps []step) (ways []*way) {
	for i, do := range steps {
		ways = append(ways, &way{name: calls[i] + " at " + size, rounds: r.pick(5, 1), do: func(float64) time.Duration { return do() }})
	}
	return ways
}

func (r *rig) reportGrowth(calls []string, s scale, bySize [][]*way) {
	large := len(bySize) - 1
	for i, call := range calls {
		cell := func(at int) string { return s.show(r.sizes(s)[at]) + ": " + span(bySize[at][i].best()) }
		r.line(call, cell(0), cell(large), number(float64(bySize[large][i].best())/float64(bySize[large/2][i].best()))+"x")
	}
}
