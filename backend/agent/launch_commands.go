package agent

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/gate"
	"github.com/panekit/panekit/internal/secret"
	"github.com/panekit/panekit/internal/shell"
	"github.com/panekit/panekit/internal/statefile"
)

// JudgeCommands tells the agent that was launched as l which of its shell commands only
// read, until stop is called. [ReadOnly] and [Ask] need that of most agents, whose hooks
// let no command through unjudged. For any other launch it does nothing.
//
// A [Conversation] calls it. Call it yourself, after [Profile.Spec], for a headless agent.
// After stop, a command waits for the next call with the same l.Private, which may come from
// another process. l.Warn is told of each command that was refused because none came in time.
func JudgeCommands(l Launch) (stop func()) {
	if !l.Permission.isRestricted() {
		return func() {}
	}
	dir, err := l.gateDir()
	if err != nil || !gate.Installed(dir) {
		return func() {}
	}
	if l.Private != "" {
		if err := gate.Expect(dir); err != nil {
			l.warn("the agent's shell commands will not wait for a supervisor that is restarted: " + err.Error())
		}
	}
	mask := secret.New(l.Env, l.Secrets)
	return gate.Serve(dir, gate.Handler{
		Judge: func(command string) error { return shell.Check(command, shell.Reads) },
		Unanswered: func(command string) {
			l.warn(fmt.Sprintf("a shell command was held back, as no supervisor was there to judge it: %.200q", mask.Mask(command)))
		},
	}).Close
}

// gateDir returns where the agent's hooks ask about commands. The launches that have no private
// directory share one, which they can because a command gets the same answer in all of them.
func (l Launch) gateDir() (string, error) {
	if l.Private != "" {
		return filepath.Abs(l.Private)
	}
	state, err := statefile.StateDir(l.StateDir)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(state, "gate")
	return dir, statefile.MkdirAll(dir)
}

// installGate writes the script that {gate} names.
func (l Launch) installGate() error {
	dir, err := l.gateDir()
	if err != nil {
		return err
	}
	return gate.Install(dir)
}

func (r *Recipe) usesGate() bool {
	texts := slices.Concat(r.Args, slices.Collect(maps.Values(r.Env)), slices.Collect(maps.Values(r.Files)))
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "{gate") })
}
