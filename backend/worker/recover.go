package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// errNoTask means that an operator met a run that only its task can start again.
var errNoTask = fmt.Errorf("%w: the agent has gone, and never had its prompt; run the task again", backend.ErrNotSent)

// recover deals with an attempt whose last supervisor left before it finished.
func (s *supervisor) recover(ctx context.Context) (Result, error) {
	var err error
	if s.files.slot, err = s.files.storedSlot(); err != nil {
		return Result{}, s.stopAnyway(ctx, err)
	}
	f := s.examine(ctx)
	decision := decideRecovery(f)
	switch decision.action {
	case leaveRun:
		return Result{}, decision.cause
	case storeSuccess:
		return s.finishSuccess(ctx)
	case rejoinAgent:
		return s.rejoin(ctx)
	case replaceAgent:
		return s.relaunch(ctx)
	}
	res, err := s.finish(ctx, ending{cause: decision.cause, last: f.status})
	if err == nil && s.task != nil && s.task.Retry && ctx.Err() == nil {
		return s.revisit(ctx)
	}
	return res, err
}

// stopAnyway returns err, after ending the agent if that is the goal. Its file stays, for a later run to seal.
func (s *supervisor) stopAnyway(ctx context.Context, err error) error {
	if s.goal != goalStop {
		return err
	}
	return errors.Join(err, s.link.endAgent(ctx, s.store.current()))
}

// examine gathers the facts for a recovery. If the pane has certainly gone, it ends what the pane left.
func (s *supervisor) examine(ctx context.Context) recoveryFacts {
	rec := s.store.current()
	f := recoveryFacts{facts: facts{deliveries: rec.deliveries()}, headless: rec.Headless, goal: s.goal, hasTask: s.task != nil}
	var exit backend.Exit
	f.pane, exit, f.paneErr = s.link.probe(ctx, rec)
	switch f.pane {
	case paneAlive:
		s.secrets.addFound(secretsOfProgram(ctx, s.link.pane, rec))
	case paneExited:
		f.status = agent.Status{State: screen.Exited, Exit: exit}
	case paneGone:
		// An agent can outlive its pane, and must not change its file after we have looked. The clean-up tries again.
		_ = s.link.endAgent(ctx, rec)
	}
	if slot := s.files.slot; slot != nil {
		f.file = slot.State()
		f.outdated = rec.outdates(f.file)
		f.succeeded = s.files.isSealed() || f.finished() && s.files.hasSuccessMark(f.file)
	}
	f.callerLeft = whyEnded(ctx)
	f.expired = !rec.Deadline.IsZero() && !time.Now().Before(rec.Deadline)
	return f
}

// finishSuccess stores the result of an attempt that succeeded while nobody could store it.
func (s *supervisor) finishSuccess(ctx context.Context) (Result, error) {
	if s.task != nil {
		if err := s.store.current().isSameTask(s.task); err != nil {
			return Result{}, err
		}
	}
	rep, err := sealedOrNil(s.files.collect(context.WithoutCancel(ctx), s.files.slot))
	switch {
	case err != nil:
		return Result{}, s.stopAnyway(ctx, err)
	case rep == nil:
		return s.finish(ctx, ending{cause: fmt.Errorf("%w: the file changed after the agent had gone", report.ErrNoReport)})
	}
	s.events.sealed(s.store.current(), rep)
	return s.finish(ctx, ending{report: rep})
}

// relaunch replaces an agent that went before it had its prompt, under the same deadline.
func (s *supervisor) relaunch(ctx context.Context) (Result, error) {
	if err := s.cleaner().clear(ctx); err != nil {
		return Result{}, err
	}
	rec := s.store.current()
	s.events.unsentMessages(rec)
	if s.task != nil {
		return s.launch(ctx, rec.Deadline)
	}
	s.store.update(func(r *record) { r.Cleanup, r.State, r.Question, r.Messages = CleanupDone, "", nil, nil })
	return Result{}, errNoTask
}

// rejoin follows an agent that an earlier supervisor launched.
func (s *supervisor) rejoin(ctx context.Context) (Result, error) {
	if s.files.slot == nil {
		return Result{}, fmt.Errorf("%w: the report's slot has been removed; stop the run", ErrState)
	}
	opts, err := s.rejoinOptions()
	if err != nil {
		return Result{}, err
	}
	opts.Launch.Secrets = slices.Concat(opts.Launch.Secrets, s.secrets.found)
	answered := s.store.current().Question != nil && showsNoQuestion(ctx, s.link.pane, opts.Profile.Rules)
	s.store.update(func(r *record) {
		if s.task != nil {
			r.terms = s.starter().terms()
		}
		r.assumeOutdated(s.files.slot.State())
		if r.PromptAt.IsZero() {
			r.PromptAt = s.worker.store.syncedAt(r.ID) // format version 1 lacks it, but was last synced at that Enter
		}
		if answered {
			// A person answered it in the pane. The next like it must not get its id, and a late answer with that.
			r.ask(nil)
		}
	})
	opts.Reports = s.files.openBridge(s.events)
	return s.follow(ctx, opts, EventReattached)
}

// rejoinOptions says how to read the agent, from the task or else from what was stored of it.
func (s *supervisor) rejoinOptions() (agent.Options, error) {
	rec := s.store.current()
	if s.task != nil {
		// A retry may change the task, but not while its agent lives.
		return agent.Options{Profile: s.task.Agent, Launch: s.starter().agentLaunch()}, rec.isSameTask(s.task)
	}
	var stored storedProfile
	if err := statefile.ReadJSON(s.files.private(profileFile), formatVersion, &stored); err != nil {
		return agent.Options{}, stateError(err)
	}
	l := s.starter().inRun(agent.Launch{Dir: rec.Dir, Permission: rec.Permission, Trust: rec.Trust, Env: map[string]string{}})
	for _, name := range stored.Profile.KeyVariables {
		if slices.Contains(rec.Passed, name) {
			l.Env[name] = "passed" // the policy asks only whether it has a value
		}
	}
	return agent.Options{Profile: &stored.Profile, Launch: l}, nil
}

// showsNoQuestion says that the screen can be read, and that the agent is working or ready.
func showsNoQuestion(ctx context.Context, pane backend.Observer, rules *screen.ScreenRules) bool {
	if rules == nil {
		return false
	}
	snap, err := pane.Snapshot(ctx)
	if err != nil {
		return false
	}
	state := rules.Classify(snap).State
	return state == screen.Working || state == screen.Ready
}
