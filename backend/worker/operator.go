package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
	"github.com/panekit/panekit/tmux/tail"
)

// An Operator reaches runs by id, whichever process started them. If a process
// holds the run it is asked to act; if none does, the operator holds the run for
// as long as it needs. It never launches an agent. It is safe for concurrent use.
type Operator struct{ w *Worker }

// NewOperator returns an Operator for a state directory. Without opts.Connect it
// cannot reach the panes of runs that nobody holds.
func NewOperator(opts Options) (*Operator, error) {
	w, err := newWorker(nil, opts)
	if err != nil {
		return nil, err
	}
	return &Operator{w}, nil
}

// Close detaches from any run that the operator holds.
func (o *Operator) Close() error { return o.w.Close() }

// Preflight returns the state directory, and an error if runs could not be stored in it.
func (o *Operator) Preflight() (stateDir string, err error) {
	runs := string(o.w.store)
	if err = statefile.MkdirAll(runs); err == nil {
		probe := filepath.Join(runs, "probe-"+NewID())
		err = errors.Join(statefile.Write(probe, []byte("probe\n"), statefile.Durable), os.RemoveAll(probe))
	}
	return filepath.Dir(runs), stateError(err)
}

// List returns every receipt that can be read, oldest first, and an error that names those that cannot.
func (o *Operator) List() ([]Receipt, error) {
	var receipts []Receipt
	err := o.w.store.each(func(rec *record) error {
		receipts = append(receipts, o.receipt(rec))
		return nil
	})
	slices.SortFunc(receipts, func(a, b Receipt) int { return a.Started.Compare(b.Started) })
	return receipts, err
}

func (o *Operator) receipt(rec *record) Receipt {
	if rec.Phase != Finished {
		dir := o.w.store.dir(rec.ID)
		// The lock of a supervisor from the first release cannot be seen, but that supervisor listens for requests.
		rec.Held = statefile.IsLocked(filepath.Join(dir, lockFile)) || statefile.HasListener(filepath.Join(dir, notifyFile))
	}
	return rec.Receipt
}

// Find returns the receipt of the run with that id. An id from [NewID] may be cut short,
// to four characters or more, if no other starts so. An id that a person chose must be
// whole, since its start may be the id of another task, which has yet to run.
func (o *Operator) Find(id string) (Receipt, error) {
	if len(id) < shortestIDPrefix || len(id) >= idLength {
		return o.find(id, nil)
	}
	return o.find(id, isGeneratedID)
}

// FindPrefix is like [Operator.Find], but takes the start of any id. It suits a caller who
// only looks at the run, and says which one that is.
func (o *Operator) FindPrefix(prefix string) (Receipt, error) {
	return o.find(prefix, func(string) bool { return prefix != "" })
}

// find returns the run whose id is prefix, or else the only one whose id starts so and may be cut short.
func (o *Operator) find(prefix string, mayBeCut func(id string) bool) (Receipt, error) {
	rec, err := o.w.store.load(prefix)
	if errors.Is(err, ErrNoRun) && mayBeCut != nil {
		var ids []string
		_ = o.w.store.each(func(r *record) error { // another run's fault is not this one's
			if strings.HasPrefix(r.ID, prefix) && mayBeCut(r.ID) {
				rec, ids, err = r, append(ids, r.ID), nil
			}
			return nil
		})
		if len(ids) > 1 {
			return Receipt{}, invalid("%q starts %d ids, such as %q and %q", prefix, len(ids), ids[0], ids[1])
		}
	}
	if err != nil {
		return Receipt{}, err
	}
	return o.receipt(rec), nil
}

// Verify returns a run's sealed report, or [report.ErrTampered] if it is not what was sealed.
func (o *Operator) Verify(id string) (report.Report, error) {
	rec, err := o.w.store.load(id)
	if err != nil {
		return report.Report{}, err
	}
	if rec.Digest == "" {
		rep, err := o.w.sealer.Load(rec.slotID())
		switch {
		case !errors.Is(err, report.ErrNoReport):
			return rep, unnamed(err)
		case rec.Result != nil:
			return rep, fmt.Errorf("%w: run %q ended as %s", report.ErrNoReport, id, rec.Result.Outcome)
		}
		return rep, fmt.Errorf("%w yet: run %q has not finished", report.ErrNoReport, id)
	}
	res, err := o.w.stored(rec)
	if err != nil {
		return report.Report{}, err
	}
	return *res.Report, nil
}

