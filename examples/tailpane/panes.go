package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux"
	"github.com/panekit/panekit/tmux/tail"
)

// A reading is the next text to print.
type reading struct {
	Text           string
	Next           tail.Cursor
	Missed, Closed bool
}

// A readFunc gives the screen for the empty cursor, and else waits for what follows the cursor.
type readFunc func(ctx context.Context, pane string, cursor tail.Cursor) (reading, error)

// panes is a table of tails over the panes of one tmux server.
type panes struct {
	server *tmux.Backend
	table  *tail.Table
}

func openPanes(ctx context.Context, socket string) (*panes, error) {
	// To tmux.New, no socket means a private server; the person's is wanted here.
	if socket == "" {
		out, err := exec.CommandContext(ctx, "tmux", "-u", "-N", "display-message", "-p", "#{socket_path}").Output()
		if err != nil {
			return nil, fmt.Errorf("found no tmux server; start one, or name it with --tmux-socket: %w", err)
		}
		socket = strings.TrimSuffix(string(out), "\n")
	}
	server, err := tmux.New(tmux.Options{Socket: socket})
	if err != nil {
		return nil, err
	}
	adopt := func(ctx context.Context, target string) (tail.Feed, error) {
		pane, err := server.Adopt(ctx, target)
		if err != nil {
			return nil, err
		}
		return feed{pane}, nil
	}
	return &panes{server, tail.NewTable(tail.SourceFunc(adopt), tail.TableOptions{})}, nil
}

func (p *panes) Close() error { return errors.Join(p.table.Close(), p.server.Close()) }

func (p *panes) read(ctx context.Context, pane string, cursor tail.Cursor) (reading, error) {
	if cursor != "" {
		chunk, err := p.table.Wait(ctx, pane, cursor)
		if err != nil || !chunk.Missed || len(chunk.Raw) > 0 {
			return reading{chunk.Text(), chunk.Next, chunk.Missed, chunk.Closed}, err
		}
		// None of what was missed is held, so the screen is the best that is left of it.
	}
	text, next, err := p.table.Screen(ctx, pane)
	return reading{Text: text, Next: next, Missed: cursor != ""}, err
}

// feed makes a [tail.Feed] of any backend's pane.
type feed struct{ pane backend.Pane }

func (f feed) Screen(ctx context.Context) (string, tail.Cursor, error) {
	snapshot, next, err := f.pane.Position(ctx)
	if err != nil {
		return "", "", err
	}
	return upToCursor(snapshot), next, nil
}

func (f feed) Wait(ctx context.Context, c tail.Cursor) (tail.Chunk, error) {
	return f.pane.Output(ctx, c)
}

// Since gives up on a read that has to wait, as a pane has only the blocking kind.
func (f feed) Since(c tail.Cursor) (tail.Chunk, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	chunk, err := f.pane.Output(ctx, c)
	if errors.Is(err, context.DeadlineExceeded) {
		return tail.Chunk{Next: c}, nil
	}
	return chunk, err
}

func (f feed) Close() error { return f.pane.Detach() }

// upToCursor returns the screen's text, ending where the next output belongs:
// after a prompt, say, or on a new line if the cursor is in the midst of the text.
func upToCursor(s *screen.Snapshot) string {
	text, at := s.Text(), s.Cursor
	rowsDown := at.Row - strings.Count(text, "\n")
	blanks := at.Col - displaywidth.String(s.Lines[at.Row])
	// On a full row the cursor rests on the last cell, and the line goes on.
	if rowsDown < 0 || blanks < 0 && at.Col < s.Size.Cols-1 {
		return text + "\n"
	}
	return text + strings.Repeat("\n", rowsDown) + strings.Repeat(" ", max(blanks, 0))
}
