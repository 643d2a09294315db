package backendtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// memoryGrace is how long a program that ignores signals outlives the request to end.
const memoryGrace = 500 * time.Millisecond

// A memoryProcess is a running [Program] and its terminal.
type memoryProcess struct {
	ref      backend.Ref
	stream   *stream.Stream
	life     context.Context
	stop     context.CancelFunc
	typed    chan struct{}
	resized  chan struct{}
	stubborn atomic.Bool
	killed   atomic.Bool
	lost     atomic.Bool

	// status is set before done is closed.
	status backend.Exit
	done   chan struct{}

	// mu is taken before the stream's lock, and inputMu after it.
	mu       sync.Mutex
	termSize screen.Size
	inputMu  sync.Mutex
	input    bytes.Buffer
}

func startInMemory(ref backend.Ref, program Program, cmd execspec.Command) (*memoryProcess, error) {
	proc := &memoryProcess{
		ref: ref, termSize: cmd.Size,
		typed: make(chan struct{}, 1), resized: make(chan struct{}, 1), done: make(chan struct{}),
	}
	var err error
	if proc.stream, err = stream.New(stream.Options{Size: cmd.Size, Reply: proc.deliver}); err != nil {
		return nil, err
	}
	proc.life, proc.stop = context.WithCancel(context.Background())
	go func() {
		// Deferred, so that a program that calls t.Fatal still ends its pane.
		defer proc.finish()
		proc.status = backend.ExitUnknown
		proc.status = program(proc.life, &Process{
			ReadWriter: proc, Args: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir, Resized: proc.resized, host: proc,
		})
	}()
	return proc, nil
}

func (p *memoryProcess) finish() {
	if p.killed.Load() {
		p.status = signalled(syscall.SIGKILL)
	}
	p.stop()
	// Whoever learns of the exit from the stream must find it in Liveness too.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stream.End(backend.ErrExited)
	close(p.done)
}

func (p *memoryProcess) exited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// end plays TERM, and KILL for a program that ignores it.
func (p *memoryProcess) end(ctx context.Context) error {
	if p.stubborn.Load() {
		select {
		case <-p.done:
		case <-ctx.Done():
		case <-time.After(memoryGrace):
		}
		p.killed.Store(true)
	}
	p.stop()
	select {
	case <-p.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *memoryProcess) lose() {
	p.lost.Store(true)
	p.stream.End(backend.ErrLost)
	p.stop()
	<-p.done
}

func (p *memoryProcess) deliver(data []byte) {
	p.inputMu.Lock()
	defer p.inputMu.Unlock()
	p.input.Write(data)
	await.Nudge(p.typed)
}

func (p *memoryProcess) Read(buf []byte) (int, error) {
	for p.life.Err() == nil {
		p.inputMu.Lock()
		n, err := p.input.Read(buf)
		p.inputMu.Unlock()
		if err == nil {
			return n, nil
		}
		select {
		case <-p.typed:
		case <-p.life.Done():
		}
	}
	return 0, io.EOF
}

func (p *memoryProcess) Write(data []byte) (int, error) { return p.stream.Write(data) }

func (p *memoryProcess) resize(size screen.Size) error {
	if p.exited() {
		return backend.ErrExited
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.stream.Resize(size); err != nil {
		return err
	}
	p.termSize = size
	await.Nudge(p.resized)
	return nil
}

func (p *memoryProcess) size() screen.Size {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.termSize
}

func (p *memoryProcess) pid() int { return 0 }

func (p *memoryProcess) ignoreSignals() { p.stubborn.Store(true) }

func (p *memoryProcess) spawn([]string) (int, error) {
	return 0, fmt.Errorf("%w: a program in memory cannot start a process", errors.ErrUnsupported)
}

func (p *memoryProcess) raise(syscall.Signal) {}

func (p *memoryProcess) replace([]string) error { return nil }
