package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/panekit/panekit/report"
)

const (
	pieceQuery = "piece"
	pieceBytes = 256 << 10
)

// Read is a workflow that serves one report, in pieces, until it is cancelled. An
// activity's result would be recorded, and a query's is not. Only the query reads
// the disk, and only this host polls the queue, so replay is not at risk.
func (h *Host) Read(ctx workflow.Context, run string) error {
	load := sync.OnceValues(func() (report.Report, error) { return h.operator.Verify(run) })
	err := workflow.SetQueryHandler(ctx, pieceQuery, func(offset uint) ([]byte, error) {
		rep, err := load()
		rest := rep.Body[min(offset, uint(len(rep.Body))):]
		return rest[:min(pieceBytes, len(rest))], err
	})
	if err != nil {
		return err
	}
	return workflow.Await(ctx, func() bool { return false })
}

// fetch returns the whole of a report from its host, if it has that digest.
func fetch(ctx context.Context, c client.Client, place, digest string) ([]byte, error) {
	host, run, ok := strings.Cut(place, ":")
	if !ok {
		return nil, errors.New(`a place is HOST:RUN, as in a result's "report"`)
	}
	reader, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: host, WorkflowExecutionTimeout: time.Hour}, "Read", run)
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.CancelWorkflow(context.WithoutCancel(ctx), reader.GetID(), "") }() // else it times out
	var body []byte
	for more := true; more; {
		var piece []byte
		if err := query(ctx, c, reader.GetID(), pieceQuery, &piece, len(body)); err != nil {
			return nil, fmt.Errorf("read the report from host %s, whose worker must be up: %w", host, err)
		}
		body, more = append(body, piece...), len(piece) == pieceBytes
	}
	if got := fmt.Sprintf("sha256:%x", sha256.Sum256(body)); got != digest {
		return nil, fmt.Errorf("%w: its digest is %s, not %s", report.ErrTampered, got, digest)
	}
	return body, nil
}
