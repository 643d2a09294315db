package ptyproc_test

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/ptyproc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A program is a shell script on a terminal, and what it has printed.
type program struct {
	*ptyproc.Proc
	term *ptyproc.Terminal

	mu      sync.Mutex
	printed []byte
}

type recorder struct{ *program }

func (r recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.printed = append(r.printed, p...)
	return len(p), nil
}

func (p *program) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.printed)
}

// start returns once the script has printed ready.
func start(t *testing.T, script, ready string) *program {
	t.Helper()
	cmd, err := execspec.Resolve(backend.Spec{Name: "pty", Argv: []string{"sh", "-c", script}})
	p := &program{}
	if err == nil {
		p.term, err = ptyproc.Open(cmd.Size)
	}
	if err == nil {
		t.Cleanup(p.term.Close)
		p.Proc, err = p.term.Start(cmd, recorder{p})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = proctree.End(t.Context(), p.Tree(), 0) })
	awaittest.Eventually(t, "it prints "+ready, func() bool { return strings.Contains(p.output(), ready) })
	return p
}

func TestStressLastOutputIsNeverLost(t *testing.T) {
	runs := 100
	if os.Getenv("PANEKIT_STRESS") == "1" {
		runs = 10_000
	}
	want := strings.Repeat("0", 20_000) + "end"
	for run := range runs {
		t.Run("", func(t *testing.T) {
			p := start(t, "printf %020000dend 0; exit 3", "")
			<-p.Done()
			if exit, _ := p.Exit(); exit != 3 || p.output() != want {
				t.Errorf("run %d: %v after %d bytes of %d", run, exit, len(p.output()), len(want))
			}
		})
	}
}

func TestDoneDoesNotWaitForWhatKeepsTheTerminal(t *testing.T) {
	for _, stray := range []string{"sleep 300", "yes"} {
		p := start(t, "trap '' HUP; "+stray+" & printf last", "")
		<-p.Done()
		if !strings.Contains(p.output(), "last") {
			t.Errorf("beside %s, the last output is lost", stray)
		}
	}
}

func TestProgramCanReopenItsTerminal(t *testing.T) {
	p := start(t, "exec >/dev/null 2>&1 </dev/null; sleep 0.05; printf back >/dev/tty; exec sleep 300", "back")
	if exit, exited := p.Exit(); exited {
		t.Errorf("a hangup was taken for %v", exit)
	}
}

func TestBlockedWriteEndsWithItsContextOrTheProgram(t *testing.T) {
	p := start(t, "stty raw -echo; printf ready; exec sleep 300", "ready")
	data := make([]byte, 1<<20)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if n, err := p.Write(ctx, data); n == len(data) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Write = %d, %v; want the deadline", n, err)
	}
	time.AfterFunc(50*time.Millisecond, func() { p.SignalGroup(syscall.SIGKILL) })
	if _, err := p.Write(t.Context(), data); !errors.Is(err, backend.ErrExited) {
		t.Errorf("Write = %v, want ErrExited", err)
	}
}

func TestCloseEndsAProgramThatIgnoresTheHangup(t *testing.T) {
	p := start(t, "trap '' HUP; printf ready; exec sleep 300", "ready")
	p.term.Close()
	<-p.Done()
	if exit, _ := p.Exit(); exit != 137 {
		t.Errorf("got %v, want a kill", exit)
	}
}

func TestLineModeDeliversALineWholeOrNotAtAll(t *testing.T) {
	p := start(t, "stty -echo; printf ready; exec wc -c", "ready")
	taken := 0
	write := func(text string) bool {
		n, err := p.WriteWhole(t.Context(), []byte(text))
		if taken += n; err != nil && n != 0 {
			t.Fatalf("%v, after %d bytes", err, n)
		}
		return err == nil
	}
	if write(strings.Repeat("x", 5000) + "\n") {
		t.Error("a long line was taken")
	}
	if !write(strings.Repeat(strings.Repeat("x", 99)+"\r", 500)) {
		t.Error("many short lines were refused")
	}
	for i := 0; write("x"); i++ {
		if i > 5000 {
			t.Fatal("a long line was taken a byte at a time")
		}
	}
	write("\n\x04")
	taken-- // Ctrl-D is not delivered.
	<-p.Done()
	if got := strings.TrimSpace(strings.TrimPrefix(p.output(), "ready")); got != strconv.Itoa(taken) {
		t.Errorf("the program read %s bytes of %d", got, taken)
	}
}

func TestLineModeCanBeCheckedFromOutside(t *testing.T) {
	for mode, want := range map[string]error{"icanon": ptyproc.ErrLineTooLong, "raw": nil} {
		p := start(t, "stty "+mode+"; printf ready; exec sleep 300", "ready")
		if err := ptyproc.CheckLineMode(p.term.Name(), []byte(strings.Repeat("x", 5000))); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", mode, err, want)
		}
	}
}
