package tail

import (
	"context"
	"io"
	"math/rand/v2"
	"sync"
)

// DefaultRingSize is how many bytes a ring keeps unless told otherwise.
const DefaultRingSize = 256 << 10

const blockSize = 4 << 10

// A Ring keeps the latest bytes of one stream, for any number of readers.
// It takes memory only as it fills. Its methods may be called concurrently.
type Ring struct {
	id   uint64
	size uint64

	mu         sync.Mutex
	blocks     []*block
	start, end uint64 // the offsets between which bytes can be read
	atEnd      filter
	ended      error         // io.EOF after Close
	wake       chan struct{} // nil unless a reader waits
}

// A block carries the filter's state at its first byte, so that the state at
// any offset is found without going back further.
type block struct {
	before filter
	data   []byte
}

// NewRing returns a ring that keeps size bytes, or [DefaultRingSize] if size is not positive.
func NewRing(size int) *Ring {
	if size <= 0 {
		size = DefaultRingSize
	}
	return &Ring{id: rand.Uint64(), size: uint64(size)}
}

// Write adds p and drops what no longer fits. It never waits for a reader to
// catch up. It fails only on a closed ring, with [io.ErrClosedPipe].
func (r *Ring) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended != nil {
		return 0, io.ErrClosedPipe
	}
	r.store(p)
	return len(p), nil
}

// Gap records that output was lost on its way here. It empties the ring, and
// every earlier cursor, even one that had read everything, gets Missed.
func (r *Ring) Gap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == nil {
		r.store([]byte{'\n'}) // never read: it uses up an offset and resets the filter
		r.start = r.end
	}
}

// Close says that the stream is complete. What the ring holds stays readable.
// It always returns nil.
func (r *Ring) Close() error {
	r.CloseWithError(nil)
	return nil
}

// CloseWithError says that the stream broke off. Readers get what the ring holds
// and then err, never Closed. A nil err or [io.EOF] is the same as [Ring.Close].
// Only the first close counts.
func (r *Ring) CloseWithError(err error) {
	if err == nil {
		err = io.EOF
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == nil {
		r.ended = err
		r.wakeReaders()
	}
}

// End returns the cursor that follows all that has been written.
func (r *Ring) End() Cursor { return r.Back(0) }

// Back returns the cursor that comes n bytes before [Ring.End], or the stream's
// start if it has fewer.
func (r *Ring) Back(n int) Cursor {
	r.mu.Lock()
	defer r.mu.Unlock()
	return makeCursor(r.id, r.end-min(uint64(max(n, 0)), r.end))
}

// Since returns what followed c, which may be nothing, without blocking.
// A cursor that is too old, damaged or another stream's gets all that the ring
// holds, and Missed. The error is that of [Ring.CloseWithError].
func (r *Ring) Since(c Cursor) (Chunk, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.since(c)
}

// Wait is like [Ring.Since], but blocks while it has no bytes, no Missed and no
// Closed to report. With an error comes a chunk whose Next is c.
func (r *Ring) Wait(ctx context.Context, c Cursor) (Chunk, error) {
	for ctx.Err() == nil {
		r.mu.Lock()
		if offset, ok := c.offsetIn(r.id); !ok || offset != r.end || r.ended != nil {
			defer r.mu.Unlock()
			return r.since(c)
		}
		if r.wake == nil {
			r.wake = make(chan struct{})
		}
		wake := r.wake
		r.mu.Unlock()

		select {
		case <-wake:
		case <-ctx.Done():
		}
	}
	return Chunk{Next: c}, ctx.Err()
}

func (r *Ring) since(c Cursor) (Chunk, error) {
	offset, ok := c.offsetIn(r.id)
	chunk := Chunk{Closed: r.ended == io.EOF} //nolint:errorlint // a wrapped EOF is a broken stream
	if !ok || offset < r.start || offset > r.end {
		offset, chunk.Missed = r.start, true
	}
	if offset < r.end {
		first := r.blocks[r.index(offset)]
		chunk.before = first.before
		chunk.before.skip(first.data[:offset%blockSize])
		chunk.Raw = make([]byte, 0, r.end-offset)
		for offset < r.end {
			part := r.blocks[r.index(offset)].data[offset%blockSize:]
			chunk.Raw = append(chunk.Raw, part...)
			offset += uint64(len(part))
		}
	} else if r.ended != nil && !chunk.Closed && !chunk.Missed {
		return Chunk{Next: c}, r.ended
	}
	chunk.Next = makeCursor(r.id, r.end)
	return chunk, nil
}

func (r *Ring) store(p []byte) {
	for len(p) > 0 {
		i := r.index(r.end)
		if i == len(r.blocks) {
			r.blocks = append(r.blocks, &block{data: make([]byte, 0, blockSize)})
		}
		b := r.blocks[i]
		if r.end%blockSize == 0 {
			b.before, b.data = r.atEnd, b.data[:0]
		}
		n := min(len(p), blockSize-len(b.data))
		b.data = append(b.data, p[:n]...)
		r.atEnd.skip(p[:n])
		r.end += uint64(n)
		p = p[n:]
	}
	if r.end-r.start > r.size {
		r.start = r.end - r.size
	}
	r.wakeReaders()
}

// index finds an offset's block. There are two more than size fills, as the
// oldest and the newest are each in use only in part.
func (r *Ring) index(offset uint64) int {
	return int(offset / blockSize % (r.size/blockSize + 2))
}

func (r *Ring) wakeReaders() {
	if r.wake != nil {
		close(r.wake)
		r.wake = nil
	}
}
