package tmux

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/tmux/internal/control"
)

// A controlSession is one control-mode connection and the tmux session that it is attached to.
// tmux sends the output of every pane in the windows linked into that session, and the
// controlSession passes it to the panes' feeds.
type controlSession struct {
	*server
	b    *Backend
	conn *control.Conn
	name string
	// instance tells this server from any other that has had its socket.
	instance string
	pastes   atomic.Uint64
	// ownerFIFO is held open for as long as the control session is wanted.
	ownerFIFO *statefile.Notifier

	// The rest is guarded by b.mu.
	feeds map[string]*feed
	// windows holds the feeds of each window that is linked, or that we have asked to be.
	windows map[string]map[*feed]bool
	// early keeps output, by pane, while a pane is being made, since its output can arrive before its
	// id does. At other times it is nil.
	early map[string][]byte
	// pausing holds the panes without a feed that tmux has just been asked to pause.
	pausing map[string]bool
}

func newControlSession(b *Backend, s *server, name string) *controlSession {
	return &controlSession{
		server: s, b: b, name: name,
		feeds: map[string]*feed{}, windows: map[string]map[*feed]bool{}, pausing: map[string]bool{},
	}
}

// sendBestEffort runs a command whose failure changes nothing for us.
func (cs *controlSession) sendBestEffort(words ...string) {
	cs.conn.Send(new(control.Script).Add(words...), func([]control.Block, error) {})
}

// Output implements [control.Events].
func (cs *controlSession) Output(pane, data []byte) {
	cs.b.mu.Lock()
	f := cs.feeds[string(pane)]
	switch {
	case f != nil, cs.conn == nil, cs.pausing[string(pane)]:
	case cs.early != nil:
		cs.early[string(pane)] = append(cs.early[string(pane)], data...)
	default:
		cs.pauseOutput(string(pane))
	}
	cs.b.mu.Unlock()
	if f != nil && f.output(data) {
		cs.resync(f)
	}
}

// pauseOutput stops the output of a pane that nobody here reads. It also keeps the server
// from saving all that output for us once the window is unlinked. It needs b.mu.
func (cs *controlSession) pauseOutput(pane string) {
	cs.pausing[pane] = true
	cs.conn.Send(new(control.Script).Add("refresh-client", "-A", pane+":pause"), func(_ []control.Block, err error) {
		// Only a broken connection calls back at once, while b.mu is held.
		if err == nil {
			cs.b.mu.Lock()
			defer cs.b.mu.Unlock()
			delete(cs.pausing, pane)
		}
	})
}

// Notice implements [control.Events].
func (cs *controlSession) Notice(name, rest string) {
	id, more, _ := strings.Cut(rest, " ")
	switch name {
	case "%session-renamed":
		// Control sessions are recognised and cleaned up by their names, so a rename is undone.
		cs.b.mu.Lock()
		defer cs.b.mu.Unlock()
		if cs.conn != nil && id == cs.conn.Session() && more != cs.name {
			cs.sendBestEffort("rename-session", "-t", id, cs.name)
		}
	case "%pause":
		cs.b.mu.Lock()
		f := cs.feeds[id]
		cs.b.mu.Unlock()
		if f != nil {
			cs.b.opts.Logger.Warn("tmux dropped output that was not read in time", "pane", id)
			cs.resync(f)
		}
	case "%layout-change", "%window-close", "%unlinked-window-close":
		// What these notices mean varies with the version of tmux, so we ask about each pane.
		cs.b.mu.Lock()
		feeds := slices.Collect(maps.Keys(cs.windows[id]))
		cs.b.mu.Unlock()
		for _, f := range feeds {
			cs.check(f, nil)
		}
	}
}

// Beat implements [control.Events]. tmux does not announce that a person's pane has died if it
// keeps the pane open, so adopted panes are checked at each heartbeat.
func (cs *controlSession) Beat() {
	cs.b.mu.Lock()
	var adopted []*feed
	for _, f := range cs.feeds {
		if f.ref.Adopted {
			adopted = append(adopted, f)
		}
	}
	cs.b.mu.Unlock()
	for _, f := range adopted {
		cs.check(f, nil)
	}
}

// Ended implements [control.Events].
func (cs *controlSession) Ended(cause error) {
	cs.closeOwnerFIFO()
	b := cs.b
	b.mu.Lock()
	defer b.mu.Unlock()
	feeds := slices.Collect(maps.Values(cs.feeds))
	for _, f := range feeds {
		f.controlSession = nil
	}
	cs.feeds, cs.windows = nil, nil
	b.disconnected = append(b.disconnected, feeds...)
	if len(feeds) > 0 {
		b.spawn(func() { b.reconnect(cs, cause) })
	}
}

// add makes f the feed of its pane, and reports whether its window has yet to be
// linked. If the control session has ended, f is disconnected. It needs b.mu.
func (cs *controlSession) add(f *feed, window string) (unlinked bool) {
	if cs.feeds == nil {
		cs.b.disconnected = append(cs.b.disconnected, f)
		cs.b.spawn(func() { cs.b.reconnect(cs, control.ErrBroken) })
		return false
	}
	unlinked = cs.windows[window] == nil
	if unlinked {
		cs.windows[window] = map[*feed]bool{}
	}
	cs.feeds[f.ref.Pane], cs.windows[window][f] = f, true
	f.controlSession, f.window = cs, window
	cs.b.stopIdle()
	return unlinked
}

// place calls add, and links the window if it is not linked yet. It needs b.mu.
func (cs *controlSession) place(f *feed, window string) {
	if cs.add(f, window) {
		cs.conn.Send(cs.link(new(control.Script), window), func([]control.Block, error) {})
	}
}

// remove stops f's output, and lets go of its window if no other feed is there.
// That ends a window whose own session has gone. It needs b.mu.
func (cs *controlSession) remove(f *feed) {
	if f.controlSession != cs {
		return
	}
	f.controlSession = nil
	delete(cs.feeds, f.ref.Pane)
	delete(cs.windows[f.window], f)
	cs.pauseOutput(f.ref.Pane)
	if len(cs.windows[f.window]) == 0 {
		delete(cs.windows, f.window)
		cs.sendBestEffort("unlink-window", "-k", "-t", cs.conn.Session()+":"+f.window)
	}
	cs.b.startIdle()
}

// link adds the command that links window into the control session, which makes tmux send its
// output.
func (cs *controlSession) link(script *control.Script, window string) *control.Script {
	return script.Add("link-window", "-d", "-s", window, "-t", cs.conn.Session()+":")
}
