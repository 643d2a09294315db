package herdr

import (
	"context"
	"log/slog"
	"time"

	"github.com/panekit/panekit/internal/stream"
	"github.com/panekit/panekit/screen"
)

const (
	// firstFrame bounds the wait of a new handle for the cursor, which only frames have.
	firstFrame = 2 * time.Second
	// After a failure, frames are asked for again at intervals that double up to lastRetry.
	firstRetry = 10 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// A picture keeps a stream's screen the same as a pane's. It plays herdr's frames
// while those show the live screen. While there are none, or a person has scrolled
// back and they show history, it reads the screen instead.
type picture struct {
	out    *stream.Stream
	binary string
	opts   *Options
	log    *slog.Logger

	size     screen.Size
	title    string
	lastRead string // the repaint on screen, if it came from a read
	gap      bool   // a stream broke since the last repaint

	source  *observer
	pending []frame
	live    bool // the screen is the source's

	retry   time.Duration
	retryAt time.Time
}

// frames is nil, and so never ready, while there is no source.
func (p *picture) frames() <-chan frame {
	if p.source == nil {
		return nil
	}
	return p.source.frames
}

// take keeps a frame, and those queued behind it, until update knows that they
// show the live screen. It returns false if the source has ended.
func (p *picture) take(next frame, ok bool) bool {
	for ok {
		p.pending = append(p.pending, next)
		if len(p.source.frames) == 0 {
			return true
		}
		next, ok = <-p.source.frames
	}
	p.gap = p.gap || p.live
	p.drop(p.stop())
	return false
}

// stop ends the source, and returns why it had ended if it had.
func (p *picture) stop() (cause error) {
	if p.source != nil {
		cause = p.source.close()
	}
	p.source, p.pending, p.live = nil, nil, false
	return cause
}

// drop gives up frames for a while, after a failure.
func (p *picture) drop(cause error) {
	p.gap = p.gap || p.live
	_ = p.stop()
	p.retry = min(max(2*p.retry, firstRetry), lastRetry)
	p.retryAt = time.Now().Add(p.retry)
	p.log.Debug("no frames from herdr; reading the screen instead", "for", p.retry, "error", cause)
}

// update draws the pane, and says whether it is as whole as it will get.
func (p *picture) update(ctx context.Context, at place, size screen.Size) (whole bool, err error) {
	scrolled := at.pane.Scroll.Back > 0
	if p.source != nil && (scrolled || p.source.size != size) {
		_ = p.stop() // herdr crops frames to the size that was asked for.
	}
	if p.source == nil && !scrolled && !time.Now().Before(p.retryAt) {
		if p.source, err = observe(p.binary, at, size); err != nil {
			p.drop(err)
		}
	}
	for _, f := range p.pending {
		if p.live {
			_, _ = p.out.Write(f.Bytes)
		} else if err := p.repaint(size, f.Bytes, at.pane.Title); err != nil {
			return false, err
		}
		p.live, p.lastRead, p.retry = true, "", 0
	}
	p.pending = nil
	if p.live {
		p.setTitle(at.pane.Title)
		return true, nil
	}
	// The request also wakes the server, which otherwise accepts an observer only every 250 ms.
	if err := p.read(ctx, at, size); err != nil {
		return false, err
	}
	return p.source == nil || time.Since(p.source.started) > firstFrame, nil
}

// read draws the screen from the socket. That gives no cursor, so it is hidden.
func (p *picture) read(ctx context.Context, at place, size screen.Size) error {
	text, err := at.read(ctx, at.pane, size.Rows)
	if err != nil {
		return err
	}
	paint := "\x1b[0m\x1b[?25l\x1b[H\x1b[2J" + text + "\x1b[0m"
	if paint == p.lastRead && size == p.size {
		p.setTitle(at.pane.Title)
		return nil
	}
	p.lastRead = paint
	return p.repaint(size, []byte(paint), at.pane.Title)
}

// repaint takes bytes that draw the whole screen. Restore changes size and screen
// in one step, and Write, which then changes nothing, puts them in the output.
func (p *picture) repaint(size screen.Size, paint []byte, title string) error {
	if err := p.out.Restore(size, paint, title, p.gap); err != nil {
		return err
	}
	p.size, p.title, p.gap = size, title, false
	_, err := p.out.Write(paint)
	return err
}

func (p *picture) setTitle(title string) {
	if title != p.title {
		p.title = title
		p.out.SetTitle(title)
	}
}
