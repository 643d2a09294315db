package faketmux

import (
	"io"
	"sync"
)

// A queue writes in order, and never makes the server wait.
type queue struct {
	mu      sync.Mutex
	to      io.Writer
	waiting []byte
	busy    bool
}

func (q *queue) add(data []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, data...)
	if q.busy {
		return
	}
	q.busy = true
	go func() {
		for {
			q.mu.Lock()
			data := q.waiting
			q.waiting, q.busy = nil, len(data) > 0
			q.mu.Unlock()
			if len(data) == 0 {
				return
			}
			_, _ = q.to.Write(data)
		}
	}()
}

// writerFunc makes a function an io.Writer.
type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
