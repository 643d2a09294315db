package launcher

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/execspec"
)

//go:embed launcher.sh
var launcherBody string

var shellName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// preamble undoes what a SHELLOPTS in the multiplexer's environment switches on:
// tracing would print the program's environment on the screen.
const preamble = "set +aeuvxC\n"

// launcherScript returns the script of the pane's first process. That process never has the
// program's environment or limit tag, and so is never taken for one that the program started.
func (l *Launcher) launcherScript(opts Options) []byte {
	linger := int(math.Ceil(cmp.Or(opts.Linger, defaultLinger).Seconds()))
	return fmt.Appendf(nil, "%sdir=%s shell=%s announce=%s linger=%d\n%s",
		preamble, execspec.Quote(l.dir), execspec.Quote(l.record.Shell), execspec.Quote(l.announcePrefix()), linger, launcherBody)
}

// commandScript returns a script that deletes itself and becomes the program.
//
// A shell drops or rewrites some variables, and anyone can read an argv. So each NAME=value is
// passed as the text of a carrier variable, which env -S expands.
func (l *Launcher) commandScript(cmd execspec.Command, opts Options) ([]byte, error) {
	script := fmt.Appendf(nil, "%s%sexec 2>&1\nPATH=/usr/bin:/bin:$PATH\nrm -f %s\necho $$ >>%s\nprintf x 1<>%s\ncd -P %s || exit 126\n",
		preamble, cmd.LimitTagLine(), execspec.Quote(l.path(commandFile)), execspec.Quote(l.path(pidFile)), execspec.Quote(l.path(pidFIFO)), execspec.Quote(cmd.Dir))
	script = append(script, "words='-i --'\n"...)
	// The command's variables follow the pane's, and so win.
	for _, name := range append([]string{"TERM", "COLORTERM"}, opts.PaneVars...) {
		if !shellName.MatchString(name) {
			return nil, fmt.Errorf("%w: pane variable %q is not a plain name", backend.ErrInvalid, name)
		}
		script = fmt.Appendf(script, "[ -z \"${%[1]s+set}\" ] || words=\"$words %[1]s=\\${%[1]s}\"\n", name)
	}
	var words strings.Builder
	carriers := 0
	for _, entry := range cmd.Env {
		words.WriteByte(' ')
		for piece := range slices.Chunk([]byte(entry), execspec.CarrierSize) {
			script = fmt.Appendf(script, "export V%d=%s\n", carriers, execspec.Quote(string(piece)))
			fmt.Fprintf(&words, "${V%d}", carriers)
			carriers++
		}
	}
	script = fmt.Appendf(script, `exec /usr/bin/env -S "$words"%s`, execspec.Quote(words.String()))
	program := cmd.Word()
	if strings.Contains(program, "=") {
		// env would take it for a variable. nice runs it and changes nothing.
		script = append(script, ` "$(command -v nice)" -n 0`...)
	}
	for _, word := range append([]string{program}, cmd.Argv[1:]...) {
		script = append(append(script, ' '), execspec.Quote(word)...)
	}
	return append(script, '\n'), nil
}
