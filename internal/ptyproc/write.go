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

// WriteWhole is [Proc.Write], but writes nothing if line mode would cut any of it.
func (p *Proc) WriteWhole(ctx context.Context, data []byte) (int, error) {
	return p.write(ctx, data, true)
}

func (p *Proc) write(ctx context.Context, data []byte, whole bool) (int, error) {
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	// The exit sets a deadline to wake us, so it is checked after this clearing.
	_ = p.term.master.SetWriteDeadline(time.Time{})
	if err := p.interruption(ctx); err != nil {
		return 0, err
	}
	var mode *unix.Termios
	if err := p.term.control(func(fd int) (err error) {
		mode, err = unix.IoctlGetTermios(fd, getMode)
		return err
	}); err != nil {
		return 0, fmt.Errorf("read the terminal's mode: %w", err)
	}
	if _, longest := measureLines(mode, p.line, data); whole && longest > maxLine {
		return 0, fmt.Errorf("the terminal is in line mode, which would cut a line of %d bytes to %d; "+
			"wait until the program is ready for input, or break the line", longest, maxLine)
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
		<-woken // or its deadline could hit the next write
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

// measureLines follows data typed after line bytes of an unfinished line. It
// returns the length of the line then unfinished, and of the longest on the way.
// Outside line mode both are 0.
func measureLines(mode *unix.Termios, line int, data []byte) (last, longest int) {
	if mode.Lflag&unix.ICANON == 0 {
		return 0, 0
	}
	for _, c := range data {
		switch {
		case c == '\n', c == '\r' && mode.Iflag&unix.ICRNL != 0, c == mode.Cc[unix.VEOF], c == mode.Cc[unix.VKILL],
			c == mode.Cc[unix.VINTR] && mode.Lflag&unix.ISIG != 0:
			line = 0
		case c == mode.Cc[unix.VERASE]:
			line = max(line-1, 0)
		default:
			line++
			longest = max(longest, line)
		}
	}
	return line, longest
}
