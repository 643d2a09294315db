package backendtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/screen"
)

const (
	pasteOn    = "\x1b[?2004h"
	pasteOff   = "\x1b[?2004l"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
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

// mainFlag marks our own programs' command lines. A test binary that forgot
// [Main] rejects it by name, and so says what to mend and does not run its tests again.
const mainFlag = "-call-backendtest.Main-first-in-TestMain"

// command returns the command line that runs one of our own programs.
func command(name string, script any) []string {
	data, err := json.Marshal(script)
	if err != nil {
		panic(fmt.Sprintf("backendtest: encoding the %s's script: %v", name, err))
	}
	return []string{executable(), mainFlag, name, string(data)}
}

func executable() string {
	path, err := os.Executable()
	if err != nil {
		panic(fmt.Sprintf("backendtest: finding the test binary: %v", err))
	}
	return path
}

// parseCommand undoes [command]. The program is nil if argv is not one of ours.
func parseCommand(argv []string) (program Program, args []string) {
	if len(argv) < 4 || argv[1] != mainFlag {
		return nil, nil
	}
	var script interface {
		run(context.Context, *Process) backend.Exit
	}
	switch argv[2] {
	case "agent":
		script = new(Agent)
	case "puppet":
		script = new(puppet)
	default:
		return nil, nil
	}
	return func(ctx context.Context, p *Process) backend.Exit {
		if err := json.Unmarshal([]byte(argv[3]), script); err != nil {
			return p.fail(fmt.Errorf("reading the script: %w", err))
		}
		return script.run(ctx, p)
	}, argv[4:]
}

// fail shows a fault of the script itself, and gives a status that no script is likely to use.
func (p *Process) fail(err error) backend.Exit {
	fmt.Fprintf(p, "\r\nbackendtest: %v\r\n", err)
	return 70
}

func signalled(sig syscall.Signal) backend.Exit { return 128 + backend.Exit(sig) }

// poll waits until done is true. It is for files that another process writes:
// a file watcher would stop the clock of a synctest bubble, and a machine has few.
func poll(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(pause+pause/4, 25*time.Millisecond) {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if await.Pause(ctx, d) {
		return nil
	}
	return ctx.Err()
}

func awaitFile(ctx context.Context, path string) error {
	return poll(ctx, func() bool { return exists(path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// appendFile adds data in one write, so that writers in several processes do not mix.
func appendFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(data)
	return err
}

func errOf[T any](_ T, err error) error { return err }
