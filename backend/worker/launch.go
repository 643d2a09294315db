package worker

import (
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
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/statefile"
)

// profileFile holds, in the private directory, what an operator needs to read the agent's screen.
const profileFile = "profile.json"

// launch starts a new attempt, with the given deadline or else a new one.
func (h *holder) launch(ctx context.Context, deadline time.Time) (Result, error) {
	previous := h.rec
	rec := h.newRecord(deadline)
	if err := h.w.store.save(rec, statefile.Durable); err != nil {
		return Result{}, err
	}
	if previous != nil {
		_ = h.w.sealer.Remove(previous.slotID()) // it holds no report
	}
	h.rec, h.backend, h.pane = rec, h.w.backend, nil
	var res Result
	var err error
	if rec.Headless {
		res, err = h.runHeadless(ctx)
	} else {
		res, err = h.runInPane(ctx)
	}
	if !isRefusal(err) {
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

// isRefusal says that err stopped a task before anything was started.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]error{backend.ErrInvalid, backend.ErrUnavailable, errors.ErrUnsupported, ErrConflict},
		func(refusal error) bool { return errors.Is(err, refusal) })
}

func (h *holder) newRecord(deadline time.Time) *record {
	t, marker := h.task, rand.Text()
	rec := &record{
		Receipt: Receipt{
			ID: t.ID, Agent: t.Agent.Name, Program: t.program(), Dir: t.Dir, Permission: t.Permission,
			PromptDigest: t.promptDigest(), Objective: h.label("{objective}"), Headless: t.Headless,
			Attempt: 1, Phase: Opening, Started: time.Now(), Deadline: deadline, Delivery: Queued, Session: t.Resume,
			// The name is public and the marker is not, so they share nothing.
			Ref: backend.Ref{Address: h.w.backend.Address(), Name: statefile.Key(t.ID) + "-" + NewID()},
		},
		Marker: marker, Passed: slices.Sorted(maps.Keys(t.Env)), Trust: t.Trust, Keep: t.Keep,
		BlockedTimeout: t.BlockedTimeout, ReportGrace: t.ReportGrace,
	}
	if deadline.IsZero() && t.Timeout > 0 {
		rec.Deadline = rec.Started.Add(t.Timeout)
	}
	if t.Resume == "" && t.Agent.Session != nil {
		rec.Session = newUUID()
	}
	if h.rec != nil {
		rec.Attempt, rec.Revision, rec.Asked = h.rec.Attempt+1, h.rec.Revision, h.rec.Asked
	}
	return rec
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
	if h.slot, err = h.w.sealer.Prepare(h.rec.slotID(), h.rec.Dir); err != nil {
		return agent.Launch{}, fmt.Errorf("%w: no place for the report: %w", backend.ErrInvalid, err)
	}
	l := h.task.launch()
	l.Session, l.ReportDir, l.Private = h.rec.Session, filepath.Dir(h.slot.Path()), h.private()
	return l, nil
}

func (h *holder) runInPane(ctx context.Context) (Result, error) {
	t := h.task
	l, err := h.prepare()
	if err != nil {
		return Result{}, err
	}
	p := t.Agent
	// Recipes stay out of the file: they may hold the values of variables.
	reading := agent.Profile{
		Name: p.Name, Interrupt: p.Interrupt, KeyVariables: p.KeyVariables, StartupFiles: p.StartupFiles, Timing: p.Timing, Rules: p.Rules,
	}
	if err := errors.Join(
		statefile.WriteJSON(h.private(profileFile), formatVersion, storedProfile{reading}, statefile.Atomic),
		statefile.Write(h.letterPath(promptID), []byte(t.Prompt), statefile.Atomic),
	); err != nil {
		return Result{}, stateError(err)
	}
	bridge := h.openBridge()
	if l.Hooks = bridge != nil; l.Hooks {
		defer bridge.Close()
	}
	spec, err := p.Spec(l)
	if err != nil {
		return Result{}, err
	}
	if bridge != nil {
		maps.Copy(spec.Env, bridge.Env(h.rec.Ref.Backend == "herdr"))
	}
	maps.Copy(spec.Env, h.slot.Env())
	spec.Name, spec.Marker, spec.Label = h.rec.Ref.Name, h.rec.Marker, h.label(h.w.opts.Label)
	spec.Inherit, spec.Size, spec.Placement = t.Inherit, t.Size, t.Placement
	if h.pane, err = h.backend.Open(ctx, spec); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if isRefusal(err) || errors.Is(err, ErrDetach) {
			return Result{}, err
		}
		return h.finish(ctx, nil, stopCause(ctx, err))
	}
	return h.supervise(ctx, agent.Options{Profile: p, Launch: l, Reports: bridge}, EventStarted)
}

type storedProfile struct {
	Profile agent.Profile `json:"profile"`
}

// rejoin follows an agent that an earlier holder launched.
func (h *holder) rejoin(ctx context.Context) (Result, error) {
	var opts agent.Options
	if h.task != nil {
		opts.Profile, opts.Launch = h.task.Agent, h.task.launch()
		h.note(func(r *record) {
			r.Keep, r.Trust, r.BlockedTimeout, r.ReportGrace = h.task.Keep, h.task.Trust, h.task.BlockedTimeout, h.task.ReportGrace
		})
	} else {
		var stored storedProfile
		if err := statefile.ReadJSON(h.private(profileFile), formatVersion, &stored); err != nil {
			return Result{}, h.abandon(stateError(err))
		}
		opts.Profile = &stored.Profile
		opts.Launch = agent.Launch{Dir: h.rec.Dir, Permission: h.rec.Permission, Trust: h.rec.Trust, Env: map[string]string{}}
		for _, name := range h.rec.Passed {
			opts.Launch.Env[name] = ""
		}
	}
	// The agent's secrets are those of the process that launched it, and were never stored.
	if info, err := h.pane.Info(ctx); err == nil {
		opts.Launch.Secrets = slices.Concat(opts.Launch.Secrets, secret.OfProcess(info.PID))
		h.mask = secret.New(opts.Launch.Env, opts.Launch.Secrets)
	}
	if h.slot == nil {
		return Result{}, h.abandon(fmt.Errorf("%w: the report's slot has been removed; stop the run", ErrState))
	}
	if opts.Reports = h.openBridge(); opts.Reports != nil {
		defer opts.Reports.Close()
	}
	h.rejoined = true
	return h.supervise(ctx, opts, EventReattached)
}

func (h *holder) openBridge() *status.Bridge {
	bridge, err := status.Open(h.private("status"))
	if err != nil {
		h.warn("the agent cannot report its state, so its screen alone will tell", err)
		return nil
	}
	return bridge
}
