package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// A Refusal is a command's failure. The commands before it ran, and none after it.
type Refusal struct {
	// Index is the command's place in its script.
	Index   int
	Message string
}

func (r *Refusal) Error() string { return "tmux said: " + r.Message }

// Missing reports whether err says that a command's target does not exist.
func Missing(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && strings.HasPrefix(r.Message, "can't find ")
}

type request struct {
	fences []string
	blocks []Block
	then   func([]Block, error)
}

// A writeQueue holds what the client's pipe had no room for.
type writeQueue struct {
	bytes    []byte
	flushing bool
}

// Do runs script and returns a block for each command that succeeded.
// If ctx ends first, the script may still run.
func (c *Conn) Do(ctx context.Context, script *Script) ([]Block, error) {
	return await(ctx, c.Send, script)
}

func await(ctx context.Context, send func(*Script, func([]Block, error)), script *Script) ([]Block, error) {
	type answer struct {
		blocks []Block
		err    error
	}
	answered := make(chan answer, 1)
	send(script, func(blocks []Block, err error) { answered <- answer{blocks, err} })
	select {
	case a := <-answered:
		return a.blocks, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Send runs script and never blocks. It calls then once: at the answer's place in
// the stream, or before returning if the connection has ended. then must not block.
func (c *Conn) Send(script *Script, then func([]Block, error)) {
	c.mu.Lock()
	cause := c.cause
	if cause == nil {
		c.pending = append(c.pending, &request{fences: script.fences, then: then})
		c.write(append(script.line, '\n'))
	}
	c.mu.Unlock()
	if cause != nil {
		then(nil, fmt.Errorf("%w: %w", ErrUnsent, cause))
	}
}

// write sends at once as much of line as fits in the pipe, so that a usual request needs no other
// goroutine.
func (c *Conn) write(line []byte) {
	if raw, err := c.client.stdin.SyscallConn(); err == nil && !c.writeQueue.flushing {
		_ = raw.Write(func(fd uintptr) bool {
			n, _ := syscall.Write(int(fd), line)
			line = line[max(n, 0):]
			return true
		})
	}
	c.writeQueue.bytes = append(c.writeQueue.bytes, line...)
	if len(line) > 0 && !c.writeQueue.flushing {
		c.writeQueue.flushing = true
		c.tasks.Go(c.flush)
	}
}

func (c *Conn) flush() {
	for {
		c.mu.Lock()
		rest := c.writeQueue.bytes
		c.writeQueue = writeQueue{flushing: len(rest) > 0}
		c.mu.Unlock()
		if len(rest) == 0 {
			return
		}
		if _, err := c.client.stdin.Write(rest); err != nil {
			c.fail(err)
			return
		}
	}
}

func (c *Conn) oldest() *request {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		return nil
	}
	return c.pending[0]
}

func (c *Conn) fence() string {
	if r := c.oldest(); r != nil {
		return r.fences[len(r.blocks)]
	}
	return ""
}

func (c *Conn) block(body Block, ours, failed bool) {
	var err error
	if !ours {
		if failed && c.session == "" {
			c.fail(&Refusal{Message: strings.Join(body, "; ")})
		}
		return
	}
	r := c.oldest()
	switch {
	case r == nil:
		c.fail(errors.New("tmux answered a command that was not sent"))
		return
	case failed:
		err = &Refusal{Index: len(r.blocks), Message: strings.Join(body, "; ")}
	default:
		r.blocks = append(r.blocks, body)
		if len(r.blocks) < len(r.fences) {
			return
		}
	}
	c.mu.Lock()
	c.pending[0] = nil
	c.pending = c.pending[1:]
	c.mu.Unlock()
	r.then(r.blocks, err)
}
