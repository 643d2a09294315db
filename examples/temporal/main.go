// Fleet runs panekit tasks on many hosts, and leaves queueing, retries and history to Temporal.
//
//	fleet worker -state-dir DIR     on each host
//	fleet batch NAME tasks.jsonl    anywhere
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"
)

const usage = `usage: fleet COMMAND [FLAGS] ARGUMENTS
  worker                             run tasks on this host
  batch BATCH FILE                   start a file's tasks, and wait
  wait BATCH                         print the results
  status BATCH                       print each open task's host and question
  answer BATCH/TASK QUESTION OPTION  answer a question
  cancel BATCH | BATCH/TASK          stop the agents
  fetch PLACE DIGEST                 print a whole report
"fleet COMMAND -h" lists the flags`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	command := args[0]
	flags := flag.NewFlagSet("fleet "+command, flag.ExitOnError)
	address := flags.String("address", "127.0.0.1:7233", "the Temporal server")
	namespace := flags.String("namespace", "default", "the Temporal namespace")
	queue := flags.String("queue", "fleet", "the task queue that the hosts share")
	var stateDir string
	var batch Batch
	slots := 4
	switch command {
	case "worker":
		flags.StringVar(&stateDir, "state-dir", "", "where this host keeps its name, receipts and reports (default panekit's)")
		flags.IntVar(&slots, "slots", slots, "how many new tasks to run at once")
	case "batch":
		flags.DurationVar(&batch.Patience.Heartbeat, "heartbeat-timeout", 20*time.Second, "silence after which a worker counts as dead")
		flags.DurationVar(&batch.Patience.Host, "host-timeout", 5*time.Minute, "time that it then has to come back")
	}
	_ = flags.Parse(args[1:]) // it exits on an error
	args = flags.Args()
	if n, ok := map[string]int{"worker": 0, "batch": 2, "wait": 1, "status": 1, "answer": 3, "cancel": 1, "fetch": 2}[command]; !ok || n != len(args) {
		return errors.New(usage)
	}
	if slots < 1 {
		return errors.New("-slots must be at least 1")
	}

	log := slog.New(slog.NewTextHandler(stderr, nil))
	c, err := client.DialContext(ctx, client.Options{
		HostPort: *address, Namespace: *namespace,
		Logger: slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return fmt.Errorf("no Temporal server at %s; start one, or set -address: %w", *address, err)
	}
	defer c.Close()
	out := json.NewEncoder(stdout)
	out.SetEscapeHTML(false)
	switch command {
	case "worker":
		return serve(ctx, c, *address+"/"+*namespace, *queue, stateDir, slots, log)
	case "batch":
		if batch.Tasks, err = readTasks(args[1]); err != nil {
			return err
		}
		if err := submit(ctx, c, *queue, args[0], batch, log); err != nil {
			return err
		}
		return wait(ctx, c, args[0], out)
	case "wait":
		return wait(ctx, c, args[0], out)
	case "status":
		return printStatus(ctx, c, args[0], out)
	case "answer":
		return update(ctx, c, workflow.Execution{ID: args[0]}, answerUpdate, Answer{args[1], args[2]})
	case "cancel":
		return c.CancelWorkflow(ctx, args[0], "")
	}
	body, err := fetch(ctx, c, args[0], args[1])
	if err == nil {
		_, err = stdout.Write(body)
	}
	return err
}
