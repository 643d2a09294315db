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

// visible returns the screen for readers, and for how long at most it hides a frame.
func (s *Stream) visible() (snapshot *screen.Snapshot, hiding time.Duration) {
	if s.ended == nil && s.screen.InFrame() {
		if hiding = time.Until(s.frameEnd); hiding > 0 {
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
	const setMode, frameMode = "\x1b[?", "2026"
	start := len(p)
	for rest := p; ; {
		i := bytes.Index(rest, []byte(setMode))
		if i < 0 {
			break
		}
		at := len(p) - len(rest) + i
		params := rest[i+len(setMode):]
		n := 0
		for n < len(params) && '0' <= params[n] && params[n] <= ';' {
			n++
		}
		params, rest = params[:n], params[n:]
		switch {
		case len(rest) == 0:
			return min(start, at)
		case !bytes.Contains(params, []byte(frameMode)):
		case rest[0] == 'h':
			start = min(start, at)
		case rest[0] == 'l':
			start = len(p)
		}
	}
	for n := 1; n < len(setMode); n++ {
		if bytes.HasSuffix(p, []byte(setMode[:n])) {
			return min(start, len(p)-n)
		}
	}
	return start
}
