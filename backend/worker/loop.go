package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/report"
)

// sealAgain is the longest pause after a seal that was abandoned because the facts had changed.
const sealAgain = 100 * time.Millisecond

// A loop supervises an agent in a pane: it gathers the facts, asks the plan for a step, and takes it.
type loop struct {
	parts
	conv    *agent.Conversation
	queue   *messageQueue
	plan    plan
	profile *agent.Profile
	// rejoined says that an earlier supervisor launched the agent.
	rejoined bool

	// news says that the status or the file has changed.
	news chan struct{}
	// trouble gets the result of each goroutine that feeds the loop.
	trouble chan error
}

func newLoop(p parts, opts Options, convOpts agent.Options, rejoined bool) *loop {
	rec := p.store.current()
	convOpts.Asked, convOpts.Policy = rec.Asked, p.policy(opts.Policy)
	convOpts.UnderWay = rejoined && rec.Delivery == Accepted
	p.events.promptPending.Store(rec.Delivery.underWay())
	return &loop{
		parts: p, conv: agent.New(p.link.pane, convOpts), queue: newMessageQueue(p.store, p.files), rejoined: rejoined,
		plan:    plan{limits: limits{rec.Deadline, opts.StartTimeout, rec.BlockedTimeout, rec.ReportGrace}},
		profile: cmp.Or(convOpts.Profile, &agent.Profile{}), news: make(chan struct{}, 1),
	}
}

// policy returns the caller's policy, with an event for each dialog that it answers.
func (p parts) policy(callers agent.Policy) agent.Policy {
	if callers == nil && p.store.current().OwnPolicy {
		// The default might accept what the owner's policy would not.
		return func(context.Context, agent.Question, agent.Decision) agent.Decision {
			return agent.Decision{Reason: "the run's owner has a policy of its own, and is not supervising"}
		}
	}
	return func(ctx context.Context, q agent.Question, decision agent.Decision) agent.Decision {
		if callers != nil {
			decision = callers(ctx, q, decision)
		}
		if ctx.Err() == nil && (decision.Proceed || decision.Option != "") {
			shown := p.secrets.status(agent.Status{Question: &q}, p.store.current())
			p.events.emit(Event{Type: EventDialog, Question: shown.Question})
		}
		return decision
	}
}

// run supervises until there is a report or a reason to stop. All of its goroutines end with one
// context, and none waits for another, so the order in which they end does not matter.
func (l *loop) run(ctx context.Context) ending {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	sender := sender{l.parts, l.queue, l.conv}
	publisher := &statusPublisher{parts: l.parts, conv: l.conv}
	feeds := []func(context.Context) error{
		func(ctx context.Context) error { return publisher.run(ctx, l.wake) },
		l.watchFile,
		sender.run,
	}
	l.trouble = make(chan error, len(feeds))
	var goroutines sync.WaitGroup
	for _, feed := range feeds {
		goroutines.Go(func() { l.trouble <- feed(running) })
	}
	goroutines.Go(l.control.start(running, &requestHandler{parts: l.parts, conv: l.conv, sender: sender, rejoined: l.rejoined}))

	end := l.takeSteps(ctx)

	l.queue.pause()
	stop()
	goroutines.Wait()
	end.last = publisher.finish()
	_ = l.conv.Close()
	return end
}

func (l *loop) takeSteps(ctx context.Context) ending {
	// A step that has begun is finished, even if the caller leaves.
	steady := context.WithoutCancel(ctx)
	for checkedAt := time.Now(); ; {
		f, changed := l.facts()
		jobs := l.countProcesses(steady, &f)
		var err error
		switch s := l.plan.next(f, time.Now()); s.action {
		case wait:
			err = l.await(ctx, changed, s.due)
		case warnOfStall:
			l.events.warning(fmt.Sprintf("the run goes on: the agent has shown no progress for %v; look at its screen, or stop it", stallWarning))
		case remind:
			err = l.queue.add(ctx, reminderPrefix+"-"+NewID(), l.files.slot.Reminder())
		case fail:
			err = s.cause
		case seal:
			var rep *report.Report
			if rep, err = l.seal(steady, f); rep != nil {
				return ending{report: rep, warning: jobsWarning(jobs, f.status.Jobs, l.secrets.mask)}
			}
			if err == nil {
				err = l.await(ctx, nil, time.Now().Add(sealAgain))
			}
		}
		if err == nil && time.Since(checkedAt) > removalCheck {
			checkedAt = time.Now()
			if l.files.wereRemoved() {
				err = errRemoved
			}
		}
		if err != nil {
			return ending{cause: err}
		}
	}
}

func (l *loop) wake() { await.Nudge(l.news) }

// await waits for a reason to look again, and returns any reason to stop.
func (l *loop) await(ctx context.Context, changed <-chan struct{}, until time.Time) error {
	select {
	case <-l.news:
	case <-changed:
	case <-time.After(time.Until(until)):
	case err := <-l.trouble:
		return cmp.Or(whyEnded(ctx), err)
	case <-ctx.Done():
	}
	return whyEnded(ctx)
}

func (l *loop) watchFile(ctx context.Context) (err error) {
	for state := (report.FileState{}); err == nil; l.wake() {
		state, err = l.files.slot.Changed(ctx, state)
	}
	return err
}

// facts returns the facts now, but for the processes, and a channel that closes when the record changes.
func (l *loop) facts() (facts, <-chan struct{}) {
	// In this order, a delivery comes with the status that follows it, and a turn's end with the file that it left.
	rec, changed := l.store.watch()
	f := facts{deliveries: rec.deliveries(), sendErr: l.queue.promptFailure(rec.Delivery)}
	f.status = l.secrets.status(l.conv.Status(), rec)
	f.progressAt = l.conv.LastProgress()
	f.file = l.files.slot.State()
	f.outdated = l.store.current().outdates(f.file)
	return f, changed
}

// countProcesses adds the agent's processes to f, and returns the shell jobs among them.
func (l *loop) countProcesses(ctx context.Context, f *facts) []backend.Process {
	if !countsProcesses(*f) {
		return nil
	}
	processes, err := startedSince(ctx, l.link.pane, l.store.current().PromptAt)
	jobs := shellJobs(processes, l.profile)
	f.processes, f.jobs = len(processes), len(jobs)
	f.lateJobAt = firstStartAfter(jobs, f.file.Modified())
	if err != nil {
		f.processes = 1 // a failed look is no proof that none is at work
	}
	return jobs
}

// seal seals the file as f has it, and leaves the queue paused if it did.
// It returns neither a report nor an error if the facts have changed.
func (l *loop) seal(ctx context.Context, f facts) (*report.Report, error) {
	l.queue.pause()
	rep, err := l.sealIfUnchanged(ctx, f)
	if rep == nil {
		l.queue.resume()
		return nil, err
	}
	l.events.sealed(l.store.current(), rep)
	return rep, nil
}

func (l *loop) sealIfUnchanged(ctx context.Context, f facts) (*report.Report, error) {
	if now, _ := l.facts(); now.deliveries != f.deliveries || now.status.Seq != f.status.Seq {
		return nil, nil
	}
	rep, err := l.files.slot.SealUnfinished(ctx, f.file, report.ByTurnEnd)
	if errors.Is(err, report.ErrTooLarge) {
		// The file's state allows for an end line, and so does not show this.
		return nil, fmt.Errorf("%w: %s", report.ErrNoReport, err.Error())
	}
	sealed, err := sealedOrNil(rep, err)
	if err != nil {
		l.files.markSuccess(f.file)
	}
	return sealed, err
}
