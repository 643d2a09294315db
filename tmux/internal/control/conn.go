// Package control speaks tmux's control mode over one lasting client.
//
//	conn, err := control.Dial(ctx, config, events)
//	blocks, err := conn.Do(ctx, new(control.Script).Add("list-panes", "-a"))
//
// Requests are pipelined, so none waits for another's round trip, and the
// client's output is always being read.
package control

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Beats is how many beats a request may go unanswered before the connection is given up.
const Beats = 10

// maxLine is far above the longest line that tmux sends: a row of 1000 styled cells.
const maxLine = 4 << 20

var (
	// ErrBroken means that the connection ended before the answer came.
	ErrBroken = errors.New("the connection to tmux ended")
	// ErrSilent is joined to [ErrBroken] when tmux stopped answering.
	ErrSilent = errors.New("tmux does not answer")
	// ErrUnsent is joined to [ErrBroken] when tmux was never given the request.
	ErrUnsent = errors.New("nothing was asked")
)

// Events receives what tmux says unasked. Its methods must not block.
// Output, Notice and the callbacks of [Conn.Send] run in the order of the stream.
type Events interface {
	// Output takes bytes that a pane's program wrote. It must keep neither slice.
	Output(pane, data []byte)
	// Notice takes any other line, such as "%window-close" and "@3".
	Notice(name, rest string)
	// Beat is called once a beat, on another goroutine.
	Beat()
	// Ended is the last call, made once every request has been answered or failed.
	Ended(cause error)
}

// A Conn is an attached control client.
type Conn struct {
	client *client
	events Events
	// session is the id of the session attached to. It is set before attached closes.
	session  string
	attached chan struct{}
	ended    chan struct{}
	tasks    sync.WaitGroup
	// heard says that a line has come since the last beat.
	heard   atomic.Bool
	stalled atomic.Bool

	mu         sync.Mutex
	pending    []*request
	writeQueue writeQueue
	cause      error
}

// Dial starts the client and waits until it has attached: a command sent sooner may
// run against another session. Events may be called before Dial returns, and even if it fails.
func Dial(ctx context.Context, config Config, events Events) (*Conn, error) {
	client, err := startClient(config)
	if err != nil {
		return nil, err
	}
	c := &Conn{client: client, events: events, attached: make(chan struct{}), ended: make(chan struct{})}
	c.tasks.Go(c.read)
	select {
	case <-c.attached:
		c.tasks.Go(func() { c.watch(config.Beat) })
		return c, nil
	case <-c.ended:
		err = c.Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	c.Close()
	if said := strings.TrimSpace(client.stderr.String()); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return nil, err
}

// Session returns the id of the session that the client is attached to.
func (c *Conn) Session() string { return c.session }

// Err returns why the connection ended, matching [ErrBroken], or nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}

// Stalled reports whether tmux has said nothing for a whole beat, though asked.
func (c *Conn) Stalled() bool { return c.stalled.Load() && !c.heard.Load() }

// Close ends the client and waits for it and for the last event.
// It must not be called from an event or a callback.
func (c *Conn) Close() {
	c.fail(errors.New("closed"))
	c.tasks.Wait()
}

// fail makes the reader stop. The first cause is kept.
func (c *Conn) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = fmt.Errorf("%w: %w", ErrBroken, cause)
		_ = c.client.stdout.SetReadDeadline(time.Unix(0, 0))
	}
}

func (c *Conn) read() {
	lines := bufio.NewScanner(c.client.stdout)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(wholeLines)
	p := parser{sink: c}
	for lines.Scan() {
		c.heard.Store(true)
		p.line(lines.Bytes())
	}
	c.fail(cmp.Or(lines.Err(), io.EOF))
	c.mu.Lock()
	pending, cause := c.pending, c.cause
	c.pending = nil
	c.mu.Unlock()
	for _, r := range pending {
		r.then(r.blocks, cause)
	}
	c.client.stop()
	c.events.Ended(cause)
	close(c.ended)
}

// wholeLines drops a last line that was cut short, and unlike bufio.ScanLines keeps a CR.
func wholeLines(data []byte, _ bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

func (c *Conn) output(pane, data []byte) { c.events.Output(pane, data) }

func (c *Conn) notice(name, rest string) {
	switch {
	case name == "%exit":
		c.fail(errors.New(cmp.Or(rest, "tmux detached the client")))
	case name != "%session-changed":
		c.events.Notice(name, rest)
	case c.session == "":
		c.session, _, _ = strings.Cut(rest, " ")
		if c.session != "" {
			close(c.attached)
		}
	case !strings.HasPrefix(rest, c.session+" "):
		c.fail(errors.New("the client was switched to another session"))
	}
}

// watch pings tmux at every beat, so that silence shows that the server has stalled. It does so
// even while an answer is due. After pausing a pane, tmux can keep that answer and the notice of
// the pause in its queue until it has more to send.
//
// It counts beats and reads no clock, so time for which we were suspended is not blamed on tmux.
func (c *Conn) watch(beat time.Duration) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	var last *request
	for waited := 0; ; {
		select {
		case <-c.ended:
			return
		case <-ticker.C:
		}
		oldest := c.oldest()
		waited++
		if oldest == nil || oldest != last {
			waited = 0
		}
		last = oldest
		c.stalled.Store(!c.heard.Swap(false) && waited > 0)
		if waited >= Beats-1 {
			c.fail(fmt.Errorf("%w: it has been asked for %v", ErrSilent, Beats*beat))
		}
		c.Send(c.Ping(), func([]Block, error) {})
		c.events.Beat()
	}
}

// Ping returns a script that costs tmux next to nothing and changes nothing.
func (c *Conn) Ping() *Script { return new(Script).Add("has-session", "-t", c.session) }
