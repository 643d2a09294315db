package herdr_test

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
)

// field returns the nth word that follows label in a file of /proc, as a number.
func field(path, label string, n int) float64 {
	data, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(data), label)
	value, _ := strconv.ParseFloat(strings.Fields(rest)[n], 64)
	return value
}

// cpuSeconds counts threads that have ended too: herdr has one for each request.
func cpuSeconds(dirs []string) (total float64) {
	const user, system, ticksPerSecond = 11, 12, 100
	for _, dir := range dirs {
		total += field(dir+"/stat", ") ", user) + field(dir+"/stat", ") ", system)
	}
	return total / ticksPerSecond
}

func memoryKiB(dirs []string) (total float64) {
	for _, dir := range dirs {
		total += field(dir+"/smaps_rollup", "Pss:", 0)
	}
	return total
}

func heapKiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1024
}

// BenchmarkIdle gives the cost of 20 still panes, each iteration being a second.
// herdr-alone is the server with the same panes once we have let go of them.
func BenchmarkIdle(b *testing.B) {
	const count = 20
	r := realRig(b)
	heap := heapKiB()
	var panes []backend.Pane
	for i := range count {
		panes = append(panes, r.open(fmt.Sprint(i), echo))
	}
	groups := map[string][]string{"panekit": {"/proc/self"}, "herdr": {fmt.Sprint("/proc/", r.PID())}}
	for _, pane := range panes {
		groups["observers"] = append(groups["observers"], commandsWith(pane.Ref().Instance+"\x00")...)
	}
	measure := func(suffix string, idle func()) {
		time.Sleep(3 * time.Second) // The looks that follow a change die down.
		before, began := map[string]float64{}, time.Now()
		for name, dirs := range groups {
			before[name] = cpuSeconds(dirs)
		}
		idle()
		for name, dirs := range groups {
			b.ReportMetric(100*(cpuSeconds(dirs)-before[name])/time.Since(began).Seconds(), name+suffix+"-core-%")
		}
	}
	measure("", func() {
		for b.Loop() {
			time.Sleep(time.Second)
		}
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((heapKiB()-heap)/count, "heap-KiB/pane")
	b.ReportMetric(memoryKiB(groups["observers"])/count, "observer-KiB/pane")
	r.ok(r.b.Close())
	groups = map[string][]string{"herdr": groups["herdr"]}
	measure("-alone", func() { time.Sleep(time.Duration(b.N) * time.Second) })
}
