package subprocess

import (
	"crypto/rand"
	"fmt"
	"os"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/proctree"
)

// instanceFormat holds a random word, the program's process, and the id of the process that hosts it.
const instanceFormat = "%s %d %d %d"

func newInstance(program proctree.Process) string {
	return fmt.Sprintf(instanceFormat, rand.Text(), program.PID, program.Start, os.Getpid())
}

// hostedElsewhere reports whether ref's program still runs under another process that opened it.
// A program whose host has died has a new parent, and is about to be ended by its guard.
func hostedElsewhere(ref backend.Ref) bool {
	var word string
	var program proctree.Process
	var host int
	if _, err := fmt.Sscanf(ref.Instance, instanceFormat, &word, &program.PID, &program.Start, &host); err != nil || host == os.Getpid() {
		return false
	}
	ancestors, _ := proctree.Ancestors(program.PID)
	running, _ := program.Running()
	return running && len(ancestors) > 0 && ancestors[0] == host
}
