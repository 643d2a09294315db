package worker

import (
	"time"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/report"
	"github.com/panekit/panekit/screen"
)

// facts are all that the next step of a run depends on.
type facts struct {
	status agent.Status
	// progressAt is when the agent last showed something new.
	progressAt time.Time
	file       report.FileState
	// outdated says that the file was last written before the agent took the latest message.
	outdated bool
	// processes counts those begun after the prompt that still live, and jobs the shell jobs
	// among them. They are counted only when [countsProcesses] says so.
	processes, jobs int
	// lateJobAt is when the oldest job began of those that are newer than the file. It is zero if there is none.
	lateJobAt time.Time
	deliveries
	// sendErr is why the prompt was refused or is uncertain.
	sendErr error
}

// deliveries sum up what has been sent to the agent, and what is still to be.
type deliveries struct {
	prompt Delivery
	// reminders counts those since the latest message, and reminder says how far the last of them got.
	reminders int
	reminder  Delivery
	// messages counts the follow-up messages so far, and waiting those not yet delivered.
	messages, waiting int
	// dropped says that the delivery of a message failed after its sender had been told that it was queued.
	dropped bool
}

// finished says that the file is whole, and was written after all that the agent was or will be told.
func (f facts) finished() bool {
	return f.file.Kind == report.Complete && !f.outdated && f.waiting == 0
}

// hasJobs says that the agent has shell jobs running, by its own word or by its processes.
func (f facts) hasJobs() bool { return f.status.Jobs > 0 || f.jobs > 0 }

// countsProcesses says that the agent has had its prompt, and shows neither work nor a question.
func countsProcesses(f facts) bool {
	s := f.status.State
	return !f.prompt.unsent() && (s == screen.Ready || s == screen.Unknown || s == screen.Starting || s == screen.Exited)
}

// isReady says that the agent is known to be between turns. A still screen does not show that.
func isReady(s agent.Status) bool { return s.State == screen.Ready && s.Evidence != agent.ByStillness }

// endedWell says that the agent's turn is over, and was not interrupted.
func endedWell(s agent.Status) bool { return isReady(s) && s.Kind != screen.KindInterrupted }

// onlyLooksIdle says that nothing but a still screen, or a multiplexer's guess, speaks against work.
func onlyLooksIdle(s agent.Status) bool {
	return s.Evidence == agent.ByStillness || s.Evidence == agent.ByMultiplexer
}

// isOwnWord says that the agent itself reported the status.
func isOwnWord(s agent.Status) bool {
	return s.Evidence == agent.ByStream || s.Evidence == agent.ByHook || s.Evidence == agent.ByReport
}

// isSeenWorking says that there is more evidence of work than our having sent something.
func isSeenWorking(s agent.Status) bool {
	return s.State == screen.Working && s.Evidence != agent.ByInput
}
