package main

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
	"github.com/panekit/panekit/screen"
)

var builtinAgents = []string{"claude", "codex", "gemini", "opencode"}

// A taskSpec is a task as a person writes it: as flags, or as a row of a batch.
type taskSpec struct {
	ID             string    `json:"id"`
	Agent          string    `json:"agent"`
	Prompt         string    `json:"prompt"`
	PromptFile     string    `json:"prompt_file"`
	Dir            string    `json:"dir"`
	Command        []string  `json:"command"`
	Args           []string  `json:"args"`
	Env            variables `json:"env"`
	Permission     string    `json:"permission"`
	Trust          bool      `json:"trust"`
	Model          string    `json:"model"`
	Effort         string    `json:"effort"`
	Resume         string    `json:"resume"`
	Size           string    `json:"size"`
	Headless       bool      `json:"headless"`
	Keep           bool      `json:"keep"`
	Retry          bool      `json:"retry"`
	Timeout        duration  `json:"timeout"`
	BlockedTimeout duration  `json:"blocked_timeout"`
	ReportGrace    duration  `json:"report_grace"`
}

// A duration is written as "90s" in JSON too.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

// variables holds K=V and K entries. In JSON they are such a list or an object, and add to those there are.
type variables []string

func (v *variables) UnmarshalJSON(data []byte) error {
	var list []string
	var object map[string]string
	if json.Unmarshal(data, &object) != nil {
		if err := json.Unmarshal(data, &list); err != nil {
			return usage(`env is neither {"K": "V"} nor ["K=V", "K"]`)
		}
	}
	for name, value := range object {
		list = append(list, name+"="+value)
	}
	*v = slices.Concat(*v, list)
	return nil
}

// addPolicyFlags adds the flags that decide how dialogs are answered.
func (s *taskSpec) addPolicyFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&s.Agent, "agent", "", "`NAME` of a profile (demo, claude, codex, gemini, opencode, generic), or FILE.toml")
	f.StringVar(&s.Dir, "dir", "", "work in `DIR` (default: here)")
	f.StringVar(&s.Permission, "permission", "edits", "`LEVEL`: read-only, ask, edits or full")
	f.BoolVar(&s.Trust, "trust", false, "trust the directory even if it holds files that run code at start")
	f.StringArrayVar((*[]string)(&s.Env), "env", nil, "set `K=V` for the agent; K alone passes ours on purpose (repeatable)")
	complete(cmd, "permission", "read-only", "ask", "edits", "full")
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(append([]string{"demo", "generic"}, builtinAgents...), cobra.ShellCompDirectiveDefault))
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
	f.BoolVar(&s.Retry, "retry", false, "start a new attempt if the last one left no report")
	f.DurationVar((*time.Duration)(&s.Timeout), "timeout", 0, "give up on an attempt after this long (default none)")
	f.DurationVar((*time.Duration)(&s.BlockedTimeout), "blocked-timeout", 10*time.Minute, "give up on an unanswered question after this long")
	f.DurationVar((*time.Duration)(&s.ReportGrace), "report-grace", 15*time.Second, "remind an agent that has rested this long without a report")
}

// task returns the task that s describes. profiles caches them by name.
func (s *taskSpec) task(profiles map[string]*agent.Profile) (t worker.Task, err error) {
	t = worker.Task{
		ID: s.ID, Prompt: s.Prompt, Dir: s.Dir, Command: s.Command, Args: s.Args,
		Permission: agent.Permission(strings.ToLower(s.Permission)), Trust: s.Trust, Model: s.Model, Effort: s.Effort, Resume: s.Resume,
		Headless: s.Headless, Keep: s.Keep, Retry: s.Retry, Timeout: time.Duration(s.Timeout),
		// A task's zero means the default, and a person's means at once.
		BlockedTimeout: cmp.Or(time.Duration(s.BlockedTimeout), 1), ReportGrace: cmp.Or(time.Duration(s.ReportGrace), 1),
	}
	name := s.profileName()
	if name == "" {
		return t, usage("no agent: name one with --agent (try demo), or give a command after --")
	}
	if profiles[name] == nil {
		if profiles[name], err = loadProfile(name); err != nil {
			return t, err
		}
	}
	t.Agent = profiles[name]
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
			return t, usage("%w", err)
		}
	}
	t.Env = map[string]string{}
	for _, entry := range s.Env {
		name, value, set := strings.Cut(entry, "=")
		if !set {
			if value, set = os.LookupEnv(name); !set {
				return t, usage("env: %q is not set here, so there is nothing to pass", name)
			}
		}
		t.Env[name] = value
	}
	return t, nil
}

func (s *taskSpec) profileName() string {
	switch {
	case s.Agent != "" || len(s.Command) == 0:
		return s.Agent
	case slices.Contains(builtinAgents, filepath.Base(s.Command[0])):
		return filepath.Base(s.Command[0])
	}
	return "generic"
}

func loadProfile(name string) (*agent.Profile, error) {
	switch {
	case strings.EqualFold(name, "demo"):
		return demoProfile()
	case !strings.EqualFold(filepath.Ext(name), ".toml") && !strings.Contains(name, "/"):
		return agent.Builtin(name)
	}
	text, err := readText(name, maxText)
	if err != nil {
		return nil, err
	}
	return agent.ParseProfile(name, []byte(text))
}
