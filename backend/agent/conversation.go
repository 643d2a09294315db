// Package agent holds a conversation with a coding agent in any pane. It knows
// the agent's state, answers its dialogs under a policy, and says truthfully
// whether a prompt was taken.
//
//	profile, launch := agent.Claude(), agent.Launch{Dir: repo}
//	spec, err := profile.Spec(launch)
//	spec.Name = "review"
//	pane, err := b.Open(ctx, spec)
//	conv := agent.New(pane, agent.Options{Profile: profile, Launch: launch})
//	defer conv.Close()
//	turn, err := conv.Send(ctx, "Review the last commit")
//	end, err := turn.Wait(ctx)
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/secret"
)

// errBound means that a bounded wait ran out.
var errBound = errors.New("no change in time")

// Options configure a [Conversation]. The zero value talks to any terminal program.
type Options struct {
	// Profile gives the rules, keys and timing. Nil means [Generic].
	Profile *Profile
	// Launch is how the agent was started, which the default policy goes by.
	Launch Launch
	// Policy may overrule the default decision on each dialog.
	Policy Policy
	// Reports is the bridge whose variables the agent was given, if any. The caller closes it.
	Reports *status.Bridge
	// Asked is how many questions were over before this Conversation, if it
	// takes up an earlier one. An open question then keeps its id.
	Asked int
	// UnderWay says that the agent took a prompt before this Conversation. It is then past
	// its start-up: a screen that moves is work, and one that no rule knows is no question.
	UnderWay bool
	// Logger gets a line for each dialog answered. Nil means none.
	Logger *slog.Logger
}

// A Conversation follows one agent. It is safe for concurrent use.
type Conversation struct {
	pane    backend.Pane
	profile *Profile
	launch  Launch
	policy  Policy
	reports *status.Bridge
	timing  Timing
	log     *slog.Logger

	// turnstile keeps sends in order. keyboard is held from a look at the screen to the keys that rely on it.
	turnstile, keyboard await.Mutex

	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	tracker tracker
	err     error // why no more evidence will come
	changed await.Change
	timer   *time.Timer
}

// New starts following the agent in pane. From now until Close, dialogs are put to the policy.
func New(pane backend.Pane, opts Options) *Conversation {
	if opts.Profile == nil {
		opts.Profile = Generic()
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Conversation{
		pane: pane, profile: opts.Profile, launch: opts.Launch, policy: opts.Policy, reports: opts.Reports, log: opts.Logger,
		timing:    opts.Profile.Timing.withDefaults(),
		turnstile: await.NewMutex(), keyboard: await.NewMutex(),
		stop:    stop,
		tracker: newTracker(opts.Profile, secret.New(opts.Launch.Env, opts.Launch.Secrets), time.Now()),
	}
	c.tracker.asking.number = opts.Asked
	c.tracker.begun, c.tracker.prompted = opts.UnderWay, opts.UnderWay
	c.timer = time.AfterFunc(time.Hour, func() { c.update(func(*tracker) {}) })
	c.timer.Stop()
	c.workers.Go(func() { c.followScreen(ctx) })
	c.workers.Go(func() { c.applyPolicy(ctx) })
	stopJudging := JudgeCommands(opts.Launch)
	c.workers.Go(func() {
		<-ctx.Done()
		stopJudging()
	})
	if c.reports != nil {
		c.workers.Go(func() { c.followReports(ctx) })
	}
	if watcher, ok := pane.(backend.AgentWatcher); ok {
		c.workers.Go(func() { c.followMultiplexer(ctx, watcher) })
	}
	return c
}

// Close stops following the agent, and leaves its pane as it is.
func (c *Conversation) Close() error {
	c.fail(fmt.Errorf("conversation closed: %w", backend.ErrDetached))
	c.stop()
	c.workers.Wait()
	return nil
}

// Status returns the agent's status now.
func (c *Conversation) Status() (s Status) {
	c.view(func(t *tracker) { s = t.status })
	return s
}

// LastProgress returns when the agent last showed something new. Spinners and timers do not count.
func (c *Conversation) LastProgress() (at time.Time) {
	c.view(func(t *tracker) {
		if at = t.progress.at; !t.knowsReady {
			at = later(t.picture.since, t.counters.since)
		}
	})
	return at
}

// Changed blocks until the status's Seq is above seq, and returns it. If no such
// status can come it fails with [backend.ErrExited], [backend.ErrLost] or [backend.ErrDetached].
func (c *Conversation) Changed(ctx context.Context, seq uint64) (s Status, err error) {
	err = c.await(ctx, 0, func(t *tracker) bool {
		s = t.status
		return s.Seq > seq
	})
	return s, err
}

// update applies an event, and wakes every waiter.
func (c *Conversation) update(event func(*tracker)) {
	c.view(func(t *tracker) {
		event(t)
		t.advance()
		c.changed.Announce()
	})
}

// view runs f on the tracker at the present time, and sets the timer for whatever f asked about.
func (c *Conversation) view(f func(*tracker)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.tracker
	t.now = time.Now()
	f(t)
	if t.wake.IsZero() || c.err != nil {
		c.timer.Stop()
	} else {
		c.timer.Reset(t.wake.Sub(t.now))
	}
}

// await blocks until done is true. A bound of zero is none.
func (c *Conversation) await(ctx context.Context, bound time.Duration, done func(*tracker) bool) error {
	var expired <-chan time.Time
	if bound > 0 {
		timer := time.NewTimer(bound)
		defer timer.Stop()
		expired = timer.C
	}
	for {
		var ok bool
		var err error
		var changed <-chan struct{}
		c.view(func(t *tracker) { ok, err, changed = done(t), c.err, c.changed.Next() })
		if ok {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-expired:
			return errBound
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// fail records that no more evidence will come.
func (c *Conversation) fail(err error) {
	c.update(func(*tracker) {
		if c.err == nil {
			c.err = err
		}
	})
}

// refresh reads the screen and the reports now, so that keys go to what is there
// and not to what was, and no old report passes for news of them.
func (c *Conversation) refresh(ctx context.Context) error {
	deadline := time.Now().Add(c.timing.Accept)
	for retry := c.backoff(); ; retry(ctx) {
		err := c.look(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil || final(err) || time.Now().After(deadline) {
			return err
		}
	}
}

// look is one try at refresh.
func (c *Conversation) look(ctx context.Context) error {
	var report status.Report
	if c.reports != nil {
		report = c.reports.Current()
	}
	snap, err := c.pane.Snapshot(ctx)
	c.update(func(t *tracker) {
		if err == nil {
			t.seeScreen(snap)
		}
		t.seeReport(report)
		// Once the agent is no longer followed, nothing may be typed.
		err = cmp.Or(c.err, err)
	})
	return err
}
