package herdr

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

// firstFrameTimeout bounds a new handle's wait for the cursor, which only frames have.
const firstFrameTimeout = 2 * time.Second

// A painter keeps a stream's screen the same as a pane's. Neither of herdr's two
// views is enough. Frames come by themselves, have the cursor and wait for the end
// of a synchronised update, but turn reverse video into colours. A read keeps
// every style and can ignore scrolling, but has no cursor and may be half drawn.
type painter struct {
	source
	out *stream.Stream

	size     screen.Size
	title    string
	lastRead string // the repaint on screen, if it came from a read
	inexact  bool   // reverse video may be showing as colours
}

// update draws the pane. whole is false while the first frame, which brings the cursor, may still
// come.
func (p *painter) update(ctx context.Context, at location, size screen.Size) (whole bool, err error) {
	p.ensureObserver(at, size)
	if p.mirror != nil || len(p.pending) > 0 {
		return true, p.drawFrames(ctx, at, size)
	}
	// The request also wakes the server, which otherwise accepts an observer only every 250 ms.
	if err := p.read(ctx, at, size); err != nil {
		return false, err
	}
	return p.observer == nil || time.Since(p.observer.started) > firstFrameTimeout, nil
}

// drawFrames draws the pending frames. If they may have lost reverse video, it draws a read
// instead, provided that the read shows the same text.
func (p *painter) drawFrames(ctx context.Context, at location, size screen.Size) (err error) {
	first := p.mirror == nil
	if first {
		if p.mirror, err = screen.New(size, screen.Options{}); err != nil {
			return err
		}
	}
	paint := p.pending
	p.pending, p.lastRead = nil, ""
	if len(paint) > 0 || p.inexact {
		_, _ = p.mirror.Write(paint)
		framed := p.mirror.Snapshot()
		p.inexact = mayBeReversed(framed)
		if p.inexact {
			text, err := at.read(ctx, at.pane, size.Rows)
			if err != nil {
				return err
			}
			if sameText(text, framed) {
				p.inexact = false
				paint = []byte(wholeScreen(text, framed.Cursor))
			}
		}
	}
	if first {
		return p.restore(size, paint, at.pane.Title)
	}
	_, _ = p.out.Write(paint)
	p.setTitle(at.pane.Title)
	return nil
}

// drawFramesOnly draws the pending frames with no help from the server. They have no title.
func (p *painter) drawFramesOnly() {
	if len(p.pending) > 0 {
		_, _ = p.mirror.Write(p.pending)
		_, _ = p.out.Write(p.pending)
		p.pending, p.lastRead = nil, ""
		p.inexact = true
	}
	p.setTitle("")
}

func mayBeReversed(s *screen.Snapshot) bool {
	return slices.ContainsFunc(s.Styles, func(row []screen.Span) bool {
		return slices.ContainsFunc(row, func(span screen.Span) bool { return span.Style.Fg != 0 && span.Style.Bg != 0 })
	})
}

func sameText(styled string, s *screen.Snapshot) bool {
	rows := strings.Split(ansi.Strip(styled), "\r\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n") == s.Text()
}

// wholeScreen makes a repaint of the text of a read.
func wholeScreen(text string, cursor screen.Cursor) string {
	paint := fmt.Sprintf("\x1b[?2026h\x1b[?25l\x1b[0m\x1b[H\x1b[2J%s\x1b[0m\x1b[%d;%dH", text, cursor.Row+1, cursor.Col+1)
	if cursor.Visible {
		paint += "\x1b[?25h"
	}
	return paint + "\x1b[?2026l"
}

// read draws the screen without frames, and so with the cursor hidden.
func (p *painter) read(ctx context.Context, at location, size screen.Size) error {
	text, err := at.read(ctx, at.pane, size.Rows)
	if err != nil {
		return err
	}
	paint := wholeScreen(text, screen.Cursor{})
	if paint == p.lastRead && size == p.size {
		p.setTitle(at.pane.Title)
		return nil
	}
	p.lastRead = paint
	return p.restore(size, []byte(paint), at.pane.Title)
}

// restore replaces the screen with paint, which draws all of it. Restore changes the size and the
// screen in one step. Write then adds the same bytes to the output, and leaves the screen as it
// is.
func (p *painter) restore(size screen.Size, paint []byte, title string) error {
	if err := p.out.Restore(size, paint, title, p.interrupted); err != nil {
		return err
	}
	p.size, p.title, p.interrupted = size, title, false
	_, err := p.out.Write(paint)
	return err
}

func (p *painter) setTitle(title string) {
	if title != p.title {
		p.title = title
		p.out.SetTitle(title)
	}
}
