package tmux

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/tmux/internal/control"
)

// A hub is one connection and its session. tmux sends the output of every pane in
// the windows linked there, and the hub deals it out to the feeds.
type hub struct {
	*server
	b    *Backend
	conn *control.Conn
	name string
	// instance tells this server from any other that has had its socket.
	instance string
	pastes   atomic.Uint64
	// lifeline is held open for as long as the hub is wanted.
	lifeline *statefile.Notifier

	// The rest is guarded by b.mu.
	feeds map[string]*feed
	// windows holds the feeds of each window that is linked, or that we have asked to be.
	windows map[string]map[*feed]bool
	// early is not nil while a pane is being made: its output can overtake its id.
	early map[string][]byte
	// pausing holds the panes without a feed that tmux has just been asked to hush.
	pausing map[string]bool
}

func newHub(b *Backend, s *server, name string) *hub {
	return &hub{
		server: s, b: b, name: name,
		feeds: map[string]*feed{}, windows: map[string]map[*feed]bool{}, pausing: map[string]bool{},
	}
}

// tell runs a command whose failure changes nothing for us.
func (h *hub) tell(words ...string) {
	h.conn.Send(new(control.Script).Add(words...), func([]control.Block, error) {})
}

// Output implements [control.Events].
func (h *hub) Output(pane, data []byte) {
	h.b.mu.Lock()
	f := h.feeds[string(pane)]
	switch {
	case f != nil, h.conn == nil, h.pausing[string(pane)]:
	case h.early != nil:
		h.early[string(pane)] = append(h.early[string(pane)], data...)
	default:
		h.hush(string(pane))
	}
	h.b.mu.Unlock()
	if f != nil && f.output(data) {
		h.resync(f)
	}
}

// hush stops the output of a pane that nobody here reads. It also keeps the server
// from saving all that output for us once the window is unlinked. It needs b.mu.
func (h *hub) hush(pane string) {
	h.pausing[pane] = true
	h.conn.Send(new(control.Script).Add("refresh-client", "-A", pane+":pause"), func(_ []control.Block, err error) {
		// Only a broken connection calls back at once, while b.mu is held.
		if err == nil {
			h.b.mu.Lock()
			defer h.b.mu.Unlock()
			delete(h.pausing, pane)
		}
	})
}

// Notice implements [control.Events].
func (h *hub) Notice(name, rest string) {
	id, more, _ := strings.Cut(rest, " ")
	switch name {
	case "%session-renamed":
		// A hub is known, and cleared away, by its name.
		h.b.mu.Lock()
		defer h.b.mu.Unlock()
		if h.conn != nil && id == h.conn.Session() && more != h.name {
			h.tell("rename-session", "-t", id, h.name)
		}
	case "%pause":
		h.b.mu.Lock()
		f := h.feeds[id]
		h.b.mu.Unlock()
		if f != nil {
			h.b.opts.Logger.Warn("tmux dropped output that was not read in time", "pane", id)
			h.resync(f)
		}
	case "%layout-change", "%window-close", "%unlinked-window-close":
		// What these mean varies with the version, so ask.
		h.b.mu.Lock()
		feeds := slices.Collect(maps.Keys(h.windows[id]))
		h.b.mu.Unlock()
		for _, f := range feeds {
			h.check(f, nil)
		}
	}
}

// Beat implements [control.Events]. Nothing announces that a person's pane has
// died and stays on show, so those are looked at again.
func (h *hub) Beat() {
	h.b.mu.Lock()
	var adopted []*feed
	for _, f := range h.feeds {
		if f.ref.Adopted {
			adopted = append(adopted, f)
		}
	}
	h.b.mu.Unlock()
	for _, f := range adopted {
		h.check(f, nil)
	}
}

// Ended implements [control.Events].
func (h *hub) Ended(cause error) {
	h.cutLifeline()
	b := h.b
	b.mu.Lock()
	defer b.mu.Unlock()
	feeds := slices.Collect(maps.Values(h.feeds))
	for _, f := range feeds {
		f.hub = nil
	}
	h.feeds, h.windows = nil, nil
	b.stranded = append(b.stranded, feeds...)
	if len(feeds) > 0 {
		b.spawn(func() { b.reconnect(h, cause) })
	}
}

// add makes f the feed of its pane, and reports whether its window has yet to be
// linked. If the hub has ended, f is stranded. It needs b.mu.
func (h *hub) add(f *feed, window string) (unlinked bool) {
	if h.feeds == nil {
		h.b.stranded = append(h.b.stranded, f)
		h.b.spawn(func() { h.b.reconnect(h, control.ErrBroken) })
		return false
	}
	unlinked = h.windows[window] == nil
	if unlinked {
		h.windows[window] = map[*feed]bool{}
	}
	h.feeds[f.ref.Pane], h.windows[window][f] = f, true
	f.hub, f.window = h, window
	h.b.stopIdle()
	return unlinked
}

// place is add, and links the window if need be. It needs b.mu.
func (h *hub) place(f *feed, window string) {
	if h.add(f, window) {
		h.conn.Send(h.link(new(control.Script), window), func([]control.Block, error) {})
	}
}

// remove stops f's output, and lets go of its window if no other feed is there.
// That ends a window whose own session has gone. It needs b.mu.
func (h *hub) remove(f *feed) {
	if f.hub != h {
		return
	}
	f.hub = nil
	delete(h.feeds, f.ref.Pane)
	delete(h.windows[f.window], f)
	h.hush(f.ref.Pane)
	if len(h.windows[f.window]) == 0 {
		delete(h.windows, f.window)
		h.tell("unlink-window", "-k", "-t", h.conn.Session()+":"+f.window)
	}
	h.b.startIdle()
}

// link asks for window's output.
func (h *hub) link(script *control.Script, window string) *control.Script {
	return script.Add("link-window", "-d", "-s", window, "-t", h.conn.Session()+":")
}
