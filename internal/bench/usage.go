package main

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/proctree"
)

// liveHeap counts goroutines' stacks too.
func liveHeap() int {
	runtime.GC()
	runtime.GC() // The first only ages what pools hold.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

// ownCPUTime includes that of the children that we have reaped.
func ownCPUTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		check(syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// cpuTime sums the CPU time of those pids that exist. It needs Linux.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		// This is the id that clock_getcpuclockid gives. /proc counts only in steps of 10 ms.
		var spent unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &spent) == nil {
			total += time.Duration(spent.Nano())
		}
	}
	return total
}

// relatives returns roots and all their descendants, less this process. It needs Linux.
func relatives(roots ...int) (pids []int) {
	for _, entry := range must(os.ReadDir("/proc")) {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			line, _ := proctree.Ancestors(pid)
			if slices.ContainsFunc(append(line, pid), func(p int) bool { return slices.Contains(roots, p) }) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// cpuShare is a way whose time is the CPU time that we and pids spend in each second of during.
func cpuShare(name string, pids []int, during func()) *way {
	return &way{name: name, rounds: 3, do: func(float64) time.Duration {
		// Reading a thousand clocks costs more than idling does, so ours is read innermost.
		before := cpuTime(pids) + ownCPUTime()
		wall := timed(during)
		return time.Duration(float64(ownCPUTime()+cpuTime(pids)-before) / wall.Seconds())
	}}
}
