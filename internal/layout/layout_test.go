package layout_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/panekit/panekit/internal/layout"
)

// column stacks workers w0, w1... with a border between them.
func column(heights ...int) []layout.Pane {
	var panes []layout.Pane
	top := 0
	for i, rows := range heights {
		panes = append(panes, layout.Pane{ID: fmt.Sprint("w", i), Left: 101, Top: top, Cols: 99, Rows: rows})
		top += rows + 1
	}
	return panes
}

func TestPlace(t *testing.T) {
	right, down := layout.Plan{Split: layout.Right, Target: "me"}, layout.Plan{Split: layout.Down, Target: "me"}
	tab := layout.Plan{Split: layout.Tab}
	under := func(id string) layout.Plan { return layout.Plan{Split: layout.Down, Target: id} }
	three := column(30, 30, 30)
	for _, c := range []struct {
		name       string
		cols, rows int
		workers    []layout.Pane
		want       layout.Plan
	}{
		{"a wide caller is split to the right", 100, 20, nil, right},
		{"a narrow caller is split below", 99, 41, nil, down},
		{"a narrow, low caller gets a tab", 99, 40, nil, tab},
		{"a wide, low caller gets a tab", 200, 19, nil, tab},
		{"an unreadable caller is split to the right", 0, 0, nil, right},
		{"the second worker splits the first", 100, 41, column(41), under("w0")},
		{"no worker gets under twenty rows", 100, 40, column(40), tab},
		{"room is counted after balancing", 100, 62, column(51, 10), under("w1")},
		{"order does not matter", 100, 92, []layout.Pane{three[2], three[0], three[1]}, under("w2")},
		{"a person's pane in between is no room", 100, 92, []layout.Pane{three[0], three[2]}, tab},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := layout.Place(layout.Pane{ID: "me", Cols: c.cols, Rows: c.rows}, c.workers); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestBalance(t *testing.T) {
	split := column(50, 10, 30)
	for _, c := range []struct {
		name    string
		workers []layout.Pane
		want    []layout.Share
	}{
		{"none", nil, nil},
		{"one", column(50), nil},
		{"even already", column(30, 31, 30), nil},
		{"halved twice", column(46, 23, 22), []layout.Share{{ID: "w0", Rows: 30, Ratio: 1.0 / 3}, {ID: "w1", Rows: 30, Ratio: 0.5}}},
		{"a person's pane is left alone", []layout.Pane{split[0], split[2]}, nil},
	} {
		if diff := cmp.Diff(c.want, layout.Balance(c.workers)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestAnyWindowFillsWithEvenWorkersOfEnoughRows(t *testing.T) {
	const minRows = 20
	for rows := minRows; rows < 300; rows++ {
		heights := []int{rows}
		for layout.Place(layout.Pane{}, column(heights...)).Split == layout.Down {
			last := len(heights) - 1
			half := heights[last] / 2
			heights = append(heights[:last], half, heights[last]-half-1)
			for i, share := range layout.Balance(column(heights...)) {
				heights[i+1] += heights[i] - share.Rows
				heights[i] = share.Rows
			}
			for _, h := range heights {
				if h < minRows || h > heights[0]+1 || h < heights[0]-1 {
					t.Fatalf("%d rows gave %v", rows, heights)
				}
			}
		}
		if want := (rows + 1) / (minRows + 1); len(heights) != want {
			t.Fatalf("%d rows took %d workers, want %d", rows, len(heights), want)
		}
	}
}

func TestLabel(t *testing.T) {
	for _, c := range []struct {
		template string
		fields   layout.Fields
		want     string
	}{
		{"", layout.Fields{Agent: "a"}, ""},
		{"{task}: {agent}/{model}/{effort}", layout.Fields{Agent: "a", Model: "m", Effort: "e", Task: "t"}, "t: a/m/e"},
		{"{agent}/{model}/{effort}", layout.Fields{Agent: "a", Effort: "e"}, "a/e"},
		{"{agent}/{model}/{effort}", layout.Fields{Effort: "e"}, "e"},
		{"{agent}/{model}/{effort}", layout.Fields{Agent: "a"}, "a"},
		{"{agent}/{model}/{effort}", layout.Fields{}, ""},
		{"{agent}{model}", layout.Fields{Agent: "a/"}, "a/"},
		{"{agent} {other} {{task}}", layout.Fields{Agent: "{task}", Task: "t"}, "{task} {other} {t}"},
		{"{objective}", layout.Fields{Objective: "\ufeff\r\n \x1b[1mFix\x1b[m\tit\a\u202e\r\nnow"}, "Fix it"},
		{"{objective}", layout.Fields{Objective: strings.Repeat("é", 48)}, strings.Repeat("é", 48)},
		{"{objective}", layout.Fields{Objective: strings.Repeat("é", 49)}, strings.Repeat("é", 48) + "…"},
		{"{task}", layout.Fields{Task: strings.Repeat("日", 120)}, strings.Repeat("日", 120)},
		{"{task}", layout.Fields{Task: strings.Repeat("日", 121)}, strings.Repeat("日", 119) + "…"},
		{"{agent} {task}", layout.Fields{Agent: "a\x1b]0;", Task: "t"}, "a t"},
	} {
		if got := layout.Label(c.template, c.fields); got != c.want {
			t.Errorf("Label(%q, %+q) = %q, want %q", c.template, c.fields, got, c.want)
		}
	}
}

func FuzzLabelIsOneShortPlainLine(f *testing.F) {
	f.Add("{agent}/{model}/{effort} {objective}", "a\x1b[2J", "\xc2\x9bx\ny")
	f.Fuzz(func(t *testing.T, template, agent, objective string) {
		got := layout.Label(template, layout.Fields{Agent: agent, Objective: objective})
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > 120 || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("got %q", got)
		}
	})
}

func ExampleLabel() {
	fmt.Println(layout.Label("{agent}/{model}/{effort} {objective}", layout.Fields{
		Agent: "claude", Effort: "high", Objective: "Review the last commit\nBe brief.",
	}))
	// Output: claude/high Review the last commit
}
