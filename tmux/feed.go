package tmux

import (
	"context"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/launcher"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// A feed is what this process knows of one pane. All its handles share it, and it
// outlasts a connection.
type feed struct {
	ref backend.Ref
	tag tag
	// server is the instance of the server that the pane is on.
	server string
	// first is the pane's first process. In a pane that we opened, that is the launcher.
	first proctree.Process
	tty   string
	// launch is nil if panekit did not open the pane, or its files have been deleted.
	launch *launcher.Launcher
	stream *stream.Stream
	typing await.Mutex
	// drawn closes once the stream holds the pane's screen.
	drawn     chan struct{}
	markDrawn func()
	// life ends with [backend.ErrExited] or [backend.ErrLost], after the stream has.
	life context.Context
	end  context.CancelCauseFunc

	// These are guarded by the backend's mu.
	controlSession *controlSession
	window         string
	handles        int

	mu      sync.Mutex
	size    screen.Size
	exit    backend.Exit
	gone    bool
	program proctree.Process
	scanner *launcher.Scanner
	// While buffering is above zero, output is kept in buffered. Output can arrive ahead of the answer
	// to a query, such as the pane's size, that is needed to draw it.
	buffering int
	buffered  []byte
	// skipping says that output is of no use, because a capture will replace it.
	skipping bool
	sync     syncState
}

func (b *Backend) newFeed(cs *controlSession, t tag, size screen.Size) (*feed, error) {
	s, err := stream.New(stream.Options{Size: size, RingSize: b.opts.RingSize})
	if err != nil {
		return nil, err
	}
	f := &feed{ref: b.ref(t), tag: t, server: cs.instance, stream: s, size: size, typing: await.NewMutex(), drawn: make(chan struct{})}
	f.markDrawn = sync.OnceFunc(func() { close(f.drawn) })
	f.life, f.end = context.WithCancelCause(context.Background())
	return f, nil
}

func (f *feed) launchedBy(l *launcher.Launcher) { f.launch, f.scanner = l, l.Scanner() }

// output takes the pane's next bytes. It reports whether they show that the last
// capture fell inside a character, whose first bytes tmux does not give.
func (f *feed) output(data []byte) (cut bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sync.fresh && !f.skipping && len(data) > 0 {
		f.sync.fresh = false
		if utf8.RuneStart(data[0]) || f.sync.retries == maxRetries {
			f.sync.retries = 0
		} else {
			f.sync.retries++
			return true
		}
	}
	switch {
	case f.skipping:
	case f.buffering > 0:
		f.buffered = append(f.buffered, data...)
	default:
		f.write(data)
	}
	return false
}

// write, finish, flush and resize need f.mu.
func (f *feed) write(data []byte) {
	var exit backend.Exit
	var exited bool
	if f.scanner != nil {
		data, exit, exited = f.scanner.Scan(data)
	}
	_, _ = f.stream.Write(data)
	if exited {
		f.finish(exit)
	}
}

func (f *feed) finish(exit backend.Exit) {
	if f.life.Err() != nil {
		return
	}
	if f.scanner != nil {
		_, _ = f.stream.Write(f.scanner.Flush())
	}
	f.exit = exit
	f.stream.End(backend.ErrExited)
	f.end(fmt.Errorf("%w with %v", backend.ErrExited, exit))
}

func (f *feed) flush() {
	buffered := f.buffered
	f.buffered = nil
	f.write(buffered)
}

func (f *feed) resize(size screen.Size) error {
	if size == f.size {
		return nil
	}
	if err := f.stream.Resize(size); err != nil {
		return err
	}
	f.size = size
	return nil
}

func (f *feed) startBuffering() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.buffering++
}

func (f *feed) stopBuffering() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.buffering--
	if f.buffering == 0 {
		f.flush()
	}
}

// exited ends the feed when the launcher will not announce the exit. A status that the launcher
// has recorded is preferred to exit.
func (f *feed) exited(exit backend.Exit) {
	if recorded, ok := f.recordedExit(); ok {
		exit = recorded
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.flush()
	f.finish(exit)
}

func (f *feed) recordedExit() (backend.Exit, bool) {
	if f.launch == nil {
		return 0, false
	}
	exit, ok, err := f.launch.Exit()
	return exit, ok && err == nil
}

func (f *feed) lose(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := fmt.Errorf("%w: pane %s: %v", backend.ErrLost, f.ref.Pane, cause) //nolint:errorlint // the cause may match another sentinel
	f.stream.End(err)
	f.end(err)
}

// identify returns the program's process, which is zero until it has started.
func (f *feed) identify() proctree.Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.program.PID != 0 || f.launch == nil {
		return f.program
	}
	pid, ok, err := f.launch.PID()
	if !ok || err != nil {
		return f.program
	}
	f.program.PID = pid
	process, err := proctree.Identify(pid)
	if err != nil {
		return f.program
	}
	// The id was still the program's if its launcher runs and has yet to record an exit.
	running, _ := f.first.Running()
	_, ended := f.recordedExit()
	if running && !ended {
		f.program = process
	}
	return f.program
}
