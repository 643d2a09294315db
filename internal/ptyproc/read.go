package ptyproc

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The kernel hands over about 4 KiB at a time, but an emulator can skip what
	// scrolls off only within one write. So once floodSize bytes come at once,
	// more are gathered for up to floodWait. Less than that is never delayed.
	batchSize = 64 << 10
	floodSize = 2 << 10
	floodWait = 2 * time.Millisecond

	// After the program's exit, what it left behind may keep the terminal open
	// and write to it. That is followed for drainWait. What the kernel still
	// holds then is read too, which is far less than drainBatches batches.
	drainWait    = 100 * time.Millisecond
	drainBatches = 4
)

// A batch is output that has been read and not yet passed on.
type batch struct {
	buf []byte
	// hungUp says that at the last read nothing had the program's end open.
	hungUp bool
}

func (b *batch) full() bool { return len(b.buf) == cap(b.buf) }

// fill reads what is there, without waiting.
func (b *batch) fill(fd uintptr) {
	for !b.full() {
		n, err := unix.Read(int(fd), b.buf[len(b.buf):cap(b.buf)])
		if n > 0 {
			b.buf = b.buf[:len(b.buf)+n]
		} else if !errors.Is(err, unix.EINTR) {
			b.hungUp = !errors.Is(err, unix.EAGAIN)
			return
		}
	}
}

func (b *batch) flush(to io.Writer) {
	if len(b.buf) > 0 {
		_, _ = to.Write(b.buf)
		b.buf = b.buf[:0]
	}
}

// copyOutput returns when the program has exited and its output is all read, or the terminal is closed.
func (p *Proc) copyOutput(to io.Writer) {
	b := &batch{buf: make([]byte, 0, batchSize)}
	// A hangup is no end here: it can come before the last bytes, and a program can reopen its terminal.
	some := func(fd uintptr) bool { b.fill(fd); return len(b.buf) > 0 }
	all := func(fd uintptr) bool { b.fill(fd); return b.full() || b.hungUp }
	master, conn := p.term.master, p.term.conn

	// The exit sets a deadline to wake us, so it is checked after each clearing of ours.
	for !p.hasExited() {
		if err := conn.Read(some); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if len(b.buf) >= floodSize && !b.full() {
			_ = master.SetReadDeadline(time.Now().Add(floodWait))
			_ = conn.Read(all)
			_ = master.SetReadDeadline(time.Time{})
		}
		b.flush(to)
	}

	_ = master.SetReadDeadline(time.Now().Add(drainWait))
	for b.hungUp = false; !b.hungUp && conn.Read(all) == nil; {
		b.flush(to)
	}
	// One empty read does not prove that the kernel holds nothing more, so these never stop early.
	for range drainBatches {
		_ = conn.Control(b.fill)
		b.flush(to)
	}
}
