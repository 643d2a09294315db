package stream

import (
	"bytes"
	"time"

	"github.com/panekit/panekit/screen"
)

// drawAroundFrame draws p, and keeps the screen from just before a frame that p
// leaves open. Without that, a program whose every write ends inside a frame
// would never be seen to change.
func (s *Stream) drawAroundFrame(p []byte) {
	cut := openFrameStart(p)
	between := !s.screen.InFrame()
	_, _ = s.screen.Write(p[:cut])
	if cut < len(p) {
		if !s.screen.InFrame() {
			between = true
			s.shown = shown{s.screen.Snapshot(), len(p) - cut}
		}
		_, _ = s.screen.Write(p[cut:])
	}
	if between {
		s.frameEnd = s.lastWrite.Add(s.frameTimeout)
	}
}

// visible returns the screen that readers get. While an unfinished frame is hidden from them, it
// also returns how much longer that can last.
func (s *Stream) visible() (snapshot *screen.Snapshot, hiding time.Duration) {
	if s.ended == nil && s.screen.InFrame() {
		hiding = time.Until(s.frameEnd)
		if hiding > 0 {
			return s.shown.snapshot, hiding
		}
	}
	s.shown = shown{s.screen.Snapshot(), len(s.pending)}
	return s.shown.snapshot, 0
}

// openFrameStart returns where in p a synchronised frame begins that p does not
// end, or where a sequence is cut short that may begin one; else len(p).
// It only picks a place to look: the emulator says whether a frame is open.
func openFrameStart(p []byte) int {
	start := len(p)
	for at := 0; ; at++ {
		i := bytes.IndexByte(p[at:], '\x1b')
		if i < 0 {
			return start
		}
		at += i
		switch markAt(p[at:]) {
		case mayBegin:
			start = min(start, at)
		case ends:
			start = len(p)
		}
	}
}

type frameMark uint8

const (
	noMark frameMark = iota
	mayBegin
	ends
)

// markAt says what the sequence that starts p does to a frame.
func markAt(p []byte) frameMark {
	const (
		setMode, frameMode = "\x1b[?", "2026"
		oldBegin, oldEnd   = "\x1bP=1s\x1b\\", "\x1bP=2s\x1b\\"
	)
	switch {
	case mayStartWith(p, setMode):
		params := p[min(len(setMode), len(p)):]
		n := 0
		for n < len(params) && '0' <= params[n] && params[n] <= ';' {
			n++
		}
		switch {
		case n == len(params):
			return mayBegin
		case !bytes.Contains(params[:n], []byte(frameMode)):
		case params[n] == 'h':
			return mayBegin
		case params[n] == 'l':
			return ends
		}
	case mayStartWith(p, oldBegin):
		return mayBegin
	case len(p) >= len(oldEnd) && mayStartWith(p, oldEnd):
		return ends
	}
	return noMark
}

// mayStartWith says whether p starts with prefix, or would if it went on.
func mayStartWith(p []byte, prefix string) bool {
	n := min(len(p), len(prefix))
	return string(p[:n]) == prefix[:n]
}
