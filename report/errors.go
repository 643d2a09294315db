package report

import "errors"

var (
	// ErrInvalid means that an argument was refused.
	ErrInvalid = errors.New("invalid input")

	// ErrNoSlot means that the id was never prepared, or has been removed.
	ErrNoSlot = errors.New("no such report slot")

	// ErrNoReport means that the agent has written nothing, or nothing is sealed.
	ErrNoReport = errors.New("no report")

	// ErrUnfinished means that the file lacks its end line.
	ErrUnfinished = errors.New("report has no end line")

	// ErrUnusable means that what is at the path cannot be a report: a link, a
	// FIFO, an end line with no body, a body past the limit.
	ErrUnusable = errors.New("report is unusable")

	// ErrTooLarge comes with [ErrUnusable] for a body past [Options.MaxBytes].
	ErrTooLarge = errors.New("report is too large")

	// ErrChanged means that the file is no longer as the caller saw it.
	ErrChanged = errors.New("report has changed")

	// ErrSealed means that other bytes are sealed in the slot already. They stay.
	ErrSealed = errors.New("another report is already sealed")

	// ErrTampered means that the stored report is not what was sealed.
	ErrTampered = errors.New("sealed report was altered")

	// ErrClosed means that the [ReportSealer] was closed.
	ErrClosed = errors.New("report sealer is closed")
)
