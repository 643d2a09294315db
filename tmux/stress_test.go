package tmux_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/testshim/tmuxtest"
	"github.com/panekit/panekit/tmux"
)

func scaled(short, full int) int {
	if os.Getenv("PANEKIT_STRESS") == "1" {
		return full
	}
	return short
}

const helperFlag = "-tmux-test-helper"

// helper returns the command that runs one of runHelper's programs.
func helper(t testing.TB, args ...string) []string {
	return append([]string{"env", "GORACE=atexit_sleep_ms=0", "PANEKIT_RUNTIME_DIR=" + os.Getenv("PANEKIT_RUNTIME_DIR"), must(os.Executable())(t), helperFlag}, args...)
}

func runHelper(args []string) error {
	if args[0] == "split" {
		return splitOwnPane(args[1])
	}
	return own(tmux.Options{Binary: args[1], Owner: args[2], Socket: args[3], Patience: generous}, args[4])
}

// own opens a pane that floods until the file gate exists, and types at it until it exits.
// It prints "open" once it has.
func own(opts tmux.Options, gate string) error {
	b, err := tmux.New(opts)
	if err != nil {
		return err
	}
	defer b.Close()
	ctx := context.Background()
	pane, err := b.Open(ctx, backend.Spec{Name: "job", Argv: sh(`stty -echo -icanon; cat </dev/tty >/dev/null 2>&1 &
		until [ -e "$1" ]; do printf '%08000d\n' 0; done; printf '%0200000d\n' 0; echo finished; exit 9`, gate)})
	if err != nil {
		return err
	}
	fmt.Println("open")
	for err == nil {
		err = pane.Paste(ctx, "x")
		time.Sleep(10 * time.Millisecond)
	}
	if !errors.Is(err, backend.ErrExited) {
		return err
	}
	exit, _ := pane.Wait(ctx)
	snap, err := pane.Snapshot(ctx)
	if err != nil {
		return err
	}
	if text := snap.Text(); exit != 9 || !strings.HasSuffix(text, "finished") {
		return fmt.Errorf("got %v, and a screen that ends %q", exit, text[max(0, len(text)-40):])
	}
	return pane.Destroy(ctx)
}

// An owner is another process with a backend.
type owner struct {
	*exec.Cmd
	name string
	out  *bufio.Reader
}

func startOwner(t *testing.T, tm tmuxtest.Tmux, name, socket, gate string) owner {
	cmd := command(helper(t, "own", tm.Binary, name, socket, gate))
	cmd.Stderr = os.Stderr
	o := owner{cmd, name, bufio.NewReader(must(cmd.StdoutPipe())(t))}
	check(t, cmd.Start())
	t.Cleanup(o.kill)
	return o
}

func (o owner) opened(t *testing.T) {
	equal(t, "what the owner said", must(o.out.ReadString('\n'))(t), "open\n")
}

func (o owner) kill() {
	_ = o.Process.Kill()
	_ = o.Wait()
}

func TestKilledOwnerLeavesNoClientAndBlocksNoProgram(t *testing.T) {
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, server := private(t, tm, tmux.Options{})
		gate := filepath.Join(t.TempDir(), "gate")
		for range scaled(3, 20) {
			o := startOwner(t, tm, b.Address().Owner, "", gate)
			o.opened(t)
			// Stopped first, it is sure to die with output unread.
			check(t, o.Process.Signal(syscall.SIGSTOP))
			client := process(t, must(strconv.Atoi(controlClients(t, server)[0]))(t))
			o.kill()
			check(t, client.Wait(bound(t)))
			awaittest.Eventually(t, "only the pane's session is left", func() bool { return server.Run(t, "list-sessions", "-F", "s") == "s" })
		}
		check(t, os.WriteFile(gate, nil, 0o600))
		awaitText(t, server, "pk-job:", "finished")
		must(b.List(bound(t)))(t)
		awaittest.Eventually(t, "no buffer is left", func() bool { return server.Run(t, "list-buffers") == "" })
		check(t, b.Close())

		running := process(t, server.PID(t))
		server.Run(t, "kill-pane", "-t", "pk-job:")
		check(t, running.Wait(bound(t)))
		equal(t, "the panes", len(must(reopen(t, tm, b).List(bound(t)))(t)), 0)
		equal(t, "files", leftovers(t, b), []string(nil))
	})
}

