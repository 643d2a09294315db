package backend

import "errors"

// Backends wrap these, adding what was tried and what to do next.
var (
	// ErrInvalid means that an argument was refused before anything was done.
	ErrInvalid = errors.New("invalid input")

	// ErrNotSent means that none of the input reached the program, so sending it
	// again cannot double it. A backend must not return it when unsure.
	ErrNotSent = errors.New("not sent")

	// ErrExited means that the pane's program has ended.
	ErrExited = errors.New("program exited")

	// ErrGone means that the pane certainly does not exist.
	ErrGone = errors.New("pane is gone")

	// ErrLost means that the multiplexer died, or did not answer in time.
	// The program's fate is unknown.
	ErrLost = errors.New("backend lost")

	// ErrUnavailable means that the backend cannot work here: its program is
	// missing or too old, say.
	ErrUnavailable = errors.New("backend unavailable")

	// ErrDetached means that the handle was released, or its backend closed.
	ErrDetached = errors.New("pane handle released")
)
