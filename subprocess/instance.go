package subprocess

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await"
	"github.com/panekit/panekit/internal/proctree"
)

// instanceFormat holds a random word, the program's process, and the id of the process that hosts it.
const instanceFormat = "%s %d %d %d"

// guardTimeout is ample for a guard to end the programs of a host that has died.
const guardTimeout = 3 * time.Second

func newInstance(program proctree.Process) string {
	return fmt.Sprintf(instanceFormat, rand.Text(), program.PID, program.Start, os.Getpid())
}

// isHosted reports whether ref's program still runs under the process that opened it.
// A program whose host has died has a new parent, and is about to be ended by its guard.
func isHosted(ctx context.Context, ref backend.Ref) bool {
	var word string
	var program proctree.Process
	var host int
	if _, err := fmt.Sscanf(ref.Instance, instanceFormat, &word, &program.PID, &program.Start, &host); err != nil {
		return outlastsGuard(ctx, ref.Pane)
	}
	ancestors, _ := proctree.Ancestors(program.PID)
	running, _ := program.Running()
	return running && len(ancestors) > 0 && ancestors[0] == host
}

// outlastsGuard is isHosted for a Ref from the first release, which has the program's id and not
// its host's. It reports whether the program keeps running. If the host had died, the program
// would have lost its terminal, or its guard would soon end it.
func outlastsGuard(ctx context.Context, id string) bool {
	pid, _ := strconv.Atoi(id)
	program, err := proctree.Identify(pid)
	if err != nil || program.Marker() == "" {
		return false
	}
	if seen, _ := proctree.Describe(pid); seen.Foreground != pid {
		return false
	}
	ctx, cancel := await.WithTimeout(ctx, guardTimeout)
	defer cancel()
	return program.Wait(ctx) != nil
}
