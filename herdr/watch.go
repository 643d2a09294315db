package herdr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

const (
	// After a change the pane is polled again this soon, and then at doubling intervals. Its title and
	// its agent status change after the screen does, and herdr announces neither.
	afterChange = 25 * time.Millisecond
	// shortestPoll is the first interval when a change is expected at once, as after the program's
	// exit.
	shortestPoll = time.Millisecond
	// longestPollWithoutFrames is the longest interval while frames do not show the live screen.
	longestPollWithoutFrames = 100 * time.Millisecond
	// lastFramesTimeout is how long frames get to catch up with an exit when the last screen cannot be read.
	lastFramesTimeout = 300 * time.Millisecond
)

// watch makes a handle, and returns it once it has the screen.
func (b *Backend) watch(ctx context.Context, ref backend.Ref, prog program, at location, reattached bool) (*pane, error) {
	out, err := stream.New(stream.Options{Size: screen.Size{Cols: 1, Rows: 1}, RingSize: b.opts.RingSize})
	if err != nil {
		return nil, err
	}
	p := &pane{
		View: out.View(), b: b, ref: ref, program: prog, reattached: reattached, at: at,
		typing: await.NewMutex(), done: make(chan struct{}),
	}
	shown := make(chan struct{})
	w := &watcher{pane: p, show: sync.OnceFunc(func() { close(shown) }), painter: painter{out: out, source: newSource(b)}}
	b.mu.Lock()
	for _, other := range b.handles.All() {
		if other.ref == ref {
			p.typing = other.typing
		}
	}
	b.handles.Add(p, p.View)
	b.mu.Unlock()
	b.tasks.Go(w.run)

	select {
	case <-shown:
		return p, nil
	case <-p.done:
		if err = p.cause; err == nil && w.size == (screen.Size{}) {
			err = backend.ErrGone
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the herdr pane %s: %w", ref.Pane, err), p.Detach())
	}
	return p, nil
}

// A watcher follows one pane until its program ends, its server is lost or its
// handle is released.
type watcher struct {
	painter
	pane *pane
	show func() // says that the screen can be read

	// lastPoll is when the pane was last polled. drawing is how long herdr has had to draw the output
	// of a program that has ended.
	lastPoll time.Time
	drawing  time.Duration
}

func (w *watcher) run() {
	p := w.pane
	defer close(p.done)
	err := p.Do(p.b.life, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		exited := make(chan struct{})
		var waiter sync.WaitGroup
		waiter.Go(func() {
			p.program.awaitExit(ctx)
			close(exited)
		})
		defer waiter.Wait()
		defer cancel()
		defer w.stop()
		p.status, err = w.follow(ctx, exited)
		return err
	})
	if err != nil && p.b.life.Err() != nil {
		err = backend.ErrDetached
	}
	p.cause = err
	w.out.End(err)
}

func (w *watcher) follow(ctx context.Context, exited <-chan struct{}) (backend.Exit, error) {
	var failing time.Duration
	w.lastPoll = time.Now()
	get := getAlone
	for delay := shortestPoll; ; delay *= 2 {
		exit, over, err := w.poll(ctx, get)
		elapsed := w.sinceLastPoll(w.pane.b.opts.Recheck + w.pane.b.opts.Timeout)
		w.lastPoll = time.Now()
		switch {
		case over:
			return exit, nil
		case ctx.Err() != nil:
			return backend.ExitUnknown, ctx.Err()
		case err == nil:
			failing = 0
		case errors.Is(err, backend.ErrGone) && !closed(err):
			return backend.ExitUnknown, err
		default:
			w.drop(err)
			failing += elapsed
			if failing >= w.pane.b.opts.LostAfter {
				if !errors.Is(err, backend.ErrLost) {
					err = lost(err)
				}
				return backend.ExitUnknown, fmt.Errorf("the herdr pane %s has been out of reach for %v: %w", w.pane.ref.Pane, w.pane.b.opts.LostAfter, err)
			}
		}
		recheck := w.pane.b.opts.Recheck
		delay = min(delay, recheck)
		if w.mirror == nil {
			delay = min(delay, longestPollWithoutFrames)
		}
		wait, next := delay, getAlone
		if delay == recheck {
			// Panes that are not changing poll at the same moment, so that they share one request.
			wait, next = time.Until(time.Now().Truncate(recheck).Add(recheck)), w.pane.b.getTogether
		}
		get = getAlone
		select {
		case frame, ok := <-w.frames():
			delay = afterChange / 2 // The loop doubles it.
			if !w.take(frame, ok) {
				delay = shortestPoll
			}
		case <-exited:
			exited, delay = nil, shortestPoll
		case <-time.After(wait):
			get = next
		case <-ctx.Done():
		}
	}
}

