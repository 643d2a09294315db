package herdr_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/testshim/fakeherdr"
)

func realRig(b *testing.B) *rig {
	if os.Getenv("PANEKIT_TEST_HERDR") == "" {
		b.Skip("timing the fake would say nothing; set PANEKIT_TEST_HERDR")
	}
	r := newRig(b, fakeherdr.Options{}, herdr.Options{})
	r.ctx = b.Context()
	return r
}

// cli is the baseline: one herdr process for a call.
func (r *rig) cli(args ...string) string {
	cmd := exec.Command(r.Real, args...)
	cmd.Env = r.Env()
	return string(must(cmd.Output())(r))
}

// compare times each way in turn, and reports their medians and 95th percentiles.
func compare(b *testing.B, ways map[string]func()) {
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, way := range ways {
			began := time.Now()
			way()
			times[name] = append(times[name], time.Since(began))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1e6, name+"-p50-µs")
		b.ReportMetric(all[len(all)*95/100].Seconds()*1e6, name+"-p95-µs")
		quick, _ := slices.BinarySearch(all, 100*time.Millisecond)
		b.ReportMetric(100*float64(len(all)-quick)/float64(len(all)), name+"-over-100ms-%")
	}
}

func BenchmarkKeys(b *testing.B) {
	r := realRig(b)
	pane := r.open("job", record)
	compare(b, map[string]func(){
		"panekit": func() { r.ok(pane.Keys(r.ctx, "x")) },
		"process": func() { r.cli("pane", "send-keys", pane.Ref().Pane, "x") },
	})
	r.receives(pane, strings.Repeat("xx", b.N))
}

func BenchmarkScreenRead(b *testing.B) {
	r := realRig(b)
	pane := r.open("job", "seq -f 'line %g of a screen that is about as full as that of an agent at work' 60; "+echo)
	want := r.Screen(pane.Ref().Pane)
	same := func(text string) {
		if strings.TrimSpace(strings.ReplaceAll(text, "\r", "")) != strings.TrimSpace(want) {
			b.Fatalf("read %q, want %q", text, want)
		}
	}
	compare(b, map[string]func(){
		"snapshot": func() { same(must(pane.Snapshot(r.ctx))(r).Text()) },
		"socket":   func() { same(must(herdr.ReadFromServer(r.ctx, pane))(r)) },
		"process":  func() { same(r.cli("pane", "read", pane.Ref().Pane, "--source", "visible", "--format", "ansi")) },
	})
}

// BenchmarkKeyToScreen times a key from its sending until its effect has been read.
// The baseline reads again and again with no pause, which no peer does.
func BenchmarkKeyToScreen(b *testing.B) {
	r := realRig(b)
	pane := r.open("job", `stty -echo; echo ready; n=0; while read -r line; do n=$((n+1)); printf '\rturn %d.' $n; done`)
	turns := 0
	next := func() string {
		turns++
		return fmt.Sprintf("turn %d.", turns)
	}
	compare(b, map[string]func(){
		"panekit": func() {
			r.ok(pane.Keys(r.ctx, backend.Enter))
			r.shows(pane, next())
		},
		"process": func() {
			r.cli("pane", "send-keys", pane.Ref().Pane, "enter")
			for want := next(); !strings.Contains(r.cli("pane", "read", pane.Ref().Pane, "--source", "visible"), want); {
			}
		},
	})
}

func BenchmarkOpenAndDestroy(b *testing.B) {
	r := realRig(b)
	compare(b, map[string]func(){"panekit": func() { r.ok(r.open("job", echo).Destroy(r.ctx)) }})
}
