package worker

import (
	"errors"
	"fmt"

	"github.com/panekit/panekit/backend"
)

// recoveryFacts are all that decides what becomes of an attempt whose last supervisor left before it finished.
type recoveryFacts struct {
	// facts hold what is known without a look at the screen: the deliveries, the file, and an exit.
	facts
	pane paneState
	// paneErr is why the pane could not be attached.
	paneErr error
	// succeeded says that the last supervisor sealed the report, or marked it to be sealed.
	succeeded bool
	headless  bool
	// expired says that the attempt's deadline has passed.
	expired bool

	goal    goal
	hasTask bool
	// callerLeft is why the caller's context ended, if it has.
	callerLeft error
}

// A recoveryAction is what a supervisor does with such an attempt.
type recoveryAction int

const (
	// leaveRun changes nothing, and returns the cause.
	leaveRun recoveryAction = iota
	storeSuccess
	storeFailure
	rejoinAgent
	// replaceAgent launches another, as the first never had its prompt.
	replaceAgent
)

type recovery struct {
	action recoveryAction
	cause  error
}

var errWentUnseen = fmt.Errorf("%w: the agent went while nobody was supervising it, after it may have had its prompt", backend.ErrLost)

// decideRecovery is a pure function. It ends an agent that may be alive only for a stop, the caller's cancel or the deadline.
func decideRecovery(f recoveryFacts) recovery {
	stopping := f.goal == goalStop
	// Past the deadline, an agent with a finished file may have ended its turn in time. Only its screen can tell.
	mayGoOn := !f.expired || f.finished()
	switch {
	case errors.Is(f.paneErr, ErrConflict):
		return recovery{leaveRun, f.paneErr}
	case f.callerLeft != nil && !stopping && (errors.Is(f.callerLeft, ErrDetach) || !f.hasTask):
		// An operator's context ends only the operator's wait.
		return recovery{leaveRun, f.callerLeft}
	case f.hasSucceeded():
		return recovery{action: storeSuccess}
	case stopping:
		return recovery{storeFailure, errStopped}
	case f.callerLeft != nil:
		return recovery{storeFailure, f.callerLeft}
	case f.pane == paneAlive && f.goal == goalSweep && !f.expired:
		return recovery{leaveRun, ErrDetach}
	case f.pane == paneAlive && mayGoOn:
		return recovery{action: rejoinAgent}
	case f.pane == paneUnreachable && mayGoOn:
		return recovery{leaveRun, lost(f.paneErr)}
	case f.expired:
		return recovery{storeFailure, errDeadline}
	case f.prompt.unsent():
		return recovery{action: replaceAgent}
	case f.pane == paneGone:
		return recovery{storeFailure, errWentUnseen}
	}
	return recovery{storeFailure, afterExit(f.facts).cause}
}

// hasSucceeded says that only storing the result is left to do.
func (f recoveryFacts) hasSucceeded() bool {
	switch {
	case f.succeeded:
		return true
	case f.headless:
		return f.finished() // only we write that file, with an answer that could not be sealed
	}
	return f.pane == paneExited && afterExit(f.facts).action == seal
}