// sinceLastPoll returns the time since the last poll, up to the longest that it can take.
// Any more has passed while we were suspended, and is not the server's doing.
func (w *watcher) sinceLastPoll(longest time.Duration) time.Duration {
	return min(time.Since(w.lastPoll), longest)
}

// getTogether is a getter that lists all panes. Concurrent callers share one request.
func (b *Backend) getTogether(ctx context.Context, at location) (paneInfo, error) {
	listing := b.sharedListing.DoChan(fmt.Sprint(at.run), func() (panes any, err error) {
		err = b.do(b.life, func(ctx context.Context) error {
			panes, err = at.panes(ctx)
			return err
		})
		return panes, err
	})
	select {
	case result := <-listing:
		panes, _ := result.Val.([]paneInfo)
		if i := slices.IndexFunc(panes, func(p paneInfo) bool { return p.Terminal == at.pane.Terminal }); i >= 0 {
			return panes[i], nil
		}
		return paneInfo{}, cmp.Or(result.Err, backend.ErrGone)
	case <-ctx.Done():
		return paneInfo{}, ctx.Err()
	}
}

// poll brings the screen up to date, and says whether it is the last.
func (w *watcher) poll(ctx context.Context, get getter) (exit backend.Exit, over bool, err error) {
	p := w.pane
	if w.mirror != nil && !p.ref.Adopted && identifySocket(p.b.opts.Socket) == (socketID{}) {
		return w.pollFrames(ctx)
	}
	at, err := p.probeBy(ctx, get)
	if err != nil && !closed(err) {
		return 0, false, err
	}
	exit, ended, exitErr := p.program.exit(ctx, at)
	if err != nil {
		if !ended {
			exit = backend.ExitUnknown
		}
		return exit, true, nil
	}
	if exitErr != nil && !errors.Is(exitErr, errBackground) {
		return 0, false, exitErr
	}
	leader, _ := p.program.pids()
	size, err := terminalSize(leader)
	if err != nil {
		return 0, false, err
	}
	if !ended {
		whole, err := w.update(ctx, at, size)
		if whole {
			w.show()
		}
		return 0, false, err
	}
	// Frames lag, and none says that it is the last. So the last screen is read.
	w.drawing += w.sinceLastPoll(longestPollWithoutFrames)
	w.stop()
	if !p.program.drawn(at.pane) && w.drawing < w.pane.b.opts.Timeout {
		return 0, false, nil
	}
	err = w.read(ctx, at, size)
	return exit, err == nil, err
}

// pollFrames is poll for when the server's socket has been removed. The stream of
// frames was opened before that, and shows that the server still runs the pane.
func (w *watcher) pollFrames(ctx context.Context) (exit backend.Exit, over bool, err error) {
	p := w.pane
	p.forgetAgentStatus()
	w.drawFramesOnly()
	exit, ended, err := p.program.exit(ctx, p.location())
	if ended {
		w.drawing += w.sinceLastPoll(longestPollWithoutFrames)
	}
	return exit, ended && w.drawing >= lastFramesTimeout, err
}
