package ptyproc_test

import (
	"context"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/screen"
)

//go:noinline
func growStack() {
	var frame [100 << 10]byte
	runtime.KeepAlive(&frame)
}

// The fault is rare, so only the full size is likely to show it.
func TestStressOpenGetsItsOwnTerminalWhileTheCollectorShrinksStacks(t *testing.T) {
	each := 1000
	if os.Getenv("PANEKIT_STRESS") == "1" {
		each = 100_000
	}
	size := screen.Size{Cols: 80, Rows: 24}
	first := awaittest.Must(ptyproc.Open(size)) // After it, no terminal is number 0.
	defer first.Close()
	ctx, stop := context.WithCancel(t.Context())
	var collector, openers sync.WaitGroup
	collector.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
		}
	})
	for range 4 {
		openers.Go(func() {
			for range each {
				growStack()
				term, err := ptyproc.Open(size)
				if err != nil {
					t.Error(err)
					return
				}
				term.Close()
			}
		})
	}
	openers.Wait()
	stop()
	collector.Wait()
}
