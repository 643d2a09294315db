package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	bt "github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/subprocess"
)

// BenchmarkTurnOverhead times a turn in a real pane with the default timing, from
// Send to its end being seen, less the time that the agent itself says it took.
// By the bridge, the start of the sh that reports the turn's end counts as ours.
func BenchmarkTurnOverhead(b *testing.B) {
	for _, w := range []way{"osc", "bridge", "screen"} {
		b.Run(string(w), func(b *testing.B) {
			host, err := subprocess.New(subprocess.Options{})
			if err != nil {
				b.Fatal(err)
			}
			s := newStage(b, w, host, time.Hour)
			s.size = screen.Size{Cols: 120, Rows: 40}
			s.start(bt.Agent{Default: steps(bt.Step{Work: 20 * time.Millisecond}, bt.Step{Say: "Done."})})
			s.becomes(screen.Ready)
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				s.ends(s.send(fmt.Sprint("Review change ", len(times))), screen.Ready)
				times = append(times, time.Since(began))
			}
			ended := s.entries().Of(bt.TurnEnded)
			if len(ended) != len(times) {
				b.Fatalf("saw %d turns end, and the agent ended %d", len(times), len(ended))
			}
			for i := range times {
				times[i] -= ended[i].Worked
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

// BenchmarkRules classifies screens captured at 200x60: as they are, and with a long
// answer in place of the rows above their lower half. They are text, with no cursor to go by.
func BenchmarkRules(b *testing.B) {
	captures := loadCaptures(b)
	for _, name := range builtinNames[:4] {
		for _, fill := range []string{"captured", "full"} {
			b.Run(name+"/"+fill, func(b *testing.B) {
				var snaps []*screen.Snapshot
				var rules *screen.ScreenRules
				for _, c := range captures {
					if c.agent != name || !strings.Contains(c.file, "200x60") {
						continue
					}
					snap := *c.snap
					if fill == "full" {
						lower := strings.Split(snap.Text(), "\n")
						lower = lower[max(0, len(lower)-30):]
						answer := slices.Repeat([]string{"     " + strings.Repeat("some words of an answer ", 8)}, 60-len(lower))
						snap.Lines, snap.Styles = append(answer, lower...), nil
					}
					snaps, rules = append(snaps, &snap), c.rules
				}
				for i := 0; b.Loop(); i++ {
					rules.Classify(snaps[i%len(snaps)])
				}
			})
		}
	}
}
