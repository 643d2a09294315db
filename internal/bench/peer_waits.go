package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"github.com/panekit/panekit/internal/ptyproc"
)

// The peers' constants. A quick run shortens them: see [rig.peerWait].
const (
	squadEnterDelay = 100 * time.Millisecond
	squadPoll       = 500 * time.Millisecond
	agentapiPoll    = 25 * time.Millisecond
	agentapiTyped   = time.Second
	agentapiStable  = 2 * time.Second
	reportPoll      = time.Second
)

func (r *rig) peerWait(d time.Duration) time.Duration { return d / time.Duration(r.pick(1, 50)) }

// poll is a ticker that was running already, so that its first tick comes at some phase of period.
func (r *rig) poll(period time.Duration, phase float64, done func() bool) {
	period = r.peerWait(period)
	for r.sleep(time.Duration(phase * float64(period))); !done(); {
		r.sleep(period)
	}
}

// squadTalker is claude-squad's method: type through an attached client, wait,
// press Enter unconfirmed, and learn the state from a capture process on a ticker.
func (r *rig) squadTalker(argv []string) talker {
	s := r.peerServer(argv...)
	c := s.minimalClient()
	s.shows("%0", readyFooter)
	return func(prompt string, phase float64) (text string) {
		c.call("send-keys -t %0 -l '" + prompt + "'")
		r.sleep(r.peerWait(squadEnterDelay))
		c.call("send-keys -t %0 Enter")
		r.poll(squadPoll, phase, func() bool { text = s.capture("%0"); return answered(text, prompt) })
		return text
	}
}

// barePty starts argv on a terminal, and copies its output to the end of the scope.
func (r *rig) barePty(argv, env []string, output io.Writer) *os.File {
	cmd := exec.CommandContext(r.ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	var master *os.File
	var err error
	ptyproc.OnFixedStack(func() { master, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: paneCols, Rows: paneRows}) })
	check(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(output, master) // It ends with EIO.
	}()
	r.atEnd(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		<-done
		_ = master.Close()
	})
	return master
}

func bareVT() vt10x.Terminal { return vt10x.New(vt10x.WithSize(paneCols, paneRows)) }

// bareText gives vt10x's screen in the form of a snapshot's Text.
func bareText(term vt10x.Terminal) string {
	rows := strings.Split(term.String(), "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

// agentapiTalker is agentapi's method: bare vt10x on a pty, a snapshot on a ticker,
// and stillness for the start, for the Enter and for the turn's end. Each wait also
// lasts until the right text shows, so that a stalled machine cannot make it wrong.
func (r *rig) agentapiTalker(argv []string, env ...string) talker {
	term := bareVT()
	master := r.barePty(argv, env, term)
	still := func(stillness time.Duration, right func(string) bool) (text string) {
		changed := time.Now()
		r.poll(agentapiPoll, 1, func() bool {
			if now := bareText(term); now != text {
				text, changed = now, time.Now()
			}
			return time.Since(changed) >= r.peerWait(stillness) && right(text)
		})
		return text
	}
	still(agentapiStable, func(text string) bool { return strings.Contains(text, readyFooter) })
	return func(prompt string, _ float64) string {
		must(master.WriteString("\x1b[200~" + prompt + "\x1b[201~"))
		still(agentapiTyped, func(text string) bool { return strings.Contains(text, prompt) })
		must(master.WriteString("\r"))
		return still(agentapiStable, func(text string) bool { return answered(text, prompt) })
	}
}
