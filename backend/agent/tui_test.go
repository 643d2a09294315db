package agent_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend"
	bt "github.com/panekit/panekit/backend/backendtest"
)

// A tui is a fake agent that is unlike the scripted one. It has one thread, so it
// reads nothing while it draws or stalls. It erases and redraws with no synchronised frames.
type tui struct {
	// look is "claude", "bordered" or "bare".
	look string
	// tear, if set, cuts each redraw into rows, with up to that long between them in all.
	tear time.Duration
	// blink redraws the same picture at that interval.
	blink time.Duration
	// stall is how long it neither reads nor draws after an Enter, in a dialog too.
	stall time.Duration
	work  time.Duration
	// clock adds a row that ticks.
	clock bool
	// trust and approve show a menu at start, and before a turn's work.
	trust, approve bool
	// mute keeps no history.
	mute   bool
	answer string
	// onAnswer is written as soon as an option is chosen.
	onAnswer string
	random   *rand.Rand

	p       *bt.Process
	input   chan string
	began   time.Time
	history []string
	draft   string
	busy    bool
	menu    *tuiMenu
	// above is how many rows of the last frame lie above the cursor.
	above int

	mu  sync.Mutex
	log []string
}

type tuiMenu struct {
	rows     []string
	options  []string
	hint     string
	selected int
}

func (u *tui) record(format string, args ...any) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.log = append(u.log, fmt.Sprintf(format, args...))
}

// events returns "prompt TEXT", "chose LABEL", "stray KEY" and "done", in order.
func (u *tui) events() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.log)
}

func (u *tui) run(ctx context.Context, p *bt.Process) backend.Exit {
	u.p, u.input, u.began = p, make(chan string, 64), time.Now()
	go u.read()
	_, _ = io.WriteString(p, "\x1b[?2004h")
	if u.trust {
		u.ask(ctx, claudeMenu("claude-trust", "/tmp/project", p.Dir))
	}
	for ctx.Err() == nil {
		switch key := u.next(ctx, nil); {
		case key == "\r" && u.draft != "":
			u.turn(ctx)
		case strings.HasPrefix(key, "\x1b[200~"):
			u.draft += strings.TrimPrefix(key, "\x1b[200~")
		case key != "":
			u.record("stray %q", key)
		}
	}
	return 0
}

// read sends on each key, and each paste with its opening bracket.
func (u *tui) read() {
	buf, unread := make([]byte, 64<<10), ""
	for {
		n, err := u.p.Read(buf)
		if err != nil {
			return
		}
		for unread += string(buf[:n]); unread != ""; {
			key, rest := unread[:1], unread[1:]
			if strings.HasPrefix(unread, "\x1b[200~") {
				key, rest, _ = strings.Cut(unread, "\x1b[201~")
			} else if strings.HasPrefix(unread, "\x1b[") {
				key, rest = unread[:3], unread[3:]
			}
			u.input <- key
			unread = rest
		}
	}
}

// next draws, and returns a key, or "" once until fires or ctx ends.
func (u *tui) next(ctx context.Context, until <-chan time.Time) string {
	for {
		u.draw(ctx)
		var blink <-chan time.Time
		if u.blink > 0 {
			blink = time.After(u.blink)
		}
		select {
		case key := <-u.input:
			return key
		case <-blink:
		case <-until:
			return ""
		case <-ctx.Done():
			return ""
		}
	}
}

func (u *tui) turn(ctx context.Context) {
	u.record("prompt %s", u.draft)
	sleep(ctx, u.stall)
	u.say("❯ ", u.draft)
	u.draft, u.busy = "", true
	if u.approve {
		u.ask(ctx, claudeMenu("claude-permission-write"))
	}
	if u.work > 0 {
		for done := time.After(u.work); u.next(ctx, done) != ""; {
			u.record("stray input during work")
		}
	}
	u.say("● ", u.answer+"\nThat is all.")
	u.busy = false
	u.record("done")
}

func (u *tui) ask(ctx context.Context, m *tuiMenu) {
	for u.menu = m; u.menu != nil && ctx.Err() == nil; {
		switch key := u.next(ctx, nil); key {
		case "\x1b[A", "\x1b[B":
			m.selected = (m.selected + map[string]int{"\x1b[A": len(m.options) - 1, "\x1b[B": 1}[key]) % len(m.options)
		case "\r":
			u.record("chose %s", m.options[m.selected])
			_, _ = io.WriteString(u.p, u.onAnswer)
			sleep(ctx, u.stall)
			u.menu = nil
		case "":
		default:
			u.record("stray %q", key)
		}
	}
}

