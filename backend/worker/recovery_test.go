package worker

import (
	"context"
	"errors"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

func TestRecoveryDecision(t *testing.T) {
	type change = func(*recoveryFacts)
	var (
		gone        = func(f *recoveryFacts) { f.pane, f.paneErr = paneGone, backend.ErrGone }
		unreachable = func(f *recoveryFacts) { f.pane, f.paneErr = paneUnreachable, errors.New("no socket") }
		elsewhere   = func(f *recoveryFacts) { f.pane, f.paneErr = paneUnreachable, ErrConflict }
		reported    = func(f *recoveryFacts) { f.file.Kind = report.Complete }
		outdated    = func(f *recoveryFacts) { f.outdated = true }
		sealed      = func(f *recoveryFacts) { f.succeeded = true }
		headless    = func(f *recoveryFacts) { f.headless = true }
		unprompted  = func(f *recoveryFacts) { f.prompt = Pasted }
		expired     = func(f *recoveryFacts) { f.expired = true }
		operator    = func(f *recoveryFacts) { f.hasTask = false }
		sweep       = func(f *recoveryFacts) { f.hasTask, f.goal = false, goalSweep }
		stop        = func(f *recoveryFacts) { f.hasTask, f.goal = false, goalStop }
		cancelled   = func(f *recoveryFacts) { f.callerLeft = context.Canceled }
		detached    = func(f *recoveryFacts) { f.callerLeft = ErrDetach }
	)
	exited := func(exit backend.Exit) change {
		return func(f *recoveryFacts) { f.pane, f.status = paneExited, agent.Status{State: screen.Exited, Exit: exit} }
	}
	for name, c := range map[string]struct {
		given  []change
		action recoveryAction
		cause  error
	}{
		"a live agent is rejoined":                    {nil, rejoinAgent, nil},
		"a live agent's report is not its end":        {[]change{reported}, rejoinAgent, nil},
		"a live agent gets its prompt":                {[]change{unprompted}, rejoinAgent, nil},
		"a seal is a success":                         {[]change{sealed, gone}, storeSuccess, nil},
		"a seal outranks a stop":                      {[]change{sealed, stop}, storeSuccess, nil},
		"another backend's run is left":               {[]change{elsewhere, stop}, leaveRun, ErrConflict},
		"an unreachable pane decides nothing":         {[]change{unreachable, unprompted}, leaveRun, backend.ErrLost},
		"a sweep leaves an unreachable pane":          {[]change{unreachable, sweep}, leaveRun, backend.ErrLost},
		"a sweep leaves a live agent":                 {[]change{sweep}, leaveRun, ErrDetach},
		"a sweep finishes one that has gone":          {[]change{sweep, gone}, storeFailure, backend.ErrLost},
		"a sweep ends one that is out of time":        {[]change{sweep, expired}, storeFailure, context.DeadlineExceeded},
		"a late sweep looks at a reported agent":      {[]change{sweep, expired, reported}, rejoinAgent, nil},
		"the deadline needs no pane":                  {[]change{unreachable, expired}, storeFailure, context.DeadlineExceeded},
		"a late, reported agent must be seen":         {[]change{unreachable, expired, reported}, leaveRun, backend.ErrLost},
		"no agent is replaced after the deadline":     {[]change{gone, unprompted, expired}, storeFailure, context.DeadlineExceeded},
		"a stop ends a live agent":                    {[]change{stop}, storeFailure, context.Canceled},
		"a stop goes on when its caller has left":     {[]change{stop, detached}, storeFailure, context.Canceled},
		"the task's cancel ends the agent":            {[]change{cancelled}, storeFailure, context.Canceled},
		"the task's detach leaves it":                 {[]change{detached}, leaveRun, ErrDetach},
		"an operator's cancel leaves it":              {[]change{operator, cancelled}, leaveRun, context.Canceled},
		"an agent that had no prompt is replaced":     {[]change{gone, unprompted}, replaceAgent, nil},
		"a pane that went is lost, report or not":     {[]change{gone, reported}, storeFailure, backend.ErrLost},
		"exit 0 with a report is a success":           {[]change{exited(0), reported}, storeSuccess, nil},
		"exit 0 with an older report is not":          {[]change{exited(0), reported, outdated}, storeFailure, backend.ErrExited},
		"exit 0 with no report is not":                {[]change{exited(0)}, storeFailure, backend.ErrExited},
		"exit 1 with a report is not":                 {[]change{exited(1), reported}, storeFailure, backend.ErrExited},
		"a headless answer that waits is a success":   {[]change{headless, gone, reported}, storeSuccess, nil},
		"a headless run that left no answer was lost": {[]change{headless, gone}, storeFailure, backend.ErrLost},
	} {
		f := recoveryFacts{facts: facts{deliveries: deliveries{prompt: Accepted}}, hasTask: true}
		for _, apply := range c.given {
			apply(&f)
		}
		if got := decideRecovery(f); got.action != c.action || !errors.Is(got.cause, c.cause) {
			t.Errorf("%s: got action %d (%v), want %d (%v)", name, got.action, got.cause, c.action, c.cause)
		}
	}
}
