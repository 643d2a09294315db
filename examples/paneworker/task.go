package main

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

// realAgents returns the built-in profiles that are named after their executables.
func realAgents() []string { return []string{"claude", "codex", "gemini", "opencode"} }

func agentNames() []string { return slices.Concat([]string{"demo"}, realAgents(), []string{"generic"}) }

// A taskSpec is a task as a person writes it: as flags, or as a row of a batch.
type taskSpec struct {
	ID, Agent, Prompt, PromptFile, Dir string
	Command, Args                      []string
	// Env holds K=V and K entries. A later one wins.
	Env                                     []string
	Permission, Model, Effort, Resume, Size string
	Trust, Headless, Keep, Retry            bool
	Timeout, BlockedTimeout, ReportGrace    duration
}

// addPolicyFlags adds the flags that decide how dialogs are answered.
func (s *taskSpec) addPolicyFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&s.Agent, "agent", "", "`NAME` of a profile ("+strings.Join(agentNames(), ", ")+"), or FILE.toml")
	f.StringVar(&s.Dir, "dir", "", "work in `DIR` (default: here)")
	f.StringVar(&s.Permission, "permission", "edits", "`LEVEL`: read-only, ask, edits or full")
	f.BoolVar(&s.Trust, "trust", false, "trust the project's start-up files for this run; see paneworker trust")
	f.StringArrayVar(&s.Env, "env", nil, "set `K=V` for the agent; K alone passes our value, and masks it as a secret (repeatable)")
	complete(cmd, "permission", "read-only", "ask", "edits", "full")
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(agentNames(), cobra.ShellCompDirectiveDefault))
	_ = cmd.MarkFlagDirname("dir")
}

func (s *taskSpec) addFlags(cmd *cobra.Command) {
	s.addPolicyFlags(cmd)
	f := cmd.Flags()
	f.StringVar(&s.Model, "model", "", "the agent's `MODEL`")
	f.StringVar(&s.Effort, "effort", "", "the agent's reasoning `EFFORT`")
	f.StringVar(&s.Size, "size", "", "the pane's size, `COLSxROWS` (default 120x40)")
	f.BoolVar(&s.Headless, "headless", false, "use the agent's print mode, with no pane")
	f.BoolVar(&s.Keep, "keep", false, "leave the pane open afterwards")
	f.BoolVar(&s.Retry, "retry", false, "start a new attempt if the last one ended with any outcome but sealed")
	s.BlockedTimeout, s.ReportGrace = duration(10*time.Minute), duration(15*time.Second)
	f.Var(&s.Timeout, "timeout", "give up on an attempt after this long, such as 30m (default: never)")
	f.Var(&s.BlockedTimeout, "blocked-timeout", "give up on an unanswered question after this long; 0 is at once")
	f.Var(&s.ReportGrace, "report-grace", "remind an agent that has rested this long without a report, unless it says sooner that its turn is over")
}

// task returns the task that s describes.
func (s *taskSpec) task(known profiles) (t worker.Task, err error) {
	t = worker.Task{
		ID: s.ID, Prompt: s.Prompt, Dir: s.Dir, Command: s.Command, Args: s.Args,
		Permission: s.permission(), Trust: s.Trust, Model: s.Model, Effort: s.Effort, Resume: s.Resume,
		Headless: s.Headless, Keep: s.Keep, Retry: s.Retry, Timeout: time.Duration(s.Timeout),
		BlockedTimeout: s.BlockedTimeout.atOnceIfZero(), ReportGrace: s.ReportGrace.atOnceIfZero(),
	}
	name := s.profileName()
	if name == "" {
		return t, usage("no agent: name one with --agent (try demo), or give a command after --")
	}
	if t.Agent, err = known.load(name); err != nil {
		return t, err
	}
	if s.PromptFile != "" {
		if s.Prompt != "" {
			return t, usage("give a prompt or a prompt file, not both")
		}
		if t.Prompt, err = readText(s.PromptFile, maxText); err != nil {
			return t, err
		}
	}
	if s.Size != "" {
		if t.Size, err = screen.ParseSize(s.Size); err != nil {
			return t, usageError{err}
		}
	}
	t.Env, t.PassEnv = splitEnv(s.Env)
	return t, nil
}

// splitEnv returns the values that K=V entries give, and the names that K entries pass on. A later entry wins.
func splitEnv(entries []string) (given map[string]string, passed []string) {
	given = map[string]string{}
	for _, entry := range entries {
		name, value, isGiven := strings.Cut(entry, "=")
		delete(given, name)
		passed = slices.DeleteFunc(passed, func(earlier string) bool { return earlier == name })
		if isGiven {
			given[name] = value
		} else {
			passed = append(passed, name)
		}
	}
	return given, passed
}

func (s *taskSpec) permission() agent.Permission {
	return agent.Permission(strings.ToLower(s.Permission))
}

func (s *taskSpec) profileName() string {
	switch {
	case s.Agent != "" || len(s.Command) == 0:
		return s.Agent
	case slices.Contains(realAgents(), filepath.Base(s.Command[0])):
		return filepath.Base(s.Command[0])
	}
	return "generic"
}

// profiles holds those that have been loaded, by the name given.
type profiles map[string]*agent.Profile

func (known profiles) load(name string) (_ *agent.Profile, err error) {
	if known[name] == nil {
		known[name], err = loadProfile(name)
	}
	return known[name], err
}

func loadProfile(name string) (*agent.Profile, error) {
	if strings.EqualFold(filepath.Ext(name), ".toml") || strings.Contains(name, "/") {
		text, err := readText(name, maxText)
		if err != nil {
			return nil, err
		}
		p, err := agent.ParseProfile(name, []byte(text))
		if err != nil {
			return nil, usageError{err}
		}
		return p, nil
	}
	switch name := strings.ToLower(name); {
	case name == "demo":
		return demoProfile()
	case slices.Contains(agentNames(), name):
		return agent.Builtin(name)
	}
	return nil, usage("no agent is named %q; use %s or a FILE.toml", name, strings.Join(agentNames(), ", "))
}
