package proctree

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
)

// Details are what the system says of one process on a terminal.
type Details struct {
	// Foreground is the group that has the process's terminal. It is not positive if there is none.
	Foreground  int
	HasChildren bool
	// For a script, Name is the script's and Argv[0] is its interpreter's.
	Name string
	Argv []string
	// OurUser says that it runs as the same user as we do.
	OurUser bool

	ignoresStop bool
}

// Describe looks at pid. If there is no such process, the error matches [os.ErrProcessDone].
func Describe(pid int) (Details, error) { return describe(pid) }

// OldestInGroup returns the leader of a group or, if that has exited, the member that started
// first. If there is none, the error matches [os.ErrProcessDone].
func OldestInGroup(group int) (int, error) {
	if leader, err := inspect(group); err == nil && !leader.exited {
		return group, nil
	}
	entries, err := list(noMarkers)
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.group != group || e.exited })
	if len(entries) == 0 {
		return 0, cmp.Or(err, os.ErrProcessDone)
	}
	return slices.MinFunc(entries, olderFirst).PID, nil
}

// Prompts reports whether the process is an interactive shell. Its subshells
// have the same name and arguments, but do not ignore Ctrl-Z.
func (d Details) Prompts() bool { return d.ignoresStop && ReadsCommands(d.Name, d.Argv) }

// EndedInShell reports whether the job that leader leads has gone on to an interactive shell, as
// "agent; exec sh" and "agent; sh -i; :" do. That shell may be running a job by now. A shell that
// was started by a program other than a shell does not count, since that program is waiting for
// it.
func EndedInShell(leader int) bool {
	job, err := Describe(leader)
	if err != nil || job.Prompts() || job.Foreground == leader {
		return err == nil && job.Prompts()
	}
	above, _ := Ancestors(job.Foreground)
	line := append([]int{job.Foreground}, above...)
	for _, pid := range slices.Backward(line[:slices.Index(line, leader)+1]) {
		if s, _ := Describe(pid); s.Prompts() || !runsScript(s.Argv) {
			return s.Prompts()
		}
	}
	return false
}

// ReadsCommands reports whether a process of this name and argv is a shell that was given no script.
func ReadsCommands(name string, argv []string) bool { return isShell(name) && !runsScript(argv) }

// isShell reports whether a program's name or path is that of a shell, or a login shell.
func isShell(program string) bool {
	shells := strings.Fields("ash bash csh dash elvish fish ksh mksh nu oksh pwsh sh tcsh xonsh yash zsh")
	return slices.Contains(shells, strings.TrimPrefix(path.Base(program), "-"))
}

func runsScript(argv []string) bool {
	if len(argv) == 0 || !isShell(argv[0]) {
		return false
	}
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case slices.Contains([]string{"--rcfile", "--init-file", "--init-command", "--config", "--env-config", "-C", "-o", "-O", "+o", "+O"}, arg):
			i++
		case arg == "-s", arg == "-is":
			return false
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return true
		}
	}
	return false
}

// words splits a list of strings that each end in a NUL.
func words(list []byte) []string {
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}
