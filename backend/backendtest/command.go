package backendtest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/panekit/panekit/backend"
)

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
