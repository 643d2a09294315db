package proctree_test

import (
	"io"
	"testing"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/proctree"
	"github.com/panekit/panekit/internal/proctree/treetest"
	"github.com/panekit/panekit/internal/ptyproc"
)

func TestJobHasEndedInAShellOnlyIfNothingButShellsLeadThere(t *testing.T) {
	for script, want := range map[string]bool{
		"exec sh -i":            true,
		"sh -i; :":              true,
		"sh -c 'sh -i; :'; :":   true,
		"sh -c 'exec sh -i'; :": true,
		`printf '#!/bin/sh\nsh -i; :' >wrapper; chmod +x wrapper; exec ./wrapper`: true,
		"sh; :":                              true,
		`awk 'BEGIN { system("sh -i") }'; :`: false,
		`set -m; sh -c 'while read -r line; do eval "$line"; done'; :`: false,
	} {
		t.Run(script, func(t *testing.T) {
			garden := treetest.New(t)
			cmd := awaittest.Must(execspec.Resolve(backend.Spec{Name: "job", Argv: garden.Script("sh -c 'echo $$ >agent; read _'\n" + script), Inherit: []string{"PATH"}}))
			term := awaittest.Must(ptyproc.Open(cmd.Size))
			defer term.Close()
			job := awaittest.Must(term.Start(cmd, io.Discard))
			defer end(t, job.Tree(), 0)
			garden.Await("agent")
			if proctree.EndedInShell(job.PID) {
				t.Error("it has ended while the agent runs")
			}
			for _, step := range []struct{ typed, process string }{{"\necho $$ >shell\n", "shell"}, {"sh rest other\n", "other"}} {
				awaittest.Must(job.Write(t.Context(), []byte(step.typed)))
				garden.Await(step.process)
				if got := proctree.EndedInShell(job.PID); got != want {
					t.Errorf("with the %s in front: got %v", step.process, got)
				}
			}
		})
	}
}

func TestShellThatReadsCommandsIsToldFromAScript(t *testing.T) {
	for _, c := range []struct {
		argv   []string
		script bool
	}{
		{[]string{"-zsh"}, false},
		{[]string{"bash", "-il"}, false},
		{[]string{"bash", "--rcfile", "rc", "-o", "vi"}, false},
		{[]string{"sh", "-s", "word"}, false},
		{[]string{"bash", "agent.sh"}, true},
		{[]string{"sh", "-ec", "agent"}, true},
	} {
		if got := proctree.ReadsCommands(c.argv[0], c.argv); got == c.script {
			t.Errorf("ReadsCommands(%q) = %v", c.argv, got)
		}
	}
}
