package backendtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrInjected is the error of a [Fault] that names none.
var ErrInjected = errors.New("injected fault")

// Calls is a set of a backend's and a pane's methods.
type Calls uint16

// The members of [Calls].
const (
	CallOpen Calls = 1 << iota
	CallAttach
	CallList
	CallInfo
	// CallRead is Snapshot, Changed, Output and Position.
	CallRead
	CallPaste
	CallKeys
	CallWrite
	CallResize
	CallLiveness
	CallWait
	CallDestroy

	// CallInput is every way of sending input.
	CallInput = CallPaste | CallKeys | CallWrite
)

// A Fault makes calls on a [Memory] hang or fail, within the contract: a failed
// Liveness is unknown, and failed input is backend.ErrNotSent unless it was delivered.
// It strikes calls that begin while it is injected, not those already blocked.
type Fault struct {
	// Calls says which calls it strikes.
	Calls Calls
	// Pane, if set, spares the panes of other names.
	Pane string
	// Skip is how many such calls pass first.
	Skip int
	// Times is how many it strikes. Zero means all.
	Times int

	// Hang delays the call for that long, or until its context ends or the fault is removed.
	Hang time.Duration
	// Err fails the call, after any Hang. With neither set it is [ErrInjected].
	Err error
	// After lets the call take effect first, as when only a server's reply is lost.
	After bool
}

// Inject adds a fault to every backend at m's address, until remove is called.
// Of several that could strike one call, the oldest does.
func (m *Memory) Inject(fault Fault) (remove func()) {
	if fault.Err == nil && fault.Hang == 0 {
		fault.Err = ErrInjected
	}
	all := &m.server.faults
	f := &injected{Fault: fault, removed: make(chan struct{})}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = append(all.list, f)
	return sync.OnceFunc(func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.list = slices.DeleteFunc(all.list, func(other *injected) bool { return other == f })
		close(f.removed)
	})
}

type injected struct {
	Fault
	seen    int
	removed chan struct{}
}

type faults struct {
	mu   sync.Mutex
	list []*injected
}

// around runs do, or not, as the faults say.
func (all *faults) around(ctx context.Context, call Calls, pane string, do func() error) error {
	f := all.match(call, pane)
	if f == nil {
		return do()
	}
	first, second := func() error { return f.strike(ctx) }, do
	if f.After {
		first, second = second, first
	}
	if err := first(); err != nil {
		return err
	}
	return second()
}

func (all *faults) match(call Calls, pane string) *injected {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, f := range all.list {
		if f.Calls&call == 0 || f.Pane != "" && f.Pane != pane {
			continue
		}
		if f.seen++; f.seen > f.Skip && (f.Times == 0 || f.seen <= f.Skip+f.Times) {
			return f
		}
	}
	return nil
}

func (f *injected) strike(ctx context.Context) error {
	if f.Hang > 0 {
		select {
		case <-time.After(f.Hang):
		case <-f.removed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return f.Err
}
