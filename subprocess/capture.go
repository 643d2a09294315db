package subprocess

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"unicode/utf8"

	"github.com/panekit/panekit/tmux/tail"
)

// A capture keeps a bounded record of a headless program's output.
type capture struct {
	stdout, stderr streamWriter
	whole          wholeOutput
	tail           mergedTail
}

func newCapture(job Job, dir workDir) *capture {
	c := &capture{whole: wholeOutput{room: job.MaxResult}, tail: mergedTail{ring: tail.NewRing(job.MaxTail)}}
	c.stdout = streamWriter{log: openLog(job, dir, "stdout.log"), tail: &c.tail, whole: &c.whole}
	c.stderr = streamWriter{log: openLog(job, dir, "stderr.log"), tail: &c.tail}
	return c
}

// finish is called after the last write.
func (c *capture) finish(result *Result) {
	for _, o := range []*streamWriter{&c.stdout, &c.stderr} {
		c.tail.add(o.partial)
		o.log.close()
	}
	result.Tail, result.TailDropped = c.tail.text()
	result.StdoutTooLarge = c.whole.room < 0
	if !result.StdoutTooLarge {
		result.Stdout = bytes.Join(c.whole.pieces, nil)
	}
}

// A streamWriter takes one of the two streams. Its writes never fail.
type streamWriter struct {
	log   *cappedLog
	whole *wholeOutput // nil for stderr
	tail  *mergedTail
	// partial is the start of an unfinished character. It is added to the tail only once it is whole,
	// so that the other stream cannot split it.
	partial []byte
}

func (o *streamWriter) Write(p []byte) (int, error) {
	o.log.write(p)
	if o.whole != nil {
		o.whole.add(p)
	}
	text := append(o.partial, p...)
	end := len(text)
	for i := end - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	o.tail.add(text[:end])
	o.partial = append(text[:0], text[end:]...)
	return len(p), nil
}

// wholeOutput keeps all of a stream, or nothing once it passes the limit. It keeps pieces, since
// growing one slice would allocate several times the limit.
type wholeOutput struct {
	pieces [][]byte
	room   int // negative once the limit has been passed
}

func (w *wholeOutput) add(p []byte) {
	const smallPiece = 16 << 10
	w.room = max(w.room-len(p), -1)
	switch last := len(w.pieces) - 1; {
	case w.room < 0:
		w.pieces = nil
	case last >= 0 && len(w.pieces[last]) < smallPiece:
		w.pieces[last] = append(w.pieces[last], p...)
	default:
		w.pieces = append(w.pieces, bytes.Clone(p))
	}
}

type mergedTail struct {
	mu    sync.Mutex
	ring  *tail.Ring
	total int64
}

func (t *mergedTail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.ring.Write(p)
	t.total += int64(len(p))
}

func (t *mergedTail) text() (text string, dropped int64) {
	chunk, _ := t.ring.Since("")
	kept := chunk.Raw
	for cut := 1; chunk.Missed && cut < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); cut++ {
		kept = kept[1:]
	}
	return string(kept), t.total - int64(len(kept))
}

// A cappedLog is a file that holds the start of a stream. Trouble with it, such
// as a full disk, is logged and does not fail the run.
type cappedLog struct {
	file    *os.File
	err     error
	room    int
	dropped int64
	logger  *slog.Logger
}

func openLog(job Job, dir workDir, name string) *cappedLog {
	file, err := dir.create(name)
	return &cappedLog{file: file, err: err, room: job.MaxLog, logger: job.Logger}
}

func (l *cappedLog) write(p []byte) {
	n := min(len(p), l.room)
	l.room -= n
	l.dropped += int64(len(p) - n)
	if n > 0 && l.err == nil {
		_, l.err = l.file.Write(p[:n])
	}
}

func (l *cappedLog) close() {
	if l.dropped > 0 && l.err == nil {
		_, l.err = fmt.Fprintf(l.file, "\n[%d more bytes were not logged]\n", l.dropped)
	}
	closeErr := l.file.Close()
	if err := cmp.Or(l.err, closeErr); err != nil {
		l.logger.Warn("log is incomplete", "error", err)
	}
}
