package launcher

import (
	"bytes"
	"strconv"

	"github.com/panekit/panekit/backend"
)

// The announcement is the prefix, three digits and the suffix.
const (
	pathOSC        = "\x1b]7;"
	privateOSC     = "\x1b]7777;"
	announceSuffix = "\x1b\\"
	statusDigits   = 3
)

func (l *Launcher) announcePrefix() string {
	osc := privateOSC
	if l.record.AsPath {
		osc = pathOSC
	}
	return osc + "panekit-exit;" + l.record.Token + ";"
}

// Announced reports whether a pane's path is this launch's announcement, made with
// [Options.AnnounceAsPath]. If so, the multiplexer has drawn the program's last byte.
func (l *Launcher) Announced(panePath string) (exit backend.Exit, ok bool) {
	_, exit, ok = l.Scanner().Scan([]byte(pathOSC + panePath + announceSuffix))
	return exit, ok
}

// A Scanner finds the launcher's announcement of the exit in the pane's output,
// where it follows the program's last byte. It is not safe for concurrent use.
type Scanner struct {
	prefix []byte
	held   []byte
}

// Scanner returns a scanner that believes only this launch's announcement.
func (l *Launcher) Scanner() *Scanner {
	return &Scanner{prefix: []byte(l.announcePrefix())}
}

// Scan takes the next chunk of output and returns it without the announcement.
// exited is true for the chunk that completes it. A tail that may be the start
// of the announcement, at most 51 bytes from an ESC on, is held for the next
// call. out may share chunk's memory; chunk is not changed or kept.
func (s *Scanner) Scan(chunk []byte) (out []byte, exit backend.Exit, exited bool) {
	out = chunk
	if len(s.held) > 0 {
		out = append(s.Flush(), chunk...)
	}
	size := len(s.prefix) + statusDigits + len(announceSuffix)
	for at := 0; ; at++ {
		next := bytes.Index(out[at:], s.prefix)
		if next < 0 {
			break
		}
		at += next
		if end := at + size; end <= len(out) && s.beginsAnnouncement(out[at:end]) {
			status, _ := strconv.Atoi(string(out[at+len(s.prefix):][:statusDigits]))
			return append(out[:at:at], out[end:]...), backend.Exit(status), true
		}
	}
	for at := max(0, len(out)-size+1); at < len(out); at++ {
		if out[at] == s.prefix[0] && s.beginsAnnouncement(out[at:]) {
			s.held = bytes.Clone(out[at:])
			return out[:at], 0, false
		}
	}
	return out, 0, false
}

// Flush returns the held bytes and forgets them. Call it when the output ends or skips.
func (s *Scanner) Flush() []byte {
	held := s.held
	s.held = nil
	return held
}

// beginsAnnouncement reports whether p is an announcement, or the start of one.
func (s *Scanner) beginsAnnouncement(p []byte) bool {
	n := min(len(p), len(s.prefix))
	digits := p[n:min(len(p), n+statusDigits)]
	return bytes.HasPrefix(s.prefix, p[:n]) &&
		len(bytes.Trim(digits, "0123456789")) == 0 &&
		bytes.HasPrefix([]byte(announceSuffix), p[n+len(digits):])
}
