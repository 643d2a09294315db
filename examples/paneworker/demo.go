package main

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/panekit/panekit/backend/agent"
)

// demoCommand makes this binary the demo agent: a small TUI that needs no account.
const demoCommand = "demo-agent"

//go:embed demo.toml
var demoTOML []byte

func demoProfile() (*agent.Profile, error) {
	p, err := agent.ParseProfile("demo.toml", demoTOML)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	p.Command = []string{self}
	return p, err
}

// A demo is the state of the demo agent's screen.
type demo struct {
	dir          string
	trusted, yes bool
	history      []string
	draft        []rune
	pasting      bool
	// interrupt is set during a turn, whose last words arrive on answers.
	interrupt context.CancelFunc
	answers   chan string
	spin      int
	state     string // as told by OSC 7501
}

func runDemo(args []string) int {
	dir, err := os.Getwd()
	if err == nil && slices.Contains(args, "--print") {
		var text string
		if _, err = io.Copy(io.Discard, os.Stdin); err == nil {
			text, err = describeDir(context.Background(), dir)
		}
		fmt.Print(text)
	} else if err == nil {
		err = (&demo{dir: dir, answers: make(chan string), state: "blocked"}).run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		return 1
	}
	return 0
}

func (d *demo) run() error {
	saved, err := term.MakeRaw(0)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(0, saved) }()
	fmt.Print(ansi.SetModeBracketedPaste)
	defer fmt.Print(ansi.ResetModeBracketedPaste + ansi.ShowCursor + "\r\n")
	keys, resized := make(chan []string), make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go readKeys(keys)
	for {
		if !d.pasting {
			d.draw()
		}
		var tick <-chan time.Time
		if d.interrupt != nil {
			tick = time.After(80 * time.Millisecond)
		}
		select {
		case batch, open := <-keys:
			if !open || slices.ContainsFunc(batch, d.press) {
				return nil
			}
		case answer := <-d.answers:
			d.interrupt()
			d.history, d.interrupt, d.state = append(d.history, answer), nil, "done"
		case <-tick:
			d.spin++
		case <-resized:
		}
	}
}

// readKeys sends the characters and escape sequences of each read.
func readKeys(keys chan<- []string) {
	defer close(keys)
	in := bufio.NewReaderSize(os.Stdin, 64<<10)
	var batch []string
	for {
		r, _, err := in.ReadRune()
		if err != nil {
			return
		}
		key := string(r)
		// In a paste the rest of a sequence is sure to come. Elsewhere a lone ESC is the Escape key.
		for r == ansi.ESC && (in.Buffered() > 0 || len(key) > 1 || len(batch) > 0) && (len(key) < 3 || key[len(key)-1] < '@') {
			b, err := in.ReadByte()
			if err != nil {
				return
			}
			key += string(b)
		}
		if batch = append(batch, key); in.Buffered() == 0 {
			keys <- batch
			batch = nil
		}
	}
}

// press handles one key, and says whether to quit.
func (d *demo) press(key string) (quit bool) {
	switch {
	case key == ansi.BracketedPasteStart, key == ansi.BracketedPasteEnd:
		d.pasting = key == ansi.BracketedPasteStart
	case d.pasting && d.trusted:
		d.draft = append(d.draft, []rune(key)...)
	case d.pasting:
	case key == "\x03", !d.trusted && key == "\r" && !d.yes:
		return true
	case !d.trusted && key == "\r":
		d.trusted, d.state = true, "idle"
	case !d.trusted:
		d.yes = strings.HasSuffix(key, "B") || d.yes && !strings.HasSuffix(key, "A")
	case key == "\x1b" && d.interrupt != nil:
		d.interrupt()
	case key == "\r" && d.interrupt == nil && len(d.draft) > 0:
		d.submit()
	case key == "\x7f":
		d.draft = d.draft[:max(0, len(d.draft)-1)]
	case key >= " ":
		d.draft = append(d.draft, []rune(key)...)
	}
	return false
}

func (d *demo) submit() {
	ctx, cancel := context.WithCancel(context.Background())
	const shown = 200
	d.history = append(d.history, "❯ "+oneLine(string(d.draft[:min(shown, len(d.draft))])))
	d.draft, d.interrupt, d.state = nil, cancel, "working"
	go func() { d.answers <- writeReport(ctx, d.dir) }()
}

func (d *demo) draw() {
	cols, height, err := term.GetSize(0)
	if err != nil || cols < 12 {
		cols, height = 80, 24
	}
	rule := strings.Repeat("─", cols)
	wrap := func(text string) string {
		return strings.ReplaceAll(ansi.Hardwrap(inert(text), cols-4, true), "\n", "\n  ")
	}
	rows := []string{"panekit demo agent", ""}
	for _, entry := range d.history {
		rows = append(rows, wrap(entry), "")
	}
	draft, footer := string(d.draft), "  ready"
	if ansi.StringWidth("❯ "+draft) > cols-4 || strings.Contains(draft, "\n") {
		draft = "[Pasted text]"
	}
	if d.interrupt != nil {
		footer = fmt.Sprintf("  working %c  esc to interrupt", []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[d.spin%10])
	}
	if mark := map[bool]string{true: "❯", false: " "}; d.trusted {
		rows = append(rows, rule, wrap("❯ "+draft), rule, footer)
	} else {
		rows = append(rows, rule, " Trust this folder?", "  "+wrap(d.dir), "",
			" "+mark[!d.yes]+" No, exit", " "+mark[d.yes]+" Yes, I trust this folder", "", " enter to confirm")
	}
	rows = strings.Split(strings.Join(rows, "\n"), "\n")
	fmt.Print(ansi.SetModeSynchronizedOutput + ansi.HideCursor + ansi.CursorHomePosition + ansi.EraseScreenBelow +
		strings.Join(rows[max(0, len(rows)-height):], "\r\n") +
		"\x1b]7501;state=" + d.state + ":app=demo\x1b\\" + ansi.ResetModeSynchronizedOutput)
}
