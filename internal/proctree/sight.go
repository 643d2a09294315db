package proctree

import (
	"slices"
	"strings"
)

// A Sighting is what the system says of one process on a terminal.
type Sighting struct {
	// Foreground is the group that has the process's terminal. It is not positive if there is none.
	Foreground  int
	HasChildren bool

	name        string
	ignoresStop bool
}

// Sight looks at pid. If there is no such process, the error matches [os.ErrProcessDone].
func Sight(pid int) (Sighting, error) { return sight(pid) }

// Prompts reports whether the process is an interactive shell: only then does a shell ignore Ctrl-Z.
func (s Sighting) Prompts() bool { return s.ignoresStop && IsShell(s.name) }

// IsShell reports whether a process's name is that of a shell, or a login shell.
func IsShell(name string) bool {
	shells := strings.Fields("ash bash csh dash elvish fish ksh mksh nu oksh pwsh sh tcsh xonsh yash zsh")
	return slices.Contains(shells, strings.TrimPrefix(name, "-"))
}
