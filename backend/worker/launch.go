package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/status"
	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/report"
)

// profileFile holds, in the private directory, what an operator needs to read the agent's screen.
const profileFile = "profile.json"

// launch starts a new attempt, with the given deadline or else a new one.
func (h *holder) launch(ctx context.Context, deadline time.Time) (Result, error) {
	if err := whyEnded(ctx); err != nil {
		return Result{}, err
	}
	previous, rec := h.rec, h.newRecord(deadline)
	if previous != nil {
		rec.Earlier = h.w.keepAttempt(previous)
	}
	if err := h.w.store.save(rec, statefile.Durable); err != nil {
		return Result{}, err
	}
	h.rec, h.backend, h.slot = rec, h.w.backend, nil
	run := h.runInPane
	if rec.Headless {
		run = h.runHeadless
	}
	res, err := run(ctx)
	if h.rec.Phase != Opening || !isRefusal(err) {
		return res, err
	}
	// Nothing started, so the id is left as it was found.
	_ = h.tidy()
	_ = h.w.sealer.Remove(rec.slotID())
	if h.rec = previous; previous != nil {
		previous.Revision = rec.Revision
		err = errors.Join(err, h.w.store.save(previous, statefile.Durable))
	}
	return Result{}, err
}

// keepAttempt returns the attempts to keep when another follows r's. It forgets the slot of one that left nothing.
func (w *Worker) keepAttempt(r *record) []keptAttempt {
	if r.Result == nil || r.Digest == "" && r.Result.File == "" {
		_ = w.sealer.Remove(r.slotID()) // it holds no report, and its folder is dealt with
		return r.Earlier
	}
	kept := Attempt{Number: r.Attempt, Outcome: r.Result.Outcome, Digest: r.Digest, File: r.Result.File}
	if rep, err := w.sealer.Load(r.slotID()); err == nil {
		kept.Path = rep.Path
	}
	return append(slices.Clone(r.Earlier), keptAttempt{kept, r.slotID()})
}

// isRefusal says that err, from a launch, stopped it before anything was started.
func isRefusal(err error) bool {
	return !errors.Is(err, ErrState) &&
		isAny(err, backend.ErrInvalid, backend.ErrUnavailable, errors.ErrUnsupported, ErrConflict, agent.ErrBlocked)
}

func (h *holder) newRecord(deadline time.Time) *record {
	t := h.task
	rec := &record{
		Receipt: Receipt{
			ID: t.ID, Agent: t.Agent.Name, Program: t.program(), Dir: t.Dir, Permission: t.Permission,
			PromptDigest: t.promptDigest(), Objective: h.label("{objective}"), Headless: t.Headless,
			Attempt: 1, Phase: Opening, Started: time.Now(), Deadline: deadline, Delivery: Queued, Session: t.Resume,
			// The name is public and the marker is not, so they share nothing.
			Ref: backend.Ref{Address: h.w.backend.Address(), Name: statefile.Key(t.ID) + "-" + NewID()},
		},
		Marker: rand.Text(), Identity: newIdentity(t), Passed: t.passed(), PassEnv: t.PassEnv,
		Secrecy: h.secrecy(), Resumed: t.Resume != "", terms: h.terms(),
	}
	if deadline.IsZero() && t.Timeout > 0 {
		rec.Deadline = rec.Started.Add(t.Timeout)
	}
	if t.Resume == "" && t.Agent.Session != nil {
		rec.Session = newUUID()
	}
	if last := h.rec; last != nil {
		last.ask(nil)
		rec.Attempt, rec.Revision, rec.Asked = last.Attempt+1, last.Revision, last.Asked
	}
	return rec
}

func (h *holder) terms() terms {
	t := h.task
	return terms{Trust: t.Trust, Keep: t.Keep, OwnPolicy: h.w.opts.Policy != nil, BlockedTimeout: t.BlockedTimeout, ReportGrace: t.ReportGrace}
}

// untilDeadline returns a context that also ends at the attempt's deadline.
func (h *holder) untilDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if h.rec.Deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, h.rec.Deadline, errDeadline)
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (h *holder) label(template string) string {
	if template == "-" {
		return ""
	}
	t := h.task
	const enough = 4096
	return layout.Label(template, layout.Fields{
		Agent: t.Agent.Name, Model: t.Model, Effort: t.Effort, Task: t.ID,
		Objective: h.mask.Mask(t.Prompt[:min(enough, len(t.Prompt))]),
	})
}

