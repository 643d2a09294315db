package proctree

import (
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of a start time. Linux keeps it at 10 ms in /proc, whatever its own clock does.
const tick = 10 * time.Millisecond

// startTime converts [Process.Start], which Linux has rounded down, to the end of that tick.
func startTime(start uint64) time.Time {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // Every supported kernel has this clock.
	return time.Now().Add(time.Duration(start+1)*tick - time.Duration(sinceBoot.Nano()))
}
