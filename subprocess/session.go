package subprocess

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/ptyproc"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// A session is one program on one terminal. Any number of panes are handles on it.
type session struct {
	backend *Backend
	ref     backend.Ref
	handles stream.Handles[*pane]

	term    *ptyproc.Terminal
	proc    *ptyproc.Proc
	guarded *proctree.GuardedTree
	stream  *stream.Stream
	replies replyQueue
	// suspended receives when Ctrl-Z has been typed.
	suspended chan struct{}
	// ended is closed when the stream has the program's last output.
	ended   chan struct{}
	workers sync.WaitGroup

	sizing sync.Mutex
	size   screen.Size

	destroyRequested atomic.Bool
	destroying       await.Mutex
	destroyed        bool // under destroying
}

func (b *Backend) start(name string, cmd execspec.Command) (_ *session, err error) {
	s := &session{
		backend:    b,
		replies:    replyQueue{ready: make(chan struct{}, 1)},
		suspended:  make(chan struct{}, 1),
		ended:      make(chan struct{}),
		size:       cmd.Size,
		destroying: await.NewMutex(),
	}
	if s.stream, err = stream.New(stream.Options{Size: cmd.Size, RingSize: b.opts.RingSize, Reply: s.replies.add}); err != nil {
		return nil, err
	}
	if s.term, err = ptyproc.Open(cmd.Size); err != nil {
		return nil, err
	}
	if s.guarded, err = b.guard.Watch(cmd.Marker, s.term.Master()); err != nil {
		s.term.Close()
		return nil, err
	}
	if s.proc, err = s.term.Start(cmd.WithDefaults("TERM=xterm-256color", "COLORTERM=truecolor"), s.stream); err != nil {
		s.release()
		return nil, err
	}
	if err = s.guarded.Started(s.proc.Process); err != nil {
		defer s.release()
		return nil, errors.Join(err, b.scanner.End(context.Background(), s.proc.Tree(), 0))
	}
	s.ref = backend.Ref{Address: b.Address(), Instance: newInstance(s.proc.Process), Pane: strconv.Itoa(s.proc.PID), Name: name}
	b.opts.Logger.Debug("pane started", "name", name, "program", cmd.Path, "pid", s.proc.PID)
	s.workers.Go(s.sendReplies)
	s.workers.Go(s.resumeAfterCtrlZ)
	s.workers.Go(func() {
		<-s.proc.Done()
		exit, _ := s.proc.Exit()
		s.stream.End(fmt.Errorf("%w with %v", backend.ErrExited, exit))
		b.opts.Logger.Debug("pane exited", "name", name, "exit", int(exit))
		close(s.ended)
	})
	return s, nil
}

func (s *session) hasExited() bool {
	_, exited := s.proc.Exit()
	return exited
}

// resize changes the screen first, so that the program's redrawing lands on the new size.
func (s *session) resize(size screen.Size) error {
	s.sizing.Lock()
	defer s.sizing.Unlock()
	if s.hasExited() {
		return backend.ErrExited
	}
	if err := s.stream.Resize(size); err != nil {
		return err
	}
	s.size = size
	return s.term.Resize(size)
}

// destroy keeps a session whose processes could not all be ended, so that it can
// be tried again, unless the backend is closing.
func (s *session) destroy(ctx context.Context) error {
	s.destroyRequested.Store(true)
	// Only waiting for another's destroy can be cancelled: an ended ctx must not spare the program.
	if !s.destroying.TryLock() && s.destroying.Lock(ctx) != nil {
		return ctx.Err()
	}
	defer s.destroying.Unlock()
	if s.destroyed {
		return nil
	}
	b := s.backend
	err := b.scanner.End(ctx, s.proc.Tree(), b.opts.Grace)
	if err == nil {
		<-s.ended
	} else if !b.isClosed() {
		return err
	}
	s.release()
	s.destroyed = true
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.sessions, s.ref.Name)
	return err
}

func (s *session) release() {
	s.guarded.Release()
	s.term.Close()
	s.workers.Wait()
}
