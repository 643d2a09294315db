package tmux

import (
	"errors"
	"slices"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/tmux/internal/control"
)

// maxRetries limits how often a capture is repeated because it fell in the middle of a character.
const maxRetries = 32

// A syncState is guarded by its feed's mu.
type syncState struct {
	// running says that a capture is under way, and again that another has to follow.
	running, again bool
	// fresh says that no output has followed the last capture.
	fresh bool
	// retries counts the captures in a row that fell inside a character.
	retries int
}

// follow starts f's output again from a capture, as its pane is now in window.
func (cs *controlSession) follow(f *feed, window string) {
	f.mu.Lock()
	f.skipping = true
	f.mu.Unlock()
	cs.b.mu.Lock()
	cs.remove(f)
	if f.handles > 0 {
		cs.place(f, window)
	}
	following := f.controlSession == cs
	cs.b.mu.Unlock()
	if following {
		cs.resync(f)
	}
}

// check asks tmux about f's pane, acts on the answer, and calls then, if it is not nil, with the
// result. Output is buffered meanwhile, as it may be drawn for a size that we do not know yet.
func (cs *controlSession) check(f *feed, then func(error)) {
	f.startBuffering()
	cs.conn.Ask(describe(f.ref.Pane), func(blocks []control.Block, err error) {
		d, err := described(blocks, err)
		if cs.reconcile(f, d, err) {
			cs.observe(f, d)
		}
		f.stopBuffering()
		if then != nil {
			then(err)
		}
	})
}

// reconcile deals with a pane that has gone or moved, and reports whether it has done neither.
func (cs *controlSession) reconcile(f *feed, d description, err error) (inPlace bool) {
	if errors.Is(err, control.ErrBroken) {
		return false
	}
	cs.b.mu.Lock()
	following, window := f.controlSession == cs, f.window
	cs.b.mu.Unlock()
	switch {
	case control.Missing(err), err == nil && d.abandoned():
		cs.markGone(f)
	case err != nil:
		cs.giveUp(f, err)
	case !following:
	case d.window != window || !slices.Contains(d.sessions, cs.name):
		cs.follow(f, d.window)
	default:
		return true
	}
	return false
}

// markGone ends the feed of a pane that is no more.
func (cs *controlSession) markGone(f *feed) {
	f.mu.Lock()
	f.gone = true
	f.mu.Unlock()
	f.exited(backend.ExitUnknown)
	cs.drop(f)
}

func (cs *controlSession) drop(f *feed) {
	cs.b.mu.Lock()
	defer cs.b.mu.Unlock()
	cs.remove(f)
}

func (cs *controlSession) giveUp(f *feed, cause error) {
	f.lose(cause)
	cs.drop(f)
}

// observe gives f its pane's present size, and ends f if the pane is dead.
func (cs *controlSession) observe(f *feed, d description) {
	f.mu.Lock()
	err := f.resize(d.size)
	running := f.sync.running
	f.mu.Unlock()
	switch {
	case err != nil:
		cs.giveUp(f, err)
	case d.dead && !running:
		f.exited(d.exit())
	}
}

// resync replaces f's screen with tmux's, and records a gap in its output.
//
// A pane's output can overtake an answer, so the answer alone does not show which output the
// capture includes. The pane is therefore paused first, and continued on the same line as the
// capture. Whatever output then arrives follows the capture exactly.
func (cs *controlSession) resync(f *feed) {
	f.mu.Lock()
	running := f.sync.running
	f.sync.again = running
	f.sync.running = true
	f.skipping = true
	f.mu.Unlock()
	if !running {
		cs.capture(f)
	}
}

func (cs *controlSession) capture(f *feed) {
	pane := f.ref.Pane
	cs.conn.Send(new(control.Script).Add("refresh-client", "-A", pane+":pause"), func([]control.Block, error) {
		f.mu.Lock()
		f.sync.again = false
		f.sync.fresh = true
		f.skipping = false
		f.buffered = nil
		f.buffering++
		f.mu.Unlock()
		cs.conn.Send(cs.captureScript(pane).Add("refresh-client", "-A", pane+":continue"), func(blocks []control.Block, err error) {
			if err != nil || !captureOverdue(blocks) {
				cs.captured(f, blocks, err)
				return
			}
			f.mu.Lock()
			f.skipping, f.buffered = true, nil
			f.buffering--
			f.mu.Unlock()
			cs.capture(f)
		})
	})
}

func (cs *controlSession) captured(f *feed, blocks []control.Block, err error) {
	defer f.stopBuffering()
	d, err := described(blocks, err)
	f.mu.Lock()
	again := f.sync.again
	f.sync.running = false
	if err == nil {
		err = f.restore(d, blocks[2:], cs.version)
	}
	f.mu.Unlock()
	switch {
	case !cs.reconcile(f, d, err):
	case again:
		cs.resync(f)
	default:
		cs.observe(f, d)
		f.markDrawn()
	}
}

// restore puts a capture on the feed's screen. It needs f.mu.
func (f *feed) restore(d description, blocks []control.Block, v version) error {
	c, err := parseCapture(blocks)
	if err != nil {
		return err
	}
	c.title = v.plainTitle(c.title)
	if c.title == f.tag.Label {
		c.title = ""
	}
	if f.launch != nil {
		// The sequence that tmux has half read may be the exit's announcement.
		f.scanner = f.launch.Scanner()
		c.partial, _, _ = f.scanner.Scan(c.partial)
	}
	f.size = d.size
	if err := f.stream.Restore(d.size, c.repaint(d.size), c.title, true); err != nil || f.launch == nil {
		return err
	}
	if exit, announced := f.launch.Announced(c.path); announced {
		f.finish(exit)
	}
	return nil
}
