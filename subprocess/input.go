package subprocess

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/terminput"
	"github.com/panekit/panekit/screen"
)

const (
	ctrlZ = 0x1a
	// After Ctrl-Z, SIGCONT is sent at pauses that double from firstResume up to lastResume.
	firstResume = 25 * time.Millisecond
	lastResume  = 30 * time.Second

	// maxReplies bounds the answers kept for a program that asks and does not read.
	maxReplies = 64 << 10
)

func (p *pane) Paste(ctx context.Context, text string) error {
	return p.send(ctx, "paste into", func(now *screen.Snapshot) ([]byte, error) {
		return terminput.PasteBytes(text, now.Paste == screen.ModeOn)
	})
}

func (p *pane) Keys(ctx context.Context, keys ...backend.Key) error {
	return p.send(ctx, "press keys in", func(now *screen.Snapshot) ([]byte, error) {
		return terminput.KeyBytes(keys, now.AppCursor)
	})
}

func (p *pane) Write(ctx context.Context, data []byte) error {
	return p.send(ctx, "write to", func(*screen.Snapshot) ([]byte, error) { return data, nil })
}

// send types what encode gives for the terminal's present modes.
func (p *pane) send(ctx context.Context, verb string, encode func(*screen.Snapshot) ([]byte, error)) error {
	s := p.session
	var sent []byte
	err := p.Do(ctx, func(ctx context.Context) error {
		now, err := s.stream.Snapshot(ctx)
		if err != nil {
			return err
		}
		data, err := encode(now)
		if err != nil {
			return err
		}
		n, err := s.proc.WriteWhole(ctx, data)
		sent = data[:n]
		return err
	})
	if bytes.IndexByte(sent, ctrlZ) >= 0 {
		await.Nudge(s.suspended)
	}
	switch {
	case err == nil:
		return nil
	case len(sent) == 0:
		return p.failed(verb, fmt.Errorf("%w: %w", backend.ErrNotSent, err))
	default:
		return p.failed(verb, fmt.Errorf("after %d bytes: %w", len(sent), err))
	}
}

// resumeAfterCtrlZ does what a shell's fg would. On Ctrl-Z some agents send themselves a stop
// signal, and sleep until SIGCONT. With no shell above the agent, the kernel drops the stop
// signal. We cannot tell when the agent has begun to sleep, so SIGCONT is sent repeatedly.
func (s *session) resumeAfterCtrlZ() {
	var pause time.Duration
	var due <-chan time.Time
	for {
		select {
		case <-s.suspended:
			pause = firstResume
		case <-due:
			s.proc.SignalGroup(syscall.SIGCONT)
			pause *= 2
		case <-s.ended:
			return
		}
		due = nil
		if pause <= lastResume {
			due = time.After(pause)
		}
	}
}

// A replyQueue carries answers to terminal queries away from the goroutine that
// reads the program's output, which would deadlock if it waited to write them.
type replyQueue struct {
	mu      sync.Mutex
	pending []byte
	ready   chan struct{}
}

func (q *replyQueue) add(reply []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending)+len(reply) <= maxReplies {
		q.pending = append(q.pending, reply...)
		await.Nudge(q.ready)
	}
}

func (q *replyQueue) take() (replies []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	replies, q.pending = q.pending, nil
	return replies
}

func (s *session) sendReplies() {
	for {
		select {
		case <-s.replies.ready:
			// It fails only once the program has exited, or the terminal is closed.
			_, _ = s.proc.Write(context.Background(), s.replies.take())
		case <-s.ended:
			return
		}
	}
}
