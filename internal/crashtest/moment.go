package crashtest

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
)

// A Moment is a point in a supervisor's run.
type Moment string

// The values of a [Moment], in order. Those named after a call to the backend come just before it.
const (
	Begin Moment = "begin"
	Open  Moment = "open"
	Paste Moment = "paste"
	Enter Moment = "enter"
	// Work is the agent having taken the prompt, and Written its having begun the report's file.
	Work    Moment = "work"
	Written Moment = "written"
	// EndLine is the file having its end line for the first time. The agent's turn may go on.
	EndLine   Moment = "end-line"
	Sealed    Moment = "sealed"
	Destroy   Moment = "destroy"
	Destroyed Moment = "destroyed"
)

// A tripwire is a backend, which must be a [backend.Reaper], that tells of each moment that it sees.
type tripwire struct {
	backend.Backend
	reach func(Moment)
}

func (w tripwire) Reap(ctx context.Context, marker string) error {
	return w.Backend.(backend.Reaper).Reap(ctx, marker)
}

func (w tripwire) ReceivesStatus() bool {
	receiver, ok := w.Backend.(backend.StatusReceiver)
	return ok && receiver.ReceivesStatus()
}

func (w tripwire) Open(ctx context.Context, spec backend.Spec) (backend.Pane, error) {
	go w.watchReport(spec.Env["PANEKIT_REPORT"], spec.Env["PANEKIT_REPORT_END"])
	w.reach(Open)
	return w.wire(w.Backend.Open(ctx, spec))
}

// watchReport polls, to be ahead of the worker's own watch. It ends with the process at the latest.
func (w tripwire) watchReport(path, endLine string) {
	awaitText := func(want string) {
		for ; ; time.Sleep(time.Millisecond) {
			if text, err := os.ReadFile(path); err == nil && strings.Contains(string(text), want) {
				return
			}
		}
	}
	awaitText("")
	w.reach(Written)
	awaitText(endLine)
	w.reach(EndLine)
}

func (w tripwire) Attach(ctx context.Context, ref backend.Ref) (backend.Pane, error) {
	return w.wire(w.Backend.Attach(ctx, ref))
}

func (w tripwire) wire(pane backend.Pane, err error) (backend.Pane, error) {
	if err != nil {
		return nil, err
	}
	wired := wiredPane{pane, w.reach}
	if watcher, ok := pane.(backend.AgentWatcher); ok {
		return struct {
			wiredPane
			backend.AgentWatcher
		}{wired, watcher}, nil
	}
	return wired, nil
}

type wiredPane struct {
	backend.Pane
	reach func(Moment)
}

func (p wiredPane) Paste(ctx context.Context, text string) error {
	p.reach(Paste)
	return p.Pane.Paste(ctx, text)
}

func (p wiredPane) Keys(ctx context.Context, keys ...backend.Key) error {
	p.reach(Enter)
	return p.Pane.Keys(ctx, keys...)
}

func (p wiredPane) Destroy(ctx context.Context) error {
	p.reach(Destroy)
	defer p.reach(Destroyed)
	return p.Pane.Destroy(ctx)
}
