package execspec

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// limitLine sets the soft limit on file locks, which is -x to bash and BusyBox and -w to dash.
func limitLine(limit any) string {
	return fmt.Sprintf("{ ulimit -S -x %[1]v || ulimit -S -w %[1]v; } 2>/dev/null\n", limit)
}

// LimitTagLine returns a line of sh that gives the shell c's [LimitTag], if c has a marker.
func (c Command) LimitTagLine() string {
	if c.Marker == "" {
		return ""
	}
	return limitLine(LimitTagOf(c.Marker))
}

// WithLimitTag returns a command that takes c's [LimitTag] and then becomes c, with exactly
// c's environment. It goes through sh because Go runs nothing between fork and exec,
// and a limit set from outside could come after the program's first fork.
func (c Command) WithLimitTag() Command {
	if c.Marker == "" {
		return c
	}
	// A shell rewrites some of the variables that it starts with, and anyone can read an argv. So the
	// environment is passed as quoted text in the variables V1, V2 and so on.
	var exports []byte
	for _, entry := range c.Env {
		exports = append(exports, " "+Quote(entry)...)
	}
	word := c.Word()
	c.Env = []string{MarkerVar + "=" + c.Marker}
	var names, values strings.Builder
	for piece := range slices.Chunk(exports, CarrierSize) {
		fmt.Fprintf(&names, " V%d", len(c.Env))
		fmt.Fprintf(&values, "$V%d", len(c.Env))
		c.Env = append(c.Env, fmt.Sprintf("V%d=%s", len(c.Env), piece))
	}
	// bash exports SHLVL anew as it execs, unless that is an array.
	script := c.LimitTagLine() + `unset PATH PWD SHLVL; [ -z "$BASH" ] || declare -a SHLVL
eval "unset` + names.String() + `; export ` + MarkerVar + values.String() + `" 2>/dev/null
exec "$@"`
	c.Path, c.Argv = "/bin/sh", append([]string{"sh", "-c", script, "sh", word}, c.Argv[1:]...)
	return c
}

// clearLimitTag makes cmd shed our own [LimitTag], if we run in a pane.
func clearLimitTag(cmd *exec.Cmd) {
	var ours unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &ours) == nil && LimitTag(ours.Cur).Valid() {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", limitLine("unlimited") + `exec "$@"`, "sh", cmd.Path}, cmd.Args[1:]...)
	}
}
