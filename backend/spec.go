package backend

import "github.com/panekit/panekit/screen"

// A Spec says what to run in a pane. Name and Argv are required. Open refuses a
// bad Spec with [ErrInvalid] before anything starts, the same on every backend.
type Spec struct {
	// Name identifies the pane among its owner's. It is any text of up to 256 bytes.
	Name string

	// Argv is the program and its arguments. No shell reads them. A program
	// without a slash is looked up in the pane's PATH; a relative path starts
	// at our own working directory.
	Argv []string

	// Dir is the working directory, which must exist. Empty means our own.
	Dir string

	// Inherit, if not nil, names the only variables that the program takes from
	// our environment. If nil it takes all but those that mark an enclosing
	// agent or pane. Either way it gets the terminal variables of its own pane.
	Inherit []string

	// Env holds variables that are set last, and so always arrive.
	Env map[string]string

	// Size is the terminal's size. Zero means 120x40. A pane beside another, and
	// any in herdr, gets what the multiplexer gives: see [Info.Size].
	Size screen.Size

	// Marker is a random word put in the program's environment, by which its
	// strays are found. Store it before Open to [Reaper.Reap] after a crash.
	// Empty means a new one; otherwise it is 16 to 64 letters and digits.
	Marker string

	// Label is what a multiplexer shows for the pane. Empty means none.
	Label string

	// Kind tells a multiplexer which agent this is, such as "claude". It is only a hint.
	Kind string

	// Placement says where the pane goes.
	Placement Placement
}

// Placement says where a multiplexer puts a new pane. Neither takes the focus.
type Placement uint8

const (
	// Apart is a window or workspace of the pane's own.
	Apart Placement = iota
	// Beside splits the pane that this process runs in, or opens a tab next to
	// it when there is no room.
	Beside
)
