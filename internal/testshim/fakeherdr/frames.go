package fakeherdr

import (
	"encoding/json"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/screen"
)

const (
	acceptEvery = 250 * time.Millisecond
	frameEvery  = 16 * time.Millisecond
)

// A hello is a client's first line on the second socket.
type hello struct {
	Terminal string
	Size     screen.Size
	Control  bool
}

type observer struct {
	conn     net.Conn
	terminal *terminal
	skip     atomic.Bool
}

// closeStreams ends the streams of one terminal, or of all if it is nil. With no
// reason there is no closing record.
func (s *server) closeStreams(t *terminal, reason string) {
	for o := range s.observers {
		if t == nil || o.terminal == t {
			o.close(reason)
			delete(s.observers, o)
		}
	}
}

func (o *observer) close(reason string) {
	if reason != "" {
		_ = o.conn.SetWriteDeadline(time.Now().Add(signalGrace))
		_ = json.NewEncoder(o.conn).Encode(object{"type": "terminal.closed", "reason": reason})
	}
	_ = o.conn.Close()
}

func (s *server) observe(conn *net.UnixConn) {
	var h hello
	commands := json.NewDecoder(conn)
	if commands.Decode(&h) != nil {
		return
	}
	select {
	case <-s.pass:
	case <-time.After(acceptEvery):
	}
	o := &observer{conn: conn}
	s.main.Lock()
	for _, p := range s.panes() {
		if p.ID == h.Terminal || p.terminal.id == h.Terminal {
			o.terminal, s.observers[o] = p.terminal, struct{}{}
		}
	}
	s.main.Unlock()
	if o.terminal == nil {
		o.close("terminal target " + h.Terminal + " not found")
		return
	}
	if h.Control {
		o.terminal.resize(h.Size)
	}
	left := make(chan struct{})
	go o.draw(h.Size, left)
	for {
		var scroll struct {
			Direction string
			Lines     int
		}
		if commands.Decode(&scroll) != nil {
			break
		}
		if scroll.Direction == "down" {
			scroll.Lines = -scroll.Lines
		}
		o.terminal.scroll(scroll.Lines)
	}
	close(left)
	s.main.Lock()
	defer s.main.Unlock()
	delete(s.observers, o)
}

// draw sends the viewport, cropped to size, and then the rows that change. Titles
// and modes are in no frame.
func (o *observer) draw(size screen.Size, left <-chan struct{}) {
	last := make([]string, size.Rows)
	var lastCursor screen.Cursor
	for seq := 1; ; {
		view := o.terminal.view()
		if seq == 1 || !view.inFrame {
			paint := ""
			rows := append(styledRows(view.visible, swapReverse), make([]string, size.Rows)...)
			for i := range last {
				if row := ansi.Truncate(rows[i], size.Cols, ""); row != last[i] {
					paint += fmt.Sprintf("\x1b[%d;1H\x1b[0m\x1b[2K%s", i+1, row)
					last[i] = row
				}
			}
			cursor := view.visible.Cursor
			cursor.Visible = cursor.Visible && view.back == 0
			if seq == 1 || paint != "" || cursor != lastCursor {
				o.send(seq, size, paint, cursor)
				seq, lastCursor = seq+1, cursor
			}
		}
		time.Sleep(frameEvery)
		select {
		case <-view.changed:
		case <-left:
			return
		}
	}
}

func (o *observer) send(seq int, size screen.Size, paint string, cursor screen.Cursor) {
	if seq == 1 {
		paint = "\x1b[2J" + paint
	}
	place := fmt.Sprintf("\x1b[%d;%dH\x1b[?25l", cursor.Row+1, cursor.Col+1)
	if cursor.Visible {
		place += "\x1b[?25h"
	}
	if !o.skip.Swap(false) {
		_ = json.NewEncoder(o.conn).Encode(object{
			"type": "terminal.frame", "seq": seq, "encoding": "ansi", "width": size.Cols, "height": size.Rows, "full": seq == 1,
			"bytes": []byte("\x1b[?2026h\x1b[?25l\x1b]8;;\x1b\\" + paint + "\x1b[0m" + place + "\x1b[?2026l" + place),
		})
	}
}
