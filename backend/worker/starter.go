package worker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/layout"
	"github.com/panekit/panekit/internal/statefile"
	"github.com/panekit/panekit/subprocess"
)

// profileFile holds, in the private directory, what an operator needs to read the agent's screen.
const profileFile = "profile.json"

// A starter turns a task into what an attempt needs before its agent runs: a record, files, and a command.
type starter struct {
	worker *Worker
	task   *Task
	parts
}

func (s *supervisor) starter() starter { return starter{s.worker, s.task, s.parts} }

// newRecord returns the record of the attempt that follows previous, which may be nil.
func (s starter) newRecord(previous *record, deadline time.Time) *record {
	t := s.task
	rec := &record{
		Receipt: Receipt{
			ID: t.ID, Agent: t.Agent.Name, Program: t.program(), Dir: t.Dir, Permission: t.Permission,
			PromptDigest: t.promptDigest(), Objective: s.label("{objective}"), Headless: t.Headless,
			Attempt: 1, Phase: Opening, Started: time.Now(), Deadline: deadline, Delivery: Queued, Session: t.Resume,
			// The name is public and the marker is not, so they share nothing.
			Ref: backend.Ref{Address: s.worker.backend.Address(), Name: statefile.Key(t.ID) + "-" + NewID()},
		},
		Marker: rand.Text(), Identity: newIdentity(t), Passed: t.passed(), PassEnv: t.PassEnv,
		Secrecy: s.secrets.secrecy(), Resumed: t.Resume != "", terms: s.terms(),
	}
	if deadline.IsZero() && t.Timeout > 0 {
		rec.Deadline = rec.Started.Add(t.Timeout)
	}
	if t.Resume == "" && t.Agent.Session != nil {
		rec.Session = newUUID()
	}
	if previous != nil {
		last := previous.clone()
		last.ask(nil)
		rec.Attempt, rec.Asked = last.Attempt+1, last.Asked
	}
	return rec
}

func (s starter) terms() terms {
	t := s.task
	return terms{Trust: t.Trust, Keep: t.Keep, OwnPolicy: s.worker.opts.Policy != nil, BlockedTimeout: t.BlockedTimeout, ReportGrace: t.ReportGrace}
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (s starter) label(template string) string {
	if template == "-" {
		return ""
	}
	t := s.task
	const enough = 4096
	return layout.Label(template, layout.Fields{
		Agent: t.Agent.Name, Model: t.Model, Effort: t.Effort, Task: t.ID,
		Objective: s.secrets.text(t.Prompt[:min(enough, len(t.Prompt))]),
	})
}

// agentLaunch returns the task's choices, ready for the agent package.
func (s starter) agentLaunch() agent.Launch { return s.inRun(s.task.launch()) }

// inRun adds to l the run's directories and a way to warn the caller.
func (s starter) inRun(l agent.Launch) agent.Launch {
	l.StateDir, l.Private, l.Warn = s.worker.opts.StateDir, s.files.private(), s.events.warning
	return l
}

// prepare makes the attempt's files, and returns how to launch into them.
func (s starter) prepare() (agent.Launch, error) {
	if err := s.files.prepare(); err != nil {
		return agent.Launch{}, err
	}
	l := s.agentLaunch()
	l.Session, l.ReportDir = s.store.current().Session, filepath.Dir(s.files.slot.Path())
	return l, nil
}

// spec is the profile's, which fails only by refusing l or by not writing its private files.
func (s starter) spec(l agent.Launch) (backend.Spec, error) {
	spec, err := s.task.Agent.Spec(l)
	if !isRefusal(err) {
		err = stateError(err)
	}
	return spec, err
}

// preparePane returns the pane to open, and how to read the agent in it.
func (s starter) preparePane() (backend.Spec, agent.Options, error) {
	t, rec := s.task, s.store.current()
	l, err := s.prepare()
	if err != nil {
		return backend.Spec{}, agent.Options{}, err
	}
	if err := errors.Join(
		statefile.WriteJSON(s.files.private(profileFile), formatVersion, storedProfile{withoutRecipes(*t.Agent)}, statefile.Atomic),
		statefile.Write(s.files.messagePath(promptID), []byte(t.Prompt), statefile.Atomic),
	); err != nil {
		return backend.Spec{}, agent.Options{}, stateError(err)
	}
	bridge := s.files.openBridge(s.events)
	l.Hooks = bridge != nil
	spec, err := s.spec(l)
	if err != nil {
		return backend.Spec{}, agent.Options{}, err
	}
	if bridge != nil {
		maps.Copy(spec.Env, bridge.Env(receivesStatus(s.worker.backend)))
	}
	maps.Copy(spec.Env, s.files.slot.Env())
	spec.Name, spec.Marker, spec.Label = rec.Ref.Name, rec.Marker, s.label(s.worker.opts.Label)
	spec.Inherit, spec.Size, spec.Placement = t.Inherit, t.Size, t.Placement
	return spec, agent.Options{Profile: t.Agent, Launch: l, Reports: bridge}, nil
}

func receivesStatus(b backend.Backend) bool {
	receiver, ok := b.(backend.StatusReceiver)
	return ok && receiver.ReceivesStatus()
}

// prepareHeadless returns the job that runs the agent's print mode.
func (s starter) prepareHeadless() (subprocess.Job, error) {
	t := s.task
	l, err := s.prepare()
	if err != nil {
		return subprocess.Job{}, err
	}
	maxOutput := s.worker.opts.MaxReport
	if events := t.Agent.EventsFor(l); events != nil {
		l.Args, maxOutput = slices.Concat(events.Args, l.Args), max(maxOutput, maxEvents)
	}
	spec, err := s.spec(l)
	if err != nil {
		return subprocess.Job{}, err
	}
	job := subprocess.Job{
		ID: t.ID, Argv: spec.Argv, Dir: t.Dir, Inherit: t.Inherit, Env: spec.Env, Marker: s.store.current().Marker,
		Stdin: t.Prompt, MaxResult: maxOutput, BaseDir: s.files.private(),
	}
	return job, job.Preflight()
}

type storedProfile struct {
	Profile agent.Profile `json:"profile"`
}

// withoutRecipes drops what only a launch needs, which may hold the values of variables.
func withoutRecipes(p agent.Profile) agent.Profile {
	p.Command, p.Interactive, p.Permission, p.Hooks = nil, agent.Recipe{}, nil, nil
	p.Headless, p.Resume, p.Model, p.Effort, p.Session, p.Restricted = nil, nil, nil, nil, nil, nil
	p.Always, p.Defaults = nil, nil
	return p
}
