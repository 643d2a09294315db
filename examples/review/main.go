// Review has Claude Code review the last commit in this directory, and prints its report.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/subprocess"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := review(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func review(ctx context.Context) error {
	b, err := subprocess.New(subprocess.Options{}) // or tmux.New, or herdr.New
	if err != nil {
		return err
	}
	defer b.Close()
	w, err := worker.New(b, worker.Options{})
	if err != nil {
		return err
	}
	defer w.Close()

	res, err := w.Run(ctx, worker.Task{Agent: agent.Claude(), Permission: agent.ReadOnly, Prompt: "Review the last commit"})
	if err != nil {
		return err // res.Outcome and res.Screen say more
	}
	_, err = os.Stdout.Write(res.Report.Body)
	return err
}
