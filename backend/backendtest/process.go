package backendtest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/screen"
)

const (
	pasteOn    = ansi.SetModeBracketedPaste
	pasteOff   = ansi.ResetModeBracketedPaste
	pasteStart = ansi.BracketedPasteStart
	pasteEnd   = ansi.BracketedPasteEnd
)

// A Program is Go code that runs as a pane's program. It must return once ctx is done.
type Program func(ctx context.Context, p *Process) backend.Exit

// A Process is what a [Program] has of the world.
type Process struct {
	// ReadWriter is the terminal. It is in raw mode: nothing is echoed, Enter
	// reads as "\r", and a line is ended by writing "\r\n".
	io.ReadWriter
	// Args holds the arguments, without the program's name.
	Args []string
	// Env holds the environment as NAME=value.
	Env []string
	// Dir is the working directory.
	Dir string
	// Resized receives after the terminal's size has changed.
	Resized <-chan struct{}

	host host
}

// A host is what differs between a real process and one in memory.
type host interface {
	size() screen.Size
	pid() int
	// ignoreSignals leaves a kill as the only way to end the program.
	ignoreSignals()
	// spawn starts argv in a new session, holding the terminal open.
	spawn(argv []string) (pid int, err error)
	// raise signals the program. If it returns, the caller acts out the signal.
	raise(syscall.Signal)
	// replace runs argv in the program's place. If it returns nil, the caller acts that out.
	replace(argv []string) error
}

// Size returns the terminal's size.
func (p *Process) Size() screen.Size { return p.host.size() }

// Getenv returns the value of a variable in [Process.Env], or "".
func (p *Process) Getenv(name string) string {
	value, _ := lookupEnv(p.Env, name)
	return value
}

func lookupEnv(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// fail shows a fault of the script itself, and gives a status that no script is likely to use.
func (p *Process) fail(err error) backend.Exit {
	fmt.Fprintf(p, "\r\nbackendtest: %v\r\n", err)
	return 70
}

func signalled(sig syscall.Signal) backend.Exit { return 128 + backend.Exit(sig) }

func errOf[T any](_ T, err error) error { return err }
