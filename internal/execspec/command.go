// Package execspec checks a [backend.Spec] and resolves it into the command to execute,
// by rules that are the same on every backend. It starts nothing.
//
//	cmd, err := execspec.Resolve(spec)
//	cmd = cmd.WithDefaults("TERM=xterm-256color")
package execspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

const (
	maxName = 256
	// maxWord is the longest argument, or NAME=value, that Linux passes to a program.
	maxWord = 128<<10 - 1
)

// A Command is a Spec with nothing left to check or look up.
type Command struct {
	// Path is the program's absolute path.
	Path string
	// Argv is the Spec's: Argv[0] is the program as the caller named it.
	Argv []string
	// Dir is an absolute path.
	Dir string
	// Env is the whole environment, as NAME=value with each name once. It holds
	// the marker and PWD, and terminal variables only if Spec.Env set them.
	Env    []string
	Size   screen.Size
	Marker string
}

// Resolve checks spec and fills in its defaults. Every error matches
// [backend.ErrInvalid], and also its cause, such as exec.ErrNotFound or
// fs.ErrNotExist. None quotes an argument or the value of a variable.
func Resolve(spec backend.Spec) (Command, error) {
	cmd := Command{
		Argv:   slices.Clone(spec.Argv),
		Size:   cmp.Or(spec.Size, screen.Size{Cols: 120, Rows: 40}),
		Marker: cmp.Or(spec.Marker, NewMarker()),
	}
	err := cmp.Or(checkNaming(spec), checkArgv(spec.Argv), CheckSize(cmd.Size), CheckMarker(cmd.Marker))
	if err != nil {
		return Command{}, err
	}
	if cmd.Dir, err = workingDir(spec.Dir); err != nil {
		return Command{}, err
	}
	env, err := environment(spec, cmd.Dir, cmd.Marker)
	if err != nil {
		return Command{}, err
	}
	if cmd.Path, err = LookPath(spec.Argv[0], env["PATH"]); err != nil {
		return Command{}, err
	}
	if err := checkScript(cmd.Path); err != nil {
		return Command{}, err
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	slices.Sort(cmd.Env)
	return cmd, nil
}

// WithDefaults returns c with each NAME=value whose name it does not set yet.
// A backend adds its pane's variables this way, so that Spec.Env wins.
func (c Command) WithDefaults(vars ...string) Command {
	c.Env = slices.Clone(c.Env)
	for _, v := range vars {
		name, _, _ := strings.Cut(v, "=")
		if !slices.ContainsFunc(c.Env, func(set string) bool { return strings.HasPrefix(set, name+"=") }) {
			c.Env = append(c.Env, v)
		}
	}
	return c
}

// CheckSize is [screen.Size.Validate] with an error that also matches [backend.ErrInvalid].
func CheckSize(size screen.Size) error {
	if err := size.Validate(); err != nil {
		return invalid("%w", err)
	}
	return nil
}

func checkNaming(spec backend.Spec) error {
	switch {
	case spec.Name == "":
		return invalid("the name is empty; give one")
	case len(spec.Name) > maxName:
		return invalid("the name is %d bytes long; the limit is %d", len(spec.Name), maxName)
	case spec.Placement > backend.Beside:
		return invalid("placement %d is unknown; use Apart or Beside", spec.Placement)
	}
	return cmp.Or(checkText("name", spec.Name), checkText("label", spec.Label), checkText("kind", spec.Kind))
}

// checkText refuses what would not survive both JSON and a C string.
func checkText(what, text string) error {
	if !utf8.ValidString(text) {
		return invalid("the %s is not UTF-8", what)
	}
	return checkWord("the "+what, text)
}

func checkArgv(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return invalid("no program is named; put one first in Argv")
	}
	for i, arg := range argv {
		if err := checkWord(fmt.Sprintf("argument %d", i), arg); err != nil {
			return err
		}
	}
	return nil
}

func checkWord(what, word string) error {
	switch {
	case strings.ContainsRune(word, 0):
		return invalid("%s holds a NUL byte, which no program can be given; remove it", what)
	case len(word) > maxWord:
		return invalid("%s is %d bytes long and the limit is %d; pass it in a file", what, len(word), maxWord)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", backend.ErrInvalid, fmt.Errorf(format, args...))
}
