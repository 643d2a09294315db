package worker

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/screen"
)

// A Task is a prompt for an agent. Only Prompt, and Agent or Command, are required.
type Task struct {
	// ID names the run: one line of up to 256 bytes. Empty means [NewID].
	// Using it again for another task is refused with [ErrConflict]. A task is its Prompt, Dir,
	// Agent, Command (the executable by base name), Args, Model, Effort, Permission, Resume and
	// passed variables. A variable that is marked or named like a credential counts by name alone.
	ID string
	// Agent is the profile. Nil means [agent.Generic].
	Agent  *agent.Profile
	Prompt string
	// Dir is where the agent works. Empty means our own directory.
	Dir string

	// Command replaces the profile's executable. Args follow the profile's arguments.
	Command, Args []string
	// Env and Inherit are as in [backend.Spec]. No value is stored.
	Env     map[string]string
	Inherit []string
	// PassEnv names variables of our own to add to Env. Each value is masked
	// as a secret if it has 8 bytes or more and is not an existing path.
	PassEnv []string
	// Secrets are masked like the values of variables whose names suggest a secret.
	Secrets []string

	// Permission is [agent.Edits] if empty.
	Permission agent.Permission
	// Trust lets the agent load the project's start-up files, which can run code, for this run only.
	Trust         bool
	Model, Effort string
	// Resume is the [Result.Session] of a conversation to continue.
	Resume string
	// Headless runs the agent's print mode with no pane, and seals its stdout.
	Headless bool

	Size      screen.Size
	Placement backend.Placement
	// Keep leaves the pane open afterwards, unless the run was cancelled or timed out.
	Keep bool
	// Retry starts a new attempt if the last one ended with any outcome but [Sealed].
	// The new attempt may differ in anything but Prompt, Dir and Agent.
	Retry bool

	// Timeout bounds an attempt from its start, across restarts. Zero means none.
	Timeout time.Duration
	// BlockedTimeout is how long a question may go unanswered. Zero means 10 min.
	BlockedTimeout time.Duration
	// ReportGrace is how long an agent may rest without a finished report before its
	// reminder, unless it has said itself that its turn ended well. Zero means 15 s. After the
	// reminder's turn, a file with no end line is sealed in a third of it, and the run fails in
	// four times it. Where the state cannot be told, the run fails after eight times it.
	ReportGrace time.Duration
}

// NewID returns a random task id.
func NewID() string { return generateID() }

// admit checks t, against its receipt too, and fills in its defaults.
func (w *Worker) admit(t Task) (_ *Task, err error) {
	defer func() {
		if err != nil {
			err = t.masker().Error(err)
		}
	}()
	if t.ID == "" {
		t.ID = NewID()
	}
	if err := t.setDefaults(); err != nil {
		return nil, err
	}
	switch {
	case len(t.ID) > 256 || !utf8.ValidString(t.ID) || strings.ContainsFunc(t.ID, unicode.IsControl):
		return nil, invalid("a task id is one line of text of up to 256 bytes")
	case min(t.Timeout, t.BlockedTimeout, t.ReportGrace) < 0:
		return nil, invalid("a timeout is negative")
	case t.Headless && (t.Keep || t.Placement != backend.Apart):
		return nil, invalid("a headless run has no pane to keep or place")
	}
	if err := cmp.Or(w.checkText("prompt", t.Prompt), t.Agent.Check(t.launch())); err != nil {
		return nil, err
	}
	if t.Size != (screen.Size{}) {
		if err := t.Size.Validate(); err != nil {
			return nil, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
		}
	}
	dir, dirErr := resolveDir(t.Dir)
	t.Dir = dir
	// A stored outcome outlives its directory. Whether the receipt can be read is settled under the lock.
	if rec, err := w.store.load(t.ID); err == nil && (dirErr == nil || rec.Dir == dir) {
		return &t, rec.admits(&t)
	}
	return &t, dirErr
}

// setDefaults fills in the options that t leaves out, and the values of the variables that it passes on.
func (t *Task) setDefaults() (err error) {
	if t.Agent == nil {
		t.Agent = agent.Generic()
	}
	t.Permission = cmp.Or(t.Permission, agent.Edits)
	t.BlockedTimeout = cmp.Or(t.BlockedTimeout, 10*time.Minute)
	t.ReportGrace = cmp.Or(t.ReportGrace, 15*time.Second)
	t.Env, err = withOwnVariables(t.Env, t.PassEnv)
	return err
}

// withOwnVariables returns a copy of env, with our own value for each of the names that it lacks.
func withOwnVariables(env map[string]string, names []string) (map[string]string, error) {
	all := map[string]string{}
	for _, name := range names {
		value, set := os.LookupEnv(name)
		if _, given := env[name]; !set && !given {
			return env, invalid("the variable %q is not set, so it cannot be passed on", name)
		}
		all[name] = value
	}
	maps.Copy(all, env)
	return all, nil
}

func (w *Worker) checkText(what, text string) error {
	switch {
	case len(text) > w.opts.MaxPrompt:
		return invalid("the %s is larger than the limit of %d bytes", what, w.opts.MaxPrompt)
	case strings.TrimSpace(text) == "":
		return invalid("the %s is empty", what)
	}
	if err := backend.CheckText(text); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// resolveDir returns dir's absolute path, with symlinks resolved if it exists.
func resolveDir(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(abs)
	}
	if err == nil && !info.IsDir() {
		err = errors.New(abs + " is not a directory")
	}
	if err != nil {
		return abs, fmt.Errorf("%w: the task's directory: %w", backend.ErrInvalid, err)
	}
	return filepath.EvalSymlinks(abs)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", backend.ErrInvalid, fmt.Sprintf(format, args...))
}

func (t *Task) launch() agent.Launch {
	return agent.Launch{
		Command: t.Command, Args: t.Args, Dir: t.Dir, Env: t.Env, Secrets: t.secrets(),
		Permission: t.Permission, Trust: t.Trust, Model: t.Model, Effort: t.Effort, Resume: t.Resume, Headless: t.Headless,
	}
}

func (t *Task) passed() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Env)), func(name string) bool { return t.Env[name] == "" })
}

func (t *Task) command() []string {
	if len(t.Command) > 0 {
		return t.Command
	}
	return t.Agent.Command
}

// program is the base name of the executable. Its path may differ from one start of an orchestrator to the next.
func (t *Task) program() string { return filepath.Base(t.command()[0]) }

// promptDigest is the same however the prompt's lines end.
func (t *Task) promptDigest() string {
	text := strings.TrimRight(strings.ReplaceAll(t.Prompt, "\r\n", "\n"), "\n")
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}
