package status

import "testing"

func TestProcessesOfOneTickAreOrderedAcrossAWrapOfPIDs(t *testing.T) {
	for _, c := range []struct{ earlier, later process }{
		{process{PID: 900, Start: 1}, process{PID: 400, Start: 2}},
		{process{PID: 400, Start: 1}, process{PID: 900, Start: 1}},
		{process{PID: 32761, Start: 1}, process{PID: 391, Start: 1}},
		{process{PID: 99990, Start: 1}, process{PID: 120, Start: 1}},
		{process{PID: 4194300, Start: 1}, process{PID: 301, Start: 1}},
	} {
		if !c.later.after(c.earlier) || c.earlier.after(c.later) || c.later.after(c.later) {
			t.Errorf("%+v does not come just before %+v", c.earlier, c.later)
		}
	}
}