// claudeMenu takes a dialog from a screen of the real Claude Code.
func claudeMenu(name string, replacements ...string) *tuiMenu {
	data, err := os.ReadFile("../../screen/testdata/streams/" + name + ".txt")
	if err != nil {
		panic(err)
	}
	text := strings.NewReplacer(replacements...).Replace(string(data))
	rows := strings.Split(strings.TrimSpace(text[strings.LastIndex(text, "─\n")+len("─\n"):]), "\n")
	first := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, " ❯ ") })
	m := &tuiMenu{rows: rows[:first], hint: strings.TrimSpace(rows[len(rows)-1])}
	for _, row := range rows[first : len(rows)-2] {
		m.options = append(m.options, strings.TrimLeft(row, " ❯"))
	}
	return m
}

func (u *tui) say(mark, text string) {
	if !u.mute {
		u.history = append(append(u.history, u.wrap(mark, text)...), "")
	}
}

func (u *tui) wrap(prefix, text string) []string {
	indent := ansi.StringWidth(prefix)
	width := u.p.Size().Cols - indent - 3
	rows := strings.Split(ansi.Hardwrap(ansi.Wrap(text, width, ""), width, true), "\n")
	for i := range rows {
		rows[i], prefix = prefix+rows[i], strings.Repeat(" ", indent)
	}
	return rows
}

// frame returns the rows below the history, and the row and column of the cursor.
func (u *tui) frame() (rows []string, row, col int) {
	cols := u.p.Size().Cols
	rule := strings.Repeat("─", cols-2)
	if m := u.menu; m != nil {
		rows = []string{rule}
		for _, text := range m.rows {
			rows = append(rows, u.wrap(" ", strings.Trim(text, " ╌"))...)
		}
		for i, label := range m.options {
			mark := "   "
			if i == m.selected {
				mark = " ❯ "
			}
			if label[0] <= '9' {
				mark, label = mark+label[:3], label[3:]
			}
			rows = append(rows, u.wrap(mark, label)...)
		}
		rows = append(append(rows, ""), u.wrap(" ", m.hint)...)
		return rows, len(rows) - 1, 0
	}
	footer := "  ? for shortcuts"
	if u.busy {
		footer = "  esc to interrupt"
	}
	if u.clock {
		footer += fmt.Sprintf(" · up %.0fs", time.Since(u.began).Seconds())
	}
	box := u.wrap(map[string]string{"claude": "❯ ", "bordered": "│ > ", "bare": "ask: "}[u.look], u.draft)
	row, col = len(box), ansi.StringWidth(box[len(box)-1])
	switch u.look {
	case "claude":
		return slices.Concat([]string{rule}, box, []string{rule, footer}), row, col
	case "bordered":
		if u.draft == "" {
			box[0] += "Type a message"
		}
		for i, text := range box {
			text = "│" + string([]rune(text)[1:])
			box[i] = text + strings.Repeat(" ", cols-1-ansi.StringWidth(text)) + "│"
		}
		return slices.Concat([]string{"╭" + rule + "╮"}, box, []string{"╰" + rule + "╯", footer}), row, col
	}
	if u.busy {
		footer = fmt.Sprintf("thinking %.1fs", time.Since(u.began).Seconds())
	}
	return append([]string{footer}, box...), row, col
}

func (u *tui) draw(ctx context.Context) {
	rows, row, col := u.frame()
	pieces := []string{strings.Repeat("\x1b[A", u.above) + "\r\x1b[J"}
	for _, text := range slices.Concat(u.history, rows[:len(rows)-1]) {
		pieces = append(pieces, text+"\r\n")
	}
	pieces = append(pieces, rows[len(rows)-1]+strings.Repeat("\x1b[A", len(rows)-1-row)+fmt.Sprintf("\x1b[%dG", col+1))
	u.history, u.above = nil, row
	if u.tear == 0 {
		pieces = []string{strings.Join(pieces, "")}
	}
	// The pauses fall anywhere, and one may take nearly all of the time.
	left := u.tear
	for i, piece := range pieces {
		if i > 0 && u.random.IntN(3) == 0 {
			d := time.Duration(u.random.Int64N(int64(left) + 1))
			left -= d
			sleep(ctx, d)
		}
		_, _ = io.WriteString(u.p, piece)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
