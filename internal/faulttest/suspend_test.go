package faulttest_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/herdr"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/tmux"
)

const (
	ownerFlag = "-faulttest-owner"
	// ownerPatience is the owner's limit on every wait for its server.
	ownerPatience = 4 * time.Second
)

// ownerMain makes the test binary the owner of a pane. It prints the program's id. When its input
// ends it prints "asking", makes several calls at once, and exits with 0 if all of them succeed.
func ownerMain() {
	if len(os.Args) < 2 || os.Args[1] != ownerFlag {
		return
	}
	if err := own(context.Background(), backend.Address{Backend: os.Args[2], Owner: os.Args[3], Socket: os.Args[4]}); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func connectImpatiently(at backend.Address) (backend.Backend, error) {
	if at.Backend == "tmux" {
		return tmux.New(tmux.Options{Owner: at.Owner, Patience: ownerPatience})
	}
	return herdr.New(herdr.Options{Owner: at.Owner, Socket: at.Socket, Timeout: ownerPatience, LostAfter: ownerPatience})
}

func own(ctx context.Context, at backend.Address) error {
	b, err := connectImpatiently(at)
	other, otherErr := connectImpatiently(at)
	if err := errors.Join(err, otherErr); err != nil {
		return err
	}
	defer b.Close()
	defer other.Close()
	pane, err := b.Open(ctx, backend.Spec{Name: "job", Argv: []string{"cat"}})
	if err != nil {
		return err
	}
	info, err := pane.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Println(info.PID)
	_, _ = io.Copy(io.Discard, os.Stdin)
	results := make(chan error)
	go func() { results <- pane.Keys(ctx, "x") }()
	go func() {
		_, err := other.Attach(ctx, pane.Ref())
		results <- err
	}()
	fmt.Println("asking")
	if err := errors.Join(<-results, <-results); err != nil {
		return err
	}
	return errors.Join(pane.Keys(ctx, "y"), pane.Destroy(ctx))
}

// The server is stopped too, and wakes last, as after a machine's sleep.
func TestSuspendedOwnerDoesNotBlameItsServer(t *testing.T) {
	onEach(t, multiplexers, func(s *site) {
		owner := exec.CommandContext(s.ctx, os.Args[0], ownerFlag, s.at.Backend, s.at.Owner, s.at.Socket)
		var said strings.Builder
		owner.Stderr = &said
		input, lines := must(owner.StdinPipe())(s), bufio.NewScanner(must(owner.StdoutPipe())(s))
		s.ok(owner.Start())
		lines.Scan()
		pid := must(strconv.Atoi(lines.Text()))(s)
		processes, server := s.hostsOf(pid), must(proctree.Ancestors(pid))(s)[1]
		s.ok(syscall.Kill(server, syscall.SIGSTOP))
		s.Cleanup(func() { _ = syscall.Kill(server, syscall.SIGCONT) })
		s.ok(input.Close())
		lines.Scan()

		// No condition shows that a timeout has started, or has had its chance to expire.
		const moment = 300 * time.Millisecond
		time.Sleep(moment)
		s.ok(owner.Process.Signal(syscall.SIGSTOP))
		time.Sleep(ownerPatience + moment)
		s.ok(owner.Process.Signal(syscall.SIGCONT))
		time.Sleep(moment)
		s.ok(syscall.Kill(server, syscall.SIGCONT))
		if err := owner.Wait(); err != nil {
			s.Fatalf("%v: %s", err, said.String())
		}
		s.awaitEnd(processes)
	})
}
