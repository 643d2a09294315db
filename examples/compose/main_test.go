package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/panekit/panekit/backend/backendtest"
)

func TestMain(m *testing.M) {
	backendtest.Main()
	testscript.Main(m, map[string]func(){"compose": main})
}

// The scripted agent's screen is near enough to Claude's for Claude's own rules to read it.
func TestComposeWithAStandInForClaude(t *testing.T) {
	type steps = []backendtest.Step
	ask := func(question string, options ...string) steps {
		return steps{{Ask: &backendtest.Dialog{Question: question, Options: options}}}
	}
	work := backendtest.Step{Work: 300 * time.Millisecond}
	for name, c := range map[string]struct {
		agent          backendtest.Agent
		interrupt      bool
		stdout, stderr string
	}{
		"accepts trust and prints the report": {
			agent: backendtest.Agent{
				Start:   ask("Trust this folder? ${PWD} Files here can run code.", "No, exit", "Yes, I trust this folder"),
				Default: steps{work, {Report: backendtest.Whole, Body: "All is well."}},
			},
			stdout: "All is well.\n", stderr: `matches rule "ready"`,
		},
		"gives up on a question at the start": {agent: backendtest.Agent{Start: ask("Log in", "Browser", "Key")}, stderr: "Log in"},
		"gives up on a question in the turn":  {agent: backendtest.Agent{Default: ask("Do you want to go on?", "Yes", "No")}, stderr: "go on?"},
		"says that the agent exited":          {agent: backendtest.Agent{Default: steps{work, {Exit: new(1)}}}, stderr: "exited"},
		"clears up when interrupted":          {agent: backendtest.Agent{Default: steps{{Await: "never"}}}, interrupt: true, stderr: "interrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			dir, home := t.TempDir(), t.TempDir()
			c.agent.Journal = backendtest.Journal(filepath.Join(home, "journal"))
			var stdout, stderr strings.Builder
			cmd := exec.CommandContext(ctx, "compose", append([]string{"Review it"}, c.agent.Argv()...)...)
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GORACE=atexit_sleep_ms=0"}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			if c.interrupt {
				_, err := c.agent.Journal.WaitFor(ctx, backendtest.Prompted, 1)
				if err = errors.Join(err, cmd.Process.Signal(os.Interrupt)); err != nil {
					t.Error(err)
				}
			}
			err := cmd.Wait()
			if (err == nil) != (c.stdout != "") || stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) {
				t.Errorf("got %v, stdout %q and stderr %q; want %q and %q", err, &stdout, &stderr, c.stdout, c.stderr)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%s was left in the directory", left[0].Name())
			}
		})
	}
}
