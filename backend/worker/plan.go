package worker

import (
	"fmt"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

const (
	// stallWarning is how long an agent may work with no sign of progress before the caller is warned.
	stallWarning = 10 * time.Minute
	// processPatience is how long a job or a process holds a run whose agent shows no work of its own.
	processPatience = 30 * time.Minute
	// quietToSeal is how long an agent that cannot be read must leave its screen and its finished
	// file alone, with no process running, to be taken as done.
	quietToSeal = 2 * time.Second
	// processPoll is how often processes are counted while a decision hangs on them. No event tells of a new one.
	processPoll = 500 * time.Millisecond
	// longCommand is how long a job that is newer than the report must have run, when the turn ends, to be taken for
	// a command that the model was waiting on. Agents move such a one to the background, Claude Code after 2 min.
	longCommand = time.Minute
	// maxReminders ends the run of an agent that a job wakes again and again, and that never reports.
	maxReminders = 5
	// lateLook is how long a supervisor that comes back after the deadline has to see that the agent finished meanwhile.
	lateLook = 5 * time.Second
)

// An action is what a supervisor does next.
type action int

const (
	wait action = iota
	seal
	remind
	warnOfStall
	fail
)

// A step is an action, and when it falls due if nothing changes. For wait, that is when to look again.
type step struct {
	action action
	due    time.Time
	// cause is why the run fails.
	cause error
}

func failAt(due time.Time, cause error) step { return step{action: fail, due: due, cause: cause} }

// limits are the times that a task and a worker's options allow.
type limits struct {
	deadline                            time.Time
	startTimeout, blockedTimeout, grace time.Duration
}

// These three follow from the grace, as [Task.ReportGrace] promises.

// turnEndWait is how long a file with no end line must stand after the reminder's turn.
func (l limits) turnEndWait() time.Duration { return l.grace / 3 }

// lastChance is how long an agent may rest with no report once nothing more will be sent.
func (l limits) lastChance() time.Duration { return 4 * l.grace }

// silenceLimit is how long an agent that cannot be read may show no sign of work.
func (l limits) silenceLimit() time.Duration { return 8 * l.grace }

// A plan decides when and how a run ends. Its steps are a function of the facts and times that it is given.
type plan struct {
	limits
	clocks clocks
	last   facts
	// worked says that the agent has been seen at work, and warned that the caller was told of a stall.
	worked, warned bool
	jobs           jobWait
	// commandSeenAt is when a long command was last seen to hold the run.
	commandSeenAt time.Time
}

// A jobWait is how far an agent that was reminded has got with waiting for its shell jobs.
type jobWait int

const (
	notWaiting jobWait = iota
	// waitingForJobs means that it ended the reminder's turn with jobs running.
	waitingForJobs
	// wokenByJob means that it then began a turn of its own, which may be reminded again.
	wokenByJob
)

// next returns the step to take now.
func (p *plan) next(f facts, now time.Time) step {
	p.observe(f, now)
	s, deadline := p.decide(f), p.deadline
	if f.finished() && !deadline.IsZero() && p.clocks.awakeAt.After(deadline) {
		deadline = p.clocks.awakeAt.Add(lateLook)
	}
	var poll time.Time
	if hangsOnProcesses(f) {
		poll = now.Add(processPoll)
	}
	nextLook := p.clocks.schedule(s.due, deadline, poll)
	due := s.action != wait && !now.Before(s.due)
	switch {
	case due && s.action == seal:
		return s
	case !deadline.IsZero() && !now.Before(deadline):
		return failAt(now, errDeadline)
	case due:
		p.warned = p.warned || s.action == warnOfStall
		return s
	}
	return step{action: wait, due: nextLook}
}

func (p *plan) observe(f facts, now time.Time) {
	p.clocks.update(p.last, f, now)
	p.worked = p.worked || isSeenWorking(f.status)
	switch {
	case f.reminder != Accepted, f.reminders != p.last.reminders:
		p.jobs = notWaiting
	case p.jobs == waitingForJobs && f.status.State == screen.Working:
		p.jobs = wokenByJob
	}
	if p.jobs == notWaiting && f.reminder == Accepted && isReady(f.status) && f.hasJobs() {
		p.jobs = waitingForJobs
	}
	if p.awaitsCommand(p.last) && p.last.status.Seq == f.status.Seq {
		p.commandSeenAt = now
	}
	p.last = f
}

// awaitsCommand says that the agent ended its turn while a long command, begun after the report, was still running.
func (p *plan) awaitsCommand(f facts) bool {
	return !f.lateJobAt.IsZero() && p.clocks.statusAt.Sub(f.lateJobAt) >= longCommand
}

// hangsOnProcesses says that a process which starts or ends could change the next step.
func hangsOnProcesses(f facts) bool {
	return f.jobs > 0 || onlyLooksIdle(f.status) && countsProcesses(f)
}

// decide returns the step that the facts lead to if nothing changes.
func (p *plan) decide(f facts) step {
	s, now := f.status, time.Time{}
	switch {
	case s.State == screen.Exited:
		return afterExit(f)
	case s.State == screen.Blocked:
		return failAt(p.clocks.statusAt.Add(p.blockedTimeout), blockedError(s.Question, p.blockedTimeout))
	case f.prompt == Queued, f.prompt == Pasted, f.prompt == Entered && !isSeenWorking(s):
		// Until the prompt is taken, a failure on screen is an old one, from the conversation being resumed.
		return failAt(p.clocks.freeAt.Add(p.startTimeout), startError(f.prompt, p.startTimeout))
	case s.State == screen.Failed, s.State == screen.Limited:
		return failAt(now, turnError(s))
	case f.prompt == Refused:
		return failAt(now, fmt.Errorf("the prompt: %w", f.sendErr))
	case s.State == screen.Working:
		return p.whileWorking(f)
	case f.prompt == Uncertain && !p.worked && f.file.Kind == report.Missing && f.processes == 0:
		return failAt(p.clocks.restedAt().Add(p.lastChance()), fmt.Errorf("the prompt: %w", f.sendErr))
	case s.State == screen.Unknown && s.Evidence == agent.ByProcess:
		// Nobody can say that a screen has stood when the backend cannot fetch it.
		return failAt(p.inputLimit(), fmt.Errorf("%w: the agent's screen cannot be read", backend.ErrLost))
	case !isReady(s):
		return p.whileUnreadable(f)
	case s.Evidence == agent.ByMultiplexer && (f.finished() || f.processes > 0):
		// A multiplexer calls any screen that it has no rule for idle. That may earn a reminder, but ends no agent.
		return p.whileUnreadable(f)
	}
	return p.betweenTurns(f)
}

// inputLimit is when to give up on an agent that we cannot get through to.
func (p *plan) inputLimit() time.Time {
	return p.clocks.restedAt().Add(max(p.startTimeout, p.silenceLimit()))
}

// succeedAt seals the file, unless it cannot cover all that the caller asked for.
func succeedAt(due time.Time, f facts) step {
	if f.dropped {
		return failAt(due, errMessageDropped)
	}
	return step{action: seal, due: due}
}

func afterExit(f facts) step {
	if f.status.Exit == 0 && f.finished() {
		return succeedAt(time.Time{}, f)
	}
	return failAt(time.Time{}, exitError(f))
}

// whileWorking never ends a run, whatever the file says.
func (p *plan) whileWorking(f facts) step {
	if p.warned {
		return step{action: wait}
	}
	return step{action: warnOfStall, due: latest(p.clocks.restedAt(), f.progressAt).Add(stallWarning)}
}

// whileUnreadable goes by the screen's movement and by processes, as nothing tells whether the turn is over.
func (p *plan) whileUnreadable(f facts) step {
	rested := latest(p.clocks.restedAt(), f.progressAt)
	switch {
	case f.processes > 0:
		return failAt(rested.Add(processPatience), errProcessHeld)
	case f.waiting > 0:
		return failAt(p.inputLimit(), noReportError(f, "the agent takes no input"))
	case !f.finished(), f.status.State == screen.Starting:
		return failAt(rested.Add(p.silenceLimit()), noReportError(f, "the agent fell silent"))
	case f.status.Evidence == agent.ByStillness:
		// That evidence says that the screen has stood for long enough already.
		rested = latest(p.clocks.fileAt, p.clocks.idleAt, f.progressAt)
	}
	return succeedAt(rested.Add(quietToSeal), f)
}

// betweenTurns decides about an agent that is known to have ended its turn.
func (p *plan) betweenTurns(f facts) step {
	rested, now := p.clocks.restedAt(), time.Time{}
	mayRemind := f.reminders == 0 || p.jobs == wokenByJob && f.reminders < maxReminders
	switch {
	case f.finished() && endedWell(f.status) && f.reminder != Pasted && f.reminder != Entered:
		if p.awaitsCommand(f) {
			return succeedAt(rested.Add(processPatience), f)
		}
		// A command that has just ended may yet wake the agent.
		return succeedAt(p.commandSeenAt.Add(quietToSeal), f)
	case f.waiting > 0, f.reminder.underWay():
		return failAt(p.inputLimit(), noReportError(f, "the agent takes no input"))
	case mayRemind && endedWell(f.status) && isOwnWord(f.status):
		return step{action: remind, due: now}
	case mayRemind:
		return step{action: remind, due: rested.Add(p.grace)}
	}
	sealAt, giveUpAt := rested.Add(p.turnEndWait()), rested.Add(p.lastChance())
	if f.hasJobs() {
		// One of them may yet wake the agent.
		sealAt, giveUpAt = rested.Add(processPatience), rested.Add(processPatience)
	}
	if f.reminder == Accepted && f.file.Kind == report.Unfinished && !f.outdated && endedWell(f.status) {
		return succeedAt(sealAt, f)
	}
	return failAt(giveUpAt, noReportError(f, "the agent stopped, even after a reminder"))
}
