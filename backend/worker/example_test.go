package worker_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
)

func ExampleWorker() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	b := backendtest.NewMemory(backendtest.MemoryOptions{}) // or subprocess.New, tmux.New, herdr.New
	defer b.Close()
	w, err := worker.New(b, worker.Options{StateDir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()

	scripted := backendtest.Agent{}.Profile() // or agent.Claude()
	task := worker.Task{ID: "review-1", Agent: scripted, Dir: dir, Prompt: "Review the last commit"}
	for range 2 { // the second time, the id's stored result comes back and nothing is launched
		res, err := w.Run(context.Background(), task)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("attempt %d, %s by %s: %s", res.Attempt, res.Outcome, res.Report.SealedBy, res.Report.Body)
	}
	// Output:
	// attempt 1, sealed by agent: Report on turn 1.
	// attempt 1, sealed by agent: Report on turn 1.
}

func ExampleOperator() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	opts := worker.Options{StateDir: dir}

	// One process runs a task whose agent asks a question.
	b := backendtest.NewMemory(backendtest.MemoryOptions{})
	defer b.Close()
	w, err := worker.New(b, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	asking := backendtest.Agent{Default: []backendtest.Step{
		{Ask: &backendtest.Dialog{Question: "Allow go test?", Options: []string{"Yes", "No"}}},
		{Report: backendtest.Whole, Body: "The tests pass."},
	}}
	run, err := w.Start(ctx, worker.Task{ID: "tests-1", Agent: asking.Profile(), Dir: dir, Prompt: "Run the tests"})
	if err != nil {
		log.Fatal(err)
	}
	for event := range run.Events(ctx) {
		if event.Type == worker.EventBlocked {
			break
		}
	}

	// Another needs only the state directory to answer it.
	o, err := worker.NewOperator(opts)
	if err != nil {
		log.Fatal(err)
	}
	defer o.Close()
	receipt, err := o.Find("tests-1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(receipt.ID, receipt.State, receipt.Question.Options)
	if err := o.Answer(ctx, receipt.ID, receipt.Question.ID, "Yes"); err != nil {
		log.Fatal(err)
	}
	followed, err := o.Follow(ctx, receipt.ID)
	if err != nil {
		log.Fatal(err)
	}
	res, err := followed.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", res.Report.Body)
	// Output:
	// tests-1 blocked [Yes No]
	// The tests pass.
}
