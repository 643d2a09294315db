// Tailpane follows any existing tmux pane: it prints the pane's screen, and then
// its new output as plain text. It types nothing and changes nothing in the pane.
//
//	tailpane %3
//
// tmux keeps no record of a pane's output, so a cursor is good only while the
// process that gave it stays attached. To stop and later resume with no text lost
// or repeated, leave a keeper running and read through it:
//
//	tailpane --serve /tmp/keeper &
//	tailpane --via /tmp/keeper %3                  # prints a cursor when it stops
//	tailpane --via /tmp/keeper --cursor CURSOR %3
//
// A keeper holds each pane's latest 256 KiB. If more came in between, or the cursor
// is from another keeper or pane, tailpane says so and goes on with what it has.
//
// Stdout is the pane's text, with no escape sequence in it. Notices and the cursor
// go to stderr. The exit status is 1 after an error and 2 for bad usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/panekit/panekit/tmux/tail"
)

type config struct {
	socket, serve, via string
	pane               string
	cursor             tail.Cursor
	duration           time.Duration
}

func main() {
	cfg := parseFlags()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed stdout must be an error and not the end, so that the pane is let go.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := run(ctx, cfg)
	stop()
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		notice(err.Error())
		os.Exit(1)
	}
}

func parseFlags() (cfg config) {
	flag.StringVar(&cfg.socket, "tmux-socket", "", "`path` of the tmux server's socket (default: the one that tmux would use)")
	flag.StringVar(&cfg.serve, "serve", "", "be a keeper: stay attached for readers who connect to this `path`")
	flag.StringVar(&cfg.via, "via", "", "read through the keeper at this `path`, which makes cursors last")
	flag.StringVar((*string)(&cfg.cursor), "cursor", "", "resume from this `cursor`, and do not print the screen")
	flag.DurationVar(&cfg.duration, "for", 0, "stop after this long (default: when the pane closes)")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: tailpane [flags] PANE\n       tailpane [--tmux-socket PATH] --serve PATH")
		flag.PrintDefaults()
	}
	flag.Parse()
	cfg.pane = flag.Arg(0)

	problem := ""
	switch {
	case cfg.serve != "" && (flag.NArg() > 0 || cfg.via != "" || cfg.cursor != ""):
		problem = "--serve takes no pane, --via or --cursor"
	case cfg.serve == "" && (flag.NArg() != 1 || cfg.pane == ""):
		problem = "name one pane, such as %3, after the flags; tmux list-panes -a shows them"
	case cfg.via != "" && cfg.socket != "":
		problem = "with --via the keeper chooses the tmux server; give it --tmux-socket instead"
	case cfg.duration < 0:
		problem = "--for must not be negative"
	default:
		return cfg
	}
	notice(problem)
	flag.Usage()
	os.Exit(2)
	return cfg
}

func run(ctx context.Context, cfg config) error {
	if cfg.via != "" {
		cursor, err := follow(ctx, keeperAt(cfg.via), cfg)
		if cursor != "" {
			notice("resume with --cursor " + string(cursor))
		}
		return err
	}
	panes, err := openPanes(ctx, cfg.socket)
	if err != nil {
		return err
	}
	defer panes.Close()
	if cfg.serve != "" {
		return serve(ctx, panes.read, cfg)
	}
	if cfg.cursor != "" {
		notice("a cursor lasts only as long as its keeper; see --serve and --via")
	}
	_, err = follow(ctx, panes.read, cfg)
	return err
}

// follow prints the pane until it closes or is told to stop. It returns the
// cursor that follows what it printed, or none if nothing can follow.
func follow(ctx context.Context, read readFunc, cfg config) (tail.Cursor, error) {
	ctx, cancel := limit(ctx, cfg.duration)
	defer cancel()
	for cursor := cfg.cursor; ; {
		r, err := read(ctx, cfg.pane, cursor)
		if err != nil {
			if ctx.Err() != nil && cursor != "" {
				return cursor, nil
			}
			return cursor, err
		}
		if r.Missed {
			notice("output was missed")
		}
		if _, err := io.WriteString(os.Stdout, plain(r.Text)); err != nil {
			return cursor, err
		}
		if r.Closed {
			notice("the pane has closed")
			return "", nil
		}
		cursor = r.Next
	}
}

func limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d)
}

func notice(text string) { fmt.Fprintln(os.Stderr, "tailpane:", plain(text)) }

// plain is applied to all that is printed, so that none of it can drive the terminal.
func plain(text string) string { return tail.Chunk{Raw: []byte(text)}.Text() }