func TestStressStoppedOwnerCatchesUp(t *testing.T) {
	onReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{Patience: 30 * time.Second})
		gate := filepath.Join(t.TempDir(), "gate")
		o := startOwner(t, tm, b.Address().Owner, "", gate)
		o.opened(t)
		check(t, o.Process.Signal(syscall.SIGSTOP))
		// With a second client reading, the program runs on. At full size tmux pauses it for the first.
		pane := must(b.Attach(bound(t), must(b.List(bound(t)))(t)[0]))(t)
		time.Sleep(time.Duration(scaled(0, 7)) * time.Second)
		check(t, os.WriteFile(gate, nil, 0o600))
		equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.Exit(9))
		check(t, o.Process.Signal(syscall.SIGCONT))
		check(t, o.Wait())
	})
}

func TestStressManyOwnersSomeKilled(t *testing.T) {
	tmuxtest.EachReal(t, func(t *testing.T, tm tmuxtest.Tmux) {
		_, server := shared(t, tm)
		pid := server.PID(t)
		gate := filepath.Join(t.TempDir(), "gate")
		check(t, os.WriteFile(gate, nil, 0o600))
		random := rand.New(rand.NewPCG(1, 2))
		var group errgroup.Group
		var killed []string
		for i := range scaled(6, 50) {
			o := startOwner(t, tm, tmuxtest.Owner(), server.Socket, gate)
			if i%3 != 0 {
				group.Go(o.Wait)
				continue
			}
			killed = append(killed, o.name)
			life := time.Duration(random.IntN(scaled(150, 1500))) * time.Millisecond
			group.Go(func() error {
				time.Sleep(life)
				o.kill()
				return nil
			})
		}
		check(t, group.Wait())
		awaittest.Eventually(t, "no control client is left", func() bool { return len(controlClients(t, server)) == 0 })
		for _, name := range killed {
			b := newBackend(t, tm, tmux.Options{Owner: name, Socket: server.Socket})
			for _, ref := range must(b.List(bound(t)))(t) {
				pane := must(b.Attach(bound(t), ref))(t)
				must(pane.Wait(bound(t)))(t)
				check(t, pane.Destroy(bound(t)))
			}
			check(t, b.Close())
		}
		equal(t, "the server", server.PID(t), pid)
		awaittest.Eventually(t, "only the person's session is left", func() bool { return server.Run(t, "list-sessions", "-F", "s") == "s" })
		equal(t, "the buffers", server.Run(t, "list-buffers"), "")
	})
}

func TestStressShortLivedPanesLoseNothing(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		var group errgroup.Group
		group.SetLimit(8)
		for i := range scaled(24, 1000) {
			group.Go(func() error {
				t.Run(strconv.Itoa(i), func(t *testing.T) {
					width := []int{1, 5000, 100000}[i%3]
					pane := open(t, b, t.Name(), sh(`printf "<%0${1}d>" 0; exit $2`, strconv.Itoa(width), strconv.Itoa(i%256)))
					if got, missed := drain(t, pane); missed || got != "<"+strings.Repeat("0", width)+">" {
						t.Errorf("got %d bytes of %d, and Missed %v", len(got), width+2, missed)
					}
					equal(t, "the exit", must(pane.Wait(bound(t)))(t), backend.Exit(i%256))
					check(t, pane.Destroy(bound(t)))
				})
				return nil
			})
		}
		check(t, group.Wait())
		check(t, b.Close())
		equal(t, "files", leftovers(t, b), []string(nil))
	})
}

func TestStressOnePanesSlowCallsStallNoOther(t *testing.T) {
	tmuxtest.Each(t, func(t *testing.T, tm tmuxtest.Tmux) {
		b, _ := private(t, tm, tmux.Options{})
		var panes []backend.Pane
		for i := range scaled(8, 200) {
			panes = append(panes, open(t, b, strconv.Itoa(i), sh(`stty raw -echo; printf ready; exec cat`)))
		}
		deaf := open(t, b, "deaf", sh(`stty raw -echo; printf ready; exec sleep 600`))
		shows(t, deaf, "ready")
		check(t, deaf.Paste(bound(t), strings.Repeat("never read\n", 100000)))

		var group errgroup.Group
		for i, pane := range panes {
			group.Go(func() error {
				t.Run(strconv.Itoa(i), func(t *testing.T) {
					shows(t, pane, "ready")
					for turn := range scaled(3, 20) {
						word := fmt.Sprintf("<%d.%d>", i, turn)
						check(t, pane.Paste(bound(t), strings.Repeat("filler\r\n", 200)+word))
						shows(t, pane, word)
					}
					check(t, pane.Destroy(bound(t)))
				})
				return nil
			})
		}
		check(t, group.Wait())
		check(t, deaf.Destroy(bound(t)))
	})
}
