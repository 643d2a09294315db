package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"
	"unicode/utf8"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"
)

// requestTimeout bounds a request that a host must serve.
const requestTimeout = 30 * time.Second

// readTasks reads a file of JSON objects, one a line.
func readTasks(name string) ([]Task, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxBatchBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBatchBytes:
		return nil, errBatchSize
	case !utf8.Valid(text):
		return nil, errors.New("the batch file is not UTF-8")
	}
	lines := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	lines.DisallowUnknownFields()
	var tasks []Task
	for {
		var t Task
		if err := lines.Decode(&t); errors.Is(err, io.EOF) {
			return tasks, nil
		} else if err != nil {
			return nil, fmt.Errorf("task %d: %w", len(tasks)+1, err)
		}
		tasks = append(tasks, t)
	}
}

// submit starts a batch. It checks it first, so that a value put in env by mistake is never sent.
func submit(ctx context.Context, c client.Client, queue, id string, b Batch, log *slog.Logger) error {
	if err := errors.Join(checkID(id), b.check()); err != nil {
		return err
	}
	_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queue,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, RunBatch, b)
	if _, used := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); used {
		return fmt.Errorf(`there is a batch %s already; "fleet wait %[1]s" gives its results`, id)
	} else if err != nil {
		return err
	}
	if about, err := c.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW); err == nil && len(about.GetPollers()) == 0 {
		log.Warn("the batch waits for a worker", "queue", queue)
	}
	return nil
}

// wait prints a batch's results, one a line, and fails unless all are sealed.
func wait(ctx context.Context, c client.Client, id string, out *json.Encoder) error {
	var results []Result
	if err := c.GetWorkflow(ctx, id, "").Get(ctx, &results); ctx.Err() != nil {
		return fmt.Errorf(`the batch goes on; use "fleet wait %s" or "fleet cancel %[1]s"`, id)
	} else if err != nil && !details(err, &results) {
		return err
	}
	failed := 0
	for _, res := range results {
		if res.Error != nil {
			failed++
		}
		if err := out.Encode(res); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d tasks failed", failed, len(results))
	}
	return nil
}

// printStatus prints the [Status] of each task of a batch that has not ended.
func printStatus(ctx context.Context, c client.Client, id string, out *json.Encoder) error {
	about, err := c.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return err
	}
	for _, child := range about.RawResponse.GetPendingChildren() {
		status := Status{Task: child.GetWorkflowId()}
		err := query(ctx, c, status.Task, statusQuery, &status)
		// A task that is just starting, or between attempts, cannot be asked yet.
		_, unborn := errors.AsType[*serviceerror.NotFound](err)
		if _, resting := errors.AsType[*serviceerror.WorkflowNotReady](err); err != nil && !unborn && !resting {
			return fmt.Errorf("ask %s, for which a worker must be up: %w", status.Task, err)
		}
		if err := out.Encode(status); err != nil {
			return err
		}
	}
	return nil
}

func query(ctx context.Context, c client.Client, id, name string, into any, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	value, err := c.QueryWorkflow(ctx, id, "", name, args...)
	if err != nil {
		return err
	}
	return value.Get(into)
}

func update(ctx context.Context, c client.Client, flow workflow.Execution, name string, arg any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	handle, err := c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: flow.ID, RunID: flow.RunID, UpdateName: name, Args: []any{arg}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err != nil {
		return err
	}
	return handle.Get(ctx, nil)
}
