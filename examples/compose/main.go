// Compose wires a Backend, an Observer, ScreenRules and a ReportSealer together by
// hand, as package worker does for you. It runs Claude Code, or a command in its place.
//
//	go run ./examples/compose "Review the last commit" [COMMAND [ARG...]]
package main

import (
	"context"
	"crypto/rand"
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
	defer func() { // Only after the clean-ups below, which log.Fatal would skip.
		if err := recover(); err != nil {
			log.Fatal(err)
		}
	}()
	if len(os.Args) < 2 {
		log.Fatal("usage: compose PROMPT [COMMAND [ARG...]]")
	}
	ctx, giveUp := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	sealer := must(report.NewSealer(report.Options{}))
	defer sealer.Close()
	slot := must(sealer.Prepare(rand.Text(), "."))
	defer func() { _, _ = slot.Cleanup() }() // it keeps a file that was not sealed

	claude, launch := agent.Claude(), agent.Launch{Command: os.Args[2:]}
	spec := must(claude.Spec(launch))
	spec.Name = "compose"
	maps.Copy(spec.Env, slot.Env())
	b := must(subprocess.New(subprocess.Options{})) // or tmux.New, or herdr.New
	defer b.Close()
	pane := must(b.Open(ctx, spec))

	conv := agent.New(pane, agent.Options{Profile: claude, Launch: launch, Policy: func(_ context.Context, q agent.Question, d agent.Decision) agent.Decision {
		if !d.Proceed { // such as a login, which nobody is here to answer
			log.Printf("the agent asks %q", q.Text)
			giveUp()
		}
		return d
	}})
	defer conv.Close()
	turn := must(conv.Send(ctx, os.Args[1]+"\n\n"+slot.Instruction()))
	end := must(turn.Wait(ctx))
	// A pane is an Observer, and rules are a pure function of what it sees.
	verdict := claude.Rules.Classify(must(pane.Snapshot(ctx)))
	log.Printf("the turn ended as %s %q; the screen matches rule %q", end.State, end.Message, verdict.Rule)
	must(os.Stdout.Write(must(slot.Seal(ctx)).Body))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
