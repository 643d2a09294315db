package worker_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/backendtest"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

func (r *rig) wantDelivery(want worker.Delivery) func(worker.Delivery, error) {
	return func(got worker.Delivery, err error) {
		r.Helper()
		r.ok(err)
		r.equal("the delivery", got, want)
	}
}

func TestQueuedMessagesArriveInOrderAndOnce(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"one owner": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			task := r.task(r.busy())
			run := r.working(task)
			for _, text := range []string{"first", "second", "third"} {
				r.wantDelivery(worker.Queued)(run.Send(r.ctx, text))
			}
			if restart {
				r.restart()
			}
			if r.open("go"); restart {
				r.saw(backendtest.TurnEnded, 1)
				run = r.start(task)
			}
			r.wantSealed(r.wait(run), 4)
			r.wantPrompts(prompt, "first", "second", "third")
			r.wantNothingLeft()
		})
	}
}

func TestRestartWaitsForAMessagesTurn(t *testing.T) {
	r := newRig(t)
	task := r.task(script{Turns: []steps{{r.gate("one"), whole}, {r.gate("two"), whole}}})
	run := r.working(task)
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.open("one")
	r.await(run, worker.EventSent, 2)
	r.restart()
	run = r.start(task)
	r.awaitWorking(run)
	r.open("two")
	r.wantSealed(r.wait(run), 2)
}

func TestSendsThatRaceTheEndAreToldTheTruth(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	var mu sync.Mutex
	var promised []string
	var senders sync.WaitGroup
	r.open("go")
	r.saw(backendtest.Reported, 1)
	for i := range 8 {
		senders.Go(func() {
			text := fmt.Sprint("message ", i)
			delivery, err := run.Send(r.ctx, text)
			_, _ = run.Snapshot(r.ctx)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				promised = append(promised, text)
			} else if delivery != worker.Refused {
				t.Errorf("%s: %s, %v", text, delivery, err)
			}
		})
	}
	senders.Wait()
	r.wantSealed(r.wait(run), 1+len(promised))
	r.equal("the messages", slices.Sorted(slices.Values(r.laterPrompts())), slices.Sorted(slices.Values(promised)))
	r.wantNothingLeft()
}

// laterPrompts returns what the agent took after its first prompt, without our postscripts.
func (r *rig) laterPrompts() (texts []string) {
	for _, text := range r.texts(backendtest.Prompted)[1:] {
		text, _, _ = strings.Cut(text, "\n\n")
		texts = append(texts, text)
	}
	return texts
}

func TestRefusedMessageNeverArrives(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	refused := func(text string, why error) {
		t.Helper()
		delivery, err := run.Send(r.ctx, text)
		r.is(err, backend.ErrNotSent, why)
		r.equal("the delivery", delivery, worker.Refused)
	}
	refused(" \n", backend.ErrInvalid)
	refused("one\x1b[201~\rtwo", backend.ErrInvalid)
	mend := r.obstruct(r.stored("progress.json"))
	refused("unrecorded", worker.ErrState)
	mend()
	r.open("go")
	r.wantSealed(r.wait(run), 1)
	refused("late", worker.ErrFinished)
	r.wantPrompts(prompt)
}

// obstruct makes every write to path fail, even root's, until mend is called.
func (r *rig) obstruct(path string) (mend func()) {
	r.eventually("the path is a directory", func() bool { return os.RemoveAll(path) == nil && os.Mkdir(path, 0o700) == nil })
	return func() { r.ok(os.Remove(path)) }
}

func TestUndeliveredMessageIsWarnedOf(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	run.Stop()
	r.equal("the warnings", r.messages(run, worker.EventWarning), []string{"a queued message: not sent"})
}

func TestMessageWaitsForAPersonsDraft(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(script{Turns: []steps{{r.gate("go"), {Draft: "my own"}}, {{Say: "Noted."}}}}))
	r.wantDelivery(worker.Queued)(run.Send(r.ctx, "more"))
	r.open("go")
	r.equal("the question's kind", r.await(run, worker.EventBlocked, 1).Question.Kind, agent.KindDraft)
	r.ok(r.pane().Keys(r.ctx, backend.Enter))
	r.wantSealed(r.wait(run), 3)
	r.equal("the later prompts", r.laterPrompts(), []string{"my own", "more"})
}

func TestInterruptedRunTakesAMessage(t *testing.T) {
	r := newRig(t)
	run := r.working(r.task(r.busy()))
	r.ok(run.Interrupt(r.ctx))
	r.awaitWorking(run)
	r.eventually("the turn has ended", func() bool { return r.receipt().State == screen.Ready })
	r.wantDelivery(worker.Accepted)(run.Send(r.ctx, "this instead"))
	r.wantSealed(r.wait(run), 2)
	r.equal("the first turn's end", r.texts(backendtest.TurnEnded)[0], "interrupted")
}

func TestInterruptedTurnSealsNoHalfReport(t *testing.T) {
	r := newRig(t)
	run := r.start(r.hasty(script{Turns: []steps{{{Say: "Later."}}, {{Report: backendtest.FirstHalf}, r.gate("never")}}}))
	r.await(run, worker.EventSent, 2)
	r.ok(run.Interrupt(r.ctx))
	res := r.wait(run)
	r.wantFailure(res, worker.NoReport, report.ErrNoReport)
	r.equal("the kept file", r.read(res.File), "Report on")
}
