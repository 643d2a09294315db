package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/bench/sample"
)

func tmuxFlood(r *rig) {
	if r.tmux == "" {
		return
	}
	log := sample.Lines(sample.PlainLog, r.pick(8<<20, 64<<10))
	want := sample.AsPrinted(log)
	argv := sh(`stty -echo; echo ready.; while read -r _; do cat "$1"; done`, r.file("log", log))
	var got bytes.Buffer
	// flooding makes a way of flood, which fills got.
	flooding := func(name string, flood func()) *way {
		return &way{name: name, rounds: 7, do: func(float64) time.Duration {
			got.Reset()
			got.Grow(len(want))
			took := timed(flood)
			same("the output", got.String(), want)
			return took
		}}
	}

	pane := r.open(r.backend("tmux"), argv...)
	r.shows(pane, "ready.")
	ours := flooding("panekit", func() {
		_, cursor, err := pane.Position(r.ctx)
		check(err)
		check(pane.Keys(r.ctx, backend.Enter))
		for got.Len() < len(want) {
			chunk := must(pane.Output(r.ctx, cursor))
			if chunk.Missed {
				failf("the reader fell a whole ring behind; run this row on a quieter machine")
			}
			got.Write(chunk.Raw)
			cursor = chunk.Next
		}
	})

	attached := r.peerServer(argv...)
	attached.shows("%0", "ready.")
	c := attached.minimalClient()
	c.output = &got
	minimal := flooding(minimalName, func() {
		for c.call("send-keys -t %0 Enter"); got.Len() < len(want); {
			c.next()
		}
	})

	piped, path := r.peerServer(argv...), filepath.Join(r.dir(), "fifo")
	check(syscall.Mkfifo(path, 0o600))
	fifo := must(os.OpenFile(path, os.O_RDWR, 0))
	defer fifo.Close()
	// No context ends a read of a file.
	defer context.AfterFunc(r.ctx, func() { _ = fifo.Close() })()
	piped.shows("%0", "ready.")
	piped.call("pipe-pane", "-t", "%0", "exec cat >"+path)
	pipe := flooding("`pipe-pane`", func() {
		piped.call("send-keys", "-t", "%0", "Enter")
		must(io.CopyN(&got, fifo, int64(len(want))))
	})

	r.interleave(ours, minimal, pipe)
	r.report(result{
		what: "Flood from one tmux pane, tail only", ours: ours, baselines: []*way{minimal, pipe}, bytes: len(want),
		target: "0.9x", met: ours.lead(minimal) >= 0.9,
	})
}

// ptyFlood times cat from its start to the last screen. Our reader takes every change on the way.
func ptyFlood(r *rig) {
	b := r.backend("subprocess")
	for _, load := range [][2]string{{"plain", sample.PlainLog}, {"coloured", sample.ColouredLog}} {
		log := sample.Lines(load[1], r.pick(16<<20, 64<<10))
		argv, size := sh(`cat "$1"; exec cat`, r.file("log", log)), len(sample.AsPrinted(log))
		lines := strings.Split(log, "\n")
		want := ansi.Strip(strings.Join(lines[len(lines)-paneRows:len(lines)-1], "\n"))
		bare := func(output io.Writer) time.Duration {
			all := &countdown{output, size, make(chan struct{})}
			return timed(func() {
				r.barePty(argv, nil, all)
				select {
				case <-all.done:
				case <-r.ctx.Done():
					check(context.Cause(r.ctx))
				}
			})
		}
		ours := &way{name: "panekit", rounds: 7, do: func(float64) time.Duration {
			var pane backend.Pane
			took := timed(func() {
				pane = r.open(b, argv...)
				r.showsThat(pane, func(text string) bool { return text == want })
			})
			check(pane.Destroy(r.ctx))
			return took
		}}
		emulated := &way{name: "bare vt10x", rounds: 7, do: func(float64) time.Duration {
			term := bareVT()
			took := bare(term)
			same("the screen", bareText(term), want)
			return took
		}}
		read := &way{name: "bare pty read", rounds: 7, do: func(float64) time.Duration { return bare(io.Discard) }}
		r.interleave(ours, emulated, read)
		r.report(result{
			what: "Flood on a pty, screen kept right, " + load[0], ours: ours, baselines: []*way{emulated, read}, bytes: size,
			target: "3x", met: ours.lead(emulated) >= 3,
		})
	}
}

// A countdown passes bytes on, and closes done once they number left.
type countdown struct {
	io.Writer
	left int
	done chan struct{}
}

func (c *countdown) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	if c.left -= len(p); c.left == 0 {
		close(c.done)
	}
	return n, err
}
