package main

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestEveryWayGivesTheSameAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		table table
		want  []string
	}{
		"peers": {peerTable(), []string{"| Turn overhead, screen alone, subprocess |", "| Flood on a pty", "| Rules on"}},
		"sizes": {sizeTable(), []string{"| `Paste`, subprocess |", "| `batch` |", "| `explain` |"}},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			if err := test.table.print(t.Context(), &out, "", true); err != nil {
				t.Fatalf("%v\nafter:\n%s", err, &out)
			}
			for _, want := range test.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("no line starts with %q:\n%s", want, &out)
				}
			}
			_, lines, _ := strings.Cut(out.String(), "\n\n")
			for line := range strings.Lines(lines) {
				if got := strings.Count(line, "|") - 1; got != len(test.table.columns) {
					t.Errorf("%d cells in %q", got, line)
				}
			}
		})
	}
}

func TestAWrongAnswerAndAFailedCleanupAreBothReported(t *testing.T) {
	var dir string
	wrong := table{rows: []row{{"sums", func(r *rig) {
		dir = r.dir()
		r.atEnd(func() { failf("a pane is left") })
		r.interleave(&way{name: "guess", rounds: 1, do: func(float64) time.Duration { same("the sum", 5, 4); return 0 }})
	}}}}
	err := wrong.print(t.Context(), new(strings.Builder), "", true)
	if want := `sums: guess: the sum: got "5", want "4"` + "\na pane is left"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is left: %v", dir, err)
	}
}

func TestAPatternThatMatchesNothingNamesTheRows(t *testing.T) {
	err := peerTable().print(t.Context(), new(strings.Builder), "nothing", true)
	if err == nil || !strings.Contains(err.Error(), "flood-pty") {
		t.Errorf("got %v", err)
	}
}

func TestFewRoundsAreSpreadAmongMany(t *testing.T) {
	var done int
	var phases []float64
	many := &way{rounds: 40, do: func(float64) time.Duration { done++; return time.Duration(done) }}
	few := &way{rounds: 4, do: func(phase float64) time.Duration {
		phases = append(phases, phase)
		return time.Duration(done / 10)
	}}
	(&rig{ctx: t.Context()}).interleave(many, few)
	got := []any{phases, few.times, many.median(), many.percentile(99)}
	want := []any{[]float64{0.125, 0.375, 0.625, 0.875}, []time.Duration{0, 1, 2, 3}, time.Duration(20), time.Duration(40)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
