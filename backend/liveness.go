package backend

import "strconv"

// Liveness is the result of asking whether a program still runs.
type Liveness struct {
	State Life
	// Exit is set when State is [Dead].
	Exit Exit
	// Err says why State is [Unknown].
	Err error
}

// Life has three values, because a failed probe proves neither life nor death.
type Life uint8

// The values of a [Life].
const (
	Unknown Life = iota
	Alive
	Dead
)

func (l Life) String() string {
	switch l {
	case Alive:
		return "alive"
	case Dead:
		return "dead"
	default:
		return "unknown"
	}
}

// Exit is a program's exit status as a shell gives it: 128+n for signal n.
type Exit int

// ExitUnknown is the status of a program whose pane was removed under it.
const ExitUnknown Exit = -1

func (e Exit) String() string {
	if e == ExitUnknown {
		return "unknown exit status"
	}
	return "exit status " + strconv.Itoa(int(e))
}