// Follow returns a Run for id. It waits for the run's supervisor, and supervises the
// run itself once there is none. When ctx ends it detaches.
func (o *Operator) Follow(ctx context.Context, id string) (*Run, error) {
	if _, err := o.w.store.load(id); err != nil {
		return nil, err
	}
	lock, err := o.w.store.tryLock(id)
	if err != nil {
		return nil, err
	}
	following, leave := context.WithCancelCause(context.WithoutCancel(ctx))
	unlink := context.AfterFunc(ctx, func() { leave(ErrDetach) })
	run := o.w.begin(following, id, job{}, lock)
	o.w.spawn(func() {
		<-run.done
		unlink()
		leave(nil)
	})
	<-run.started
	return run, nil
}

func (o *Operator) do(ctx context.Context, id string, req request) (reply, error) {
	req.ID = rand.Text()
	return o.w.request(ctx, id, req)
}

// Answer is [Run.Answer] by id.
func (o *Operator) Answer(ctx context.Context, id, question, option string) error {
	_, err := o.do(ctx, id, request{Verb: verbAnswer, Question: question, Text: option})
	return err
}

// Send is [Run.Send] by id. If nobody holds the run, a queued message waits for somebody to.
func (o *Operator) Send(ctx context.Context, id, text string) (Delivery, error) {
	if err := o.w.checkText("message", text); err != nil {
		return delivered(reply{}, err)
	}
	return delivered(o.do(ctx, id, request{Verb: verbSend, Text: text}))
}

// Interrupt is [Run.Interrupt] by id.
func (o *Operator) Interrupt(ctx context.Context, id string) error {
	_, err := o.do(ctx, id, request{Verb: verbInterrupt})
	return err
}

// Snapshot is [Run.Snapshot] by id, but with secrets masked as in [Operator.Output]. It also reads a kept pane.
func (o *Operator) Snapshot(ctx context.Context, id string) (*screen.Snapshot, error) {
	rep, err := o.do(ctx, id, request{Verb: verbPeek})
	return rep.Screen, err
}

// Output yields a run's output after cursor until it is Closed or ctx ends. With no
// cursor it starts with the screen. A cursor holds only while the run's supervisor stays the same.
//
// Secrets are masked in each piece. If nobody holds the run, only those that can be
// found in our environment, or on Linux in the agent's, are known.
func (o *Operator) Output(ctx context.Context, id string, cursor tail.Cursor) iter.Seq2[Output, error] {
	return func(yield func(Output, error) bool) {
		var unheld view
		for begun := false; ; begun = true {
			req := request{ID: rand.Text(), Verb: verbOutput, Cursor: cursor}
			var rep reply
			var err error
			if unheld.pane == nil {
				var lock *statefile.Lock
				if rep, lock, err = o.w.askSupervisor(ctx, id, req); lock != nil {
					_ = lock.Unlock()
					var release func()
					if unheld, release, err = o.w.observe(ctx, id); err == nil {
						defer release()
					}
				}
			}
			if unheld.pane != nil {
				rep, err = unheld.read(ctx, req)
			}
			if begun && errors.Is(err, ErrFinished) {
				rep.Output, err = Output{Next: cursor, Closed: true}, nil
			}
			if !yield(rep.Output, err) || err != nil || rep.Output.Closed {
				return
			}
			cursor = rep.Output.Next
		}
	}
}

// Stop ends a run's agent, or closes its kept pane, and returns the run's result
// without its report. Stopping what has already ended succeeds. If the pane could
// not be closed, the result comes with an error, and the clean-up stays pending.
func (o *Operator) Stop(ctx context.Context, id string) (Result, error) {
	// No supervisor replies to a stop, so this returns once they have all let go.
	_, lock, err := o.w.askSupervisor(ctx, id, request{ID: rand.Text(), Verb: verbStop})
	if err != nil {
		return Result{}, err
	}
	res, _, err := o.runJob(ctx, id, job{goal: goalStop}, lock)
	res.Report = nil
	if err != nil {
		return res, fmt.Errorf("stop %q: %w", id, err)
	}
	return res, nil
}

// runJob holds a run to stop or sweep it. If it has then finished, runJob returns
// its result and how its clean-up stands, with an error if that is pending.
func (o *Operator) runJob(ctx context.Context, id string, j job, lock *statefile.Lock) (Result, Cleanup, error) {
	run := o.w.begin(ctx, id, j, lock)
	<-run.done
	if run.result.Finished.IsZero() {
		return Result{}, "", run.result.err()
	}
	rec, err := o.w.store.load(id)
	if err != nil {
		return run.result, "", err
	}
	if rec.Cleanup == CleanupPending {
		err = errors.New("clean-up is pending: " + rec.CleanupError)
	}
	return run.result, rec.Cleanup, err
}