// prepare makes the attempt's report slot and private directory, and returns how to launch into them.
func (h *holder) prepare() (agent.Launch, error) {
	if err := errors.Join(os.RemoveAll(h.private()), statefile.MkdirAll(h.private())); err != nil {
		return agent.Launch{}, stateError(err)
	}
	var err error
	if h.slot, err = h.w.sealer.Prepare(h.rec.slotID(), h.rec.Dir); errors.Is(err, report.ErrInvalid) {
		return agent.Launch{}, because(backend.ErrInvalid, "%v", unnamed(err))
	} else if err != nil {
		return agent.Launch{}, stateError(unnamed(err))
	}
	l := h.agentLaunch()
	l.Session, l.ReportDir = h.rec.Session, filepath.Dir(h.slot.Path())
	return l, nil
}

// agentLaunch returns the task's choices, ready for the agent package.
func (h *holder) agentLaunch() agent.Launch { return h.inRun(h.task.launch()) }

// inRun adds to l the run's directories and a way to warn the caller.
func (h *holder) inRun(l agent.Launch) agent.Launch {
	l.StateDir, l.Private = h.w.opts.StateDir, h.private()
	l.Warn = func(message string) { h.run.emit(Event{Type: EventWarning, Message: h.mask.Mask(message)}) }
	return l
}

// spec is the profile's, which fails only by refusing l or by not writing its private files.
func (h *holder) spec(l agent.Launch) (backend.Spec, error) {
	spec, err := h.task.Agent.Spec(l)
	if !isRefusal(err) {
		err = stateError(err)
	}
	return spec, err
}

func (h *holder) runInPane(ctx context.Context) (Result, error) {
	t := h.task
	l, err := h.prepare()
	if err != nil {
		return Result{}, err
	}
	p := t.Agent
	if err := errors.Join(
		statefile.WriteJSON(h.private(profileFile), formatVersion, storedProfile{withoutRecipes(*p)}, statefile.Atomic),
		statefile.Write(h.letterPath(promptID), []byte(t.Prompt), statefile.Atomic),
	); err != nil {
		return Result{}, stateError(err)
	}
	bridge := h.openBridge()
	l.Hooks = bridge != nil
	spec, err := h.spec(l)
	if err != nil {
		return Result{}, err
	}
	if bridge != nil {
		maps.Copy(spec.Env, bridge.Env(h.rec.Ref.Backend == "herdr"))
	}
	maps.Copy(spec.Env, h.slot.Env())
	spec.Name, spec.Marker, spec.Label = h.rec.Ref.Name, h.rec.Marker, h.label(h.w.opts.Label)
	spec.Inherit, spec.Size, spec.Placement = t.Inherit, t.Size, t.Placement
	opening, cancel := h.untilDeadline(ctx)
	defer cancel()
	h.pane, err = h.backend.Open(opening, spec)
	switch cause := cmp.Or(whyEnded(opening), err); {
	case err == nil:
		return h.supervise(ctx, agent.Options{Profile: p, Launch: l, Reports: bridge}, EventStarted)
	case errors.Is(cause, ErrDetach):
		return Result{}, cause
	case isRefusal(cause):
		// The backend's wording has the pane's name, which means nothing to the caller.
		return Result{}, cmp.Or(h.w.checkLaunch(t), cause)
	default:
		return h.finish(ctx, ending{cause: cause})
	}
}

type storedProfile struct {
	Profile agent.Profile `json:"profile"`
}

// withoutRecipes drops what only a launch needs, which may hold the values of variables.
func withoutRecipes(p agent.Profile) agent.Profile {
	p.Command, p.Interactive, p.Permission, p.Hooks = nil, agent.Recipe{}, nil, nil
	p.Headless, p.Resume, p.Model, p.Effort, p.Session, p.Restricted = nil, nil, nil, nil, nil, nil
	return p
}

// openBridge returns nil if it cannot. The bridge closes with the attempt's files, or when we let go of the run.
func (h *holder) openBridge() *status.Bridge {
	h.closeBridge()
	bridge, err := status.Open(h.private("status"))
	if err != nil {
		h.warn("the agent cannot report its state, so its screen alone will tell", err)
		return nil
	}
	h.bridge = bridge
	return bridge
}
