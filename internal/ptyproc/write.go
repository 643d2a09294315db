package ptyproc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/backend"
)

// Write types data, and returns how much of it the terminal took. Calls are
// served in order, and never interleave. It blocks while the program does not
// read, until ctx ends or the program exits ([backend.ErrExited]).
// As with any terminal, line mode silently cuts a long line.
func (p *Proc) Write(ctx context.Context, data []byte) (int, error) {
	return p.write(ctx, data, false)
}

// WriteWhole is [Proc.Write], but writes nothing and fails with [ErrLineTooLong]
// if line mode would cut any of it.
func (p *Proc) WriteWhole(ctx context.Context, data []byte) (int, error) {
	return p.write(ctx, data, true)
}

func (p *Proc) write(ctx context.Context, data []byte, whole bool) (int, error) {
	if p.writing.Lock(ctx) != nil {
		return 0, ctx.Err()
	}
	defer p.writing.Unlock()
	// The exit sets a deadline to wake us, so it is checked after this clearing.
	_ = p.term.master.SetWriteDeadline(time.Time{})
	if err := p.interruption(ctx); err != nil {
		return 0, err
	}
	var mode *unix.Termios
	err := p.term.control(func(fd int) (err error) {
		mode, err = readMode(fd)
		return err
	})
	if err == nil && whole {
		err = checkLines(mode, p.line, data)
	}
	if err != nil {
		return 0, err
	}
	n, err := p.send(ctx, data)
	p.line, _ = measureLines(mode, p.line, data[:n])
	return n, err
}

func (p *Proc) send(ctx context.Context, data []byte) (int, error) {
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(woken)
		_ = p.term.master.SetWriteDeadline(time.Now())
	})
	n, err := p.term.master.Write(data)
	if !stop() {
		<-woken // Otherwise its deadline could hit the next write.
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = p.interruption(ctx)
	}
	return n, err
}

func (p *Proc) interruption(ctx context.Context) error {
	if exit, exited := p.Exit(); exited {
		return fmt.Errorf("%w with %v", backend.ErrExited, exit)
	}
	return ctx.Err()
}
