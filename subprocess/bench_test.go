package subprocess_test

import (
	"testing"
	"time"

	"github.com/panekit/panekit/subprocess"
)

func BenchmarkOpenAndDestroy(b *testing.B) {
	host := newBackend(b, subprocess.Options{})
	var opening time.Duration
	for b.Loop() {
		began := time.Now()
		pane := open(b, host, "job", []string{"cat"})
		opening += time.Since(began)
		ok(b, pane.Destroy(b.Context()))
	}
	b.ReportMetric(opening.Seconds()*1000/float64(b.N), "open-ms")
}
