package proctree

import "time"

// startTime converts [Process.Start].
func startTime(start uint64) time.Time { return time.Unix(0, int64(start)) }
