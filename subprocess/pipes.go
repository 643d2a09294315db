package subprocess

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/await"
)

// pipeCapacity is the most that an unprivileged program can make a pipe hold.
const pipeCapacity = 1 << 20

// pipes are a headless program's stdin, stdout and stderr, in that order.
type pipes struct {
	ours, theirs []*os.File
	// drained receives once for each output that has ended.
	drained chan struct{}
	pumps   sync.WaitGroup
}

func openPipes() (*pipes, error) {
	p := &pipes{drained: make(chan struct{}, 2)}
	for fd := range 3 {
		ours, theirs, err := os.Pipe()
		if err != nil {
			p.close()
			return nil, err
		}
		if fd == 0 {
			ours, theirs = theirs, ours
		}
		p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	}
	return p, nil
}

func (p *pipes) outputs() []*os.File { return p.ours[1:] }

// pump starts moving bytes, once the program has its ends.
func (p *pipes) pump(stdin string, stdout, stderr io.Writer) {
	closeAll(p.theirs)
	p.pumps.Go(func() {
		_, _ = p.ours[0].WriteString(stdin)
		_ = p.ours[0].Close()
	})
	for i, to := range []io.Writer{stdout, stderr} {
		p.pumps.Go(func() {
			drain(p.outputs()[i], to)
			p.drained <- struct{}{}
		})
	}
}

// drain copies to end of file. A deadline ends the waiting, but what the pipe holds by then is still copied.
func drain(from *os.File, to io.Writer) {
	if _, err := io.Copy(to, from); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	conn, err := from.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		rest := make([]byte, pipeCapacity)
		if n, _ := unix.Read(int(fd), rest); n > 0 {
			_, _ = to.Write(rest[:n])
		}
	})
}

// awaitEnd waits, for no longer than bound, until nothing has the outputs open.
func (p *pipes) awaitEnd(ctx context.Context, bound time.Duration) {
	ctx, cancel := await.WithTimeout(ctx, bound)
	defer cancel()
	for range p.outputs() {
		select {
		case <-p.drained:
		case <-ctx.Done():
		}
	}
}

// close does not wait for the pipes' writers to close their ends, since one may be a process that
// we cannot end.
func (p *pipes) close() {
	for _, file := range p.ours {
		_ = file.SetDeadline(time.Now())
	}
	p.pumps.Wait()
	closeAll(p.ours)
	closeAll(p.theirs)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
