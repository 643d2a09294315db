// Package gate lets an agent's hook ask its supervisor about a shell command.
//
// The two share a directory. The hook runs the script that [Install] puts there,
// which writes the command to gate.PID.call, makes the pipe gate.PID.answer and rings
// a bell. A question stays until it has been answered, so a supervisor that starts
// later finds it. One that nobody answered in time is kept as gate.PID.unanswered.
package gate

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

//go:embed gate.sh
var script []byte

const (
	scriptFile = "gate.sh"
	bellFile   = "gate.bell"
	// limitFile holds the seconds that a hook waits while no supervisor is expected.
	limitFile = "gate.limit"

	// briefWait is long enough for a supervisor that is there to answer on a busy machine.
	briefWait = 10 * time.Second
)

// Script returns the path of the script that a hook runs with sh. Its head says how.
func Script(dir string) string { return filepath.Join(dir, scriptFile) }

// Install writes the script to dir. Until [Expect] is called, a hook waits only briefly.
func Install(dir string) error {
	if err := statefile.Write(Script(dir), script, statefile.Atomic); err != nil {
		return err
	}
	return limit(dir, briefWait)
}

// Installed says whether dir has the script.
func Installed(dir string) bool {
	_, err := os.Stat(Script(dir))
	return err == nil
}

// Expect makes hooks wait as long as they can, because a supervisor that goes away will be back.
func Expect(dir string) error {
	if err := os.Remove(filepath.Join(dir, limitFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Abandon makes later hooks refuse at once, because no supervisor will come.
func Abandon(dir string) error {
	if !Installed(dir) {
		return nil
	}
	return limit(dir, 0)
}

func limit(dir string, wait time.Duration) error {
	return statefile.Write(filepath.Join(dir, limitFile), fmt.Appendf(nil, "%.0f\n", wait.Seconds()), statefile.Atomic)
}
