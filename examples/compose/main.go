// Compose wires a Backend, an Observer, ScreenRules and a ReportSealer together by
// hand, as package worker does for you. It runs Claude Code, or a command in its place.
//
//	go run ./examples/compose "Review the last commit" [COMMAND [ARG...]]
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"syscall"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/subprocess"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: compose PROMPT [COMMAND [ARG...]]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := compose(ctx, os.Args[1], os.Args[2:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func compose(ctx context.Context, prompt string, command []string) error {
	sealer, err := report.NewSealer(report.Options{})
	if err != nil {
		return err
	}
	defer sealer.Close()
	slot, err := sealer.Prepare(rand.Text(), ".")
	if err != nil {
		return err
	}
	defer func() { _, _ = slot.Cleanup() }() // it keeps a file that was not sealed

	profile, launch := agent.Claude(), agent.Launch{Command: command}
	spec, err := profile.Spec(launch)
	if err != nil {
		return err
	}
	spec.Name = "compose"
	maps.Copy(spec.Env, slot.Env())
	b, err := subprocess.New(subprocess.Options{}) // or tmux.New, or herdr.New
	if err != nil {
		return err
	}
	defer b.Close() // it ends the agent
	pane, err := b.Open(ctx, spec)
	if err != nil {
		return err
	}

	conv := agent.New(pane, agent.Options{Profile: profile, Launch: launch})
	defer conv.Close()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() { // Nobody is here to answer what the default policy will not, such as a login.
		for s, err := conv.Changed(ctx, 0); err == nil; s, err = conv.Changed(ctx, s.Seq) {
			if s.Question != nil {
				log.Printf("the agent asks %q", s.Question.Text)
				giveUp()
			}
		}
	}()
	turn, err := conv.Send(ctx, prompt+"\n\n"+slot.Instruction())
	if err != nil {
		return err
	}
	end, err := turn.Wait(ctx)
	if err != nil {
		return err
	}
	// A pane is an Observer, and rules are a pure function of what it sees.
	if snap, err := pane.Snapshot(ctx); err == nil {
		log.Printf("%s by %s; the screen matches rule %q", end.State, end.Evidence, profile.Rules.Classify(snap).Rule)
	}
	rep, err := slot.Seal(ctx)
	if err != nil {
		return fmt.Errorf("the turn ended as %s %q: %w", end.State, end.Message, err)
	}
	_, err = os.Stdout.Write(rep.Body)
	return err
}
