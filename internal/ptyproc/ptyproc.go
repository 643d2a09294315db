// Package ptyproc runs a program on a pseudo-terminal, loses none of its output,
// and on Linux holds no thread while it waits.
//
//	term, err := ptyproc.Open(cmd.Size)
//	defer term.Close()
//	proc, err := term.Start(cmd, output)
//	n, err := proc.Write(ctx, []byte("ls\r"))
//	<-proc.Done()
package ptyproc

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/screen"
)

// A Terminal is a pseudo-terminal for one program.
type Terminal struct {
	master, slave *os.File
	conn          syscall.RawConn // the master's
	proc          *Proc
	workers       sync.WaitGroup
}

// Open makes a terminal. The caller must close it.
func Open(size screen.Size) (*Terminal, error) {
	blocking, slave, err := openPair()
	if err != nil {
		return nil, fmt.Errorf("open a pseudo-terminal: %w; close some, or raise the system's limit", err)
	}
	defer blocking.Close()
	t := &Terminal{slave: slave}
	if t.master, err = proctree.NonBlocking(blocking); err == nil {
		t.conn, err = t.master.SyscallConn()
	}
	if err == nil {
		err = cmp.Or(t.Resize(size), useUTF8(int(slave.Fd())))
	}
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("set up a pseudo-terminal: %w", err)
	}
	return t, nil
}

// useUTF8 makes Backspace in line mode erase a whole character, as in tmux.
func useUTF8(fd int) error {
	mode, err := readMode(fd)
	if err != nil {
		return err
	}
	mode.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(fd, setMode, mode)
}

// Master returns our end of the terminal, for another process to keep open.
func (t *Terminal) Master() *os.File { return t.master }

// Name returns the path of the program's end.
func (t *Terminal) Name() string { return t.slave.Name() }

// Resize sets the size. The program gets SIGWINCH if that changed it.
func (t *Terminal) Resize(size screen.Size) error {
	return t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
	})
}

func (t *Terminal) control(f func(fd int) error) (err error) {
	closed := t.conn.Control(func(fd uintptr) { err = f(int(fd)) })
	return cmp.Or(closed, err)
}

// Start runs cmd on the terminal, with exactly cmd.Env. It may be called once.
// One goroutine writes the program's output to output, which must not keep the
// bytes nor wait for [Proc.Write]; its errors are ignored.
func (t *Terminal) Start(cmd execspec.Command, output io.Writer) (*Proc, error) {
	defer t.slave.Close()
	child, err := proctree.Spawn(cmd, true, t.slave, t.slave, t.slave)
	if err != nil {
		return nil, err
	}
	p := &Proc{Child: child, term: t, exited: make(chan struct{}), done: make(chan struct{}), writing: await.NewMutex()}
	t.proc = p
	t.workers.Go(func() {
		p.exit = child.Reap()
		close(p.exited)
		_ = t.master.SetDeadline(time.Now())
	})
	t.workers.Go(func() {
		defer close(p.done)
		p.copyOutput(output)
		<-p.exited
	})
	return p, nil
}

// Close closes the terminal, kills the program's group if the program still
// runs, and waits for it. To be gentle, or to end its strays, use proctree.End
// first. It is idempotent, but must not be called during Start.
func (t *Terminal) Close() {
	_ = t.slave.Close()
	_ = t.master.Close()
	if t.proc != nil {
		t.proc.SignalGroup(syscall.SIGKILL)
	}
	t.workers.Wait()
}
