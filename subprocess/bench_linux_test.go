package subprocess_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"github.com/panekit/panekit/subprocess"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	ok(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFlood has cat print a log. Every way that keeps a screen must end with the same one.
func BenchmarkFlood(b *testing.B) {
	const lines, cols, rows = 200_000, 120, 40
	var log bytes.Buffer
	for i := range lines {
		fmt.Fprintf(&log, "%07d %s\n", i, strings.Repeat("log line ", 7)+"ends")
	}
	path := filepath.Join(b.TempDir(), "log")
	ok(b, os.WriteFile(path, log.Bytes(), 0o600))
	want := strings.Fields(log.String()[log.Len()/lines*(lines-rows+1):])

	bare := func(b *testing.B, to io.Writer) {
		cmd := exec.Command("cat", path)
		master, err := pty.Start(cmd)
		ok(b, err)
		_, _ = io.Copy(to, master) // It ends with EIO.
		ok(b, errors.Join(cmd.Wait(), master.Close()))
	}
	inPane := func(b *testing.B, watched bool) string {
		pane := open(b, newBackend(b, subprocess.Options{}), "flood", []string{"cat", path})
		if watched {
			await(b, pane, strconv.Itoa(lines-1))
		}
		_, err := pane.Wait(b.Context())
		ok(b, err)
		snap, err := pane.Snapshot(b.Context())
		ok(b, errors.Join(err, pane.Destroy(b.Context())))
		return snap.Text()
	}
	for _, way := range []struct {
		name  string
		flood func(*testing.B) (screen string)
	}{
		{"bare pty read", func(b *testing.B) string { bare(b, io.Discard); return strings.Join(want, " ") }},
		{"bare vt10x", func(b *testing.B) string {
			term := vt10x.New(vt10x.WithSize(cols, rows))
			bare(b, term)
			return term.String()
		}},
		{"pane", func(b *testing.B) string { return inPane(b, false) }},
		{"watched pane", func(b *testing.B) string { return inPane(b, true) }},
	} {
		b.Run(way.name, func(b *testing.B) {
			b.SetBytes(int64(log.Len()))
			before := cpuTime(b)
			for b.Loop() {
				if screen := way.flood(b); !slices.Equal(strings.Fields(screen), want) {
					b.Fatalf("wrong screen:\n%s", screen)
				}
			}
			b.ReportMetric(float64(b.N*log.Len())/1e6/(cpuTime(b)-before).Seconds(), "MB/cpu-s")
		})
	}
}

func heap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkIdle keeps 500 panes, each of which has filled its ring and shown its screen.
func BenchmarkIdle(b *testing.B) {
	const panes = 500
	host, empty := newBackend(b, subprocess.Options{}), heap()
	for i := range panes {
		await(b, open(b, host, strconv.Itoa(i), sh("printf '%0300000d ready' 0; exec cat")), "ready")
	}
	perPane := (heap() - empty) / panes
	debug.FreeOSMemory()
	before := cpuTime(b)
	for b.Loop() {
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(perPane/1024, "KiB/pane")
	b.ReportMetric(float64(threads(b)), "threads")
	began := time.Now()
	ok(b, host.Close())
	b.ReportMetric(time.Since(began).Seconds()*1000, "close-ms")
	b.ReportMetric(float64(threads(b)), "threads-after-close")
}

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
