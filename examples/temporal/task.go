package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/backend/worker"
)

// These keep a batch's input, and its list of results, under Temporal's 2 MiB a payload.
const (
	maxTasks      = 500
	maxBatchBytes = 1536 << 10
	maxMessage    = 400
	// inlineBytes is shared equally among a batch's results.
	inlineBytes = 512 << 10
)

// A Task is one line of a batch file. All of it enters the history. Its paths are the host's.
type Task struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
	Dir    string `json:"dir"`
	// Agent is a built-in profile's name, or the path of a .toml file.
	Agent      string           `json:"agent"`
	Command    []string         `json:"command,omitempty"`
	Permission agent.Permission `json:"permission,omitempty"`
	Model      string           `json:"model,omitempty"`
	// Env names variables, whose values the host supplies and treats as secrets.
	Env []string `json:"env,omitempty"`
	// Timeout bounds each attempt, as in "30m". Empty means none.
	Timeout string `json:"timeout,omitempty"`
	// Rerun allows a new attempt even though an agent may have had the prompt.
	Rerun bool `json:"rerun,omitempty"`
}

// A Batch is the input of [RunBatch].
type Batch struct {
	Tasks    []Task   `json:"tasks"`
	Patience Patience `json:"patience"`
}

// Patience says how long a host may be silent.
type Patience struct {
	// Heartbeat is how long until its worker counts as dead.
	Heartbeat time.Duration `json:"heartbeat"`
	// Host is how much longer it then has to come back.
	Host time.Duration `json:"host"`
}

// A Result is how a task ended. It succeeded only if Error is nil. A task that failed
// has a Report too if its agent had written a whole one.
type Result struct {
	ID      string         `json:"id"`
	Outcome worker.Outcome `json:"outcome"`
	Attempt int32          `json:"attempt,omitempty"`
	Host    string         `json:"host,omitempty"`
	// Reused says that the host had finished this attempt before, and could not tell Temporal then.
	Reused bool          `json:"reused,omitempty"`
	Report *Report       `json:"report,omitempty"`
	Error  *worker.Error `json:"error,omitempty"`
}

// A Report stands for a sealed report, which stays on its host.
type Report struct {
	Place  string `json:"place"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
	// Body is the whole report, or else empty: see [fetch].
	Body string `json:"body,omitempty"`
}

// failure returns the result for an error, with its message cut to fit a batch.
func failure(outcome worker.Outcome, e worker.Error) Result {
	if len(e.Message) > maxMessage {
		e.Message = strings.ToValidUTF8(e.Message[:maxMessage], "") + "…"
	}
	return Result{Outcome: outcome, Error: &e}
}

var (
	validID       = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
	validVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func checkID(id string) error {
	if !validID.MatchString(id) {
		return errors.New(`an id is a letter or digit, then up to 63 more or ".", "_" and "-"`)
	}
	return nil
}

// check refuses what no host could run. It reads nothing, so a workflow may call it.
func (b Batch) check() error {
	encoded, _ := json.Marshal(b) // it holds only plain data
	switch {
	case len(b.Tasks) == 0 || len(b.Tasks) > maxTasks:
		return fmt.Errorf("a batch holds 1 to %d tasks, not %d", maxTasks, len(b.Tasks))
	case len(encoded) > maxBatchBytes:
		return errBatchSize
	case min(b.Patience.Heartbeat, b.Patience.Host) < 2*pulse:
		return fmt.Errorf("the heartbeat and host timeouts must be at least %v", 2*pulse)
	}
	seen := map[string]bool{}
	for i, t := range b.Tasks {
		if err := t.check(); err != nil {
			return fmt.Errorf("task %d: %w", i+1, err)
		}
		if seen[t.ID] {
			return fmt.Errorf("task %d: the id %q is used twice", i+1, t.ID)
		}
		seen[t.ID] = true
	}
	return nil
}

var errBatchSize = fmt.Errorf("the batch is over %d KiB of JSON; split it", maxBatchBytes>>10)

func (t Task) check() error {
	switch {
	case strings.TrimSpace(t.Prompt) == "":
		return errors.New("the prompt is empty")
	case !filepath.IsAbs(t.Dir):
		return errors.New("dir must be an absolute path on the hosts")
	case slices.ContainsFunc(t.Env, func(name string) bool { return !validVariable.MatchString(name) }):
		return errors.New("env holds only the names of variables; set their values where the workers run")
	}
	_, err := t.timeout()
	if err == nil && !t.hasProfileFile() {
		var p *agent.Profile
		if p, err = agent.Builtin(t.Agent); err == nil {
			err = p.Check(agent.Launch{Command: t.Command, Permission: t.Permission, Model: t.Model})
		}
	}
	return cmp.Or(checkID(t.ID), backend.CheckText(t.Prompt), err)
}

func (t Task) hasProfileFile() bool { return filepath.Ext(t.Agent) == ".toml" }

func (t Task) timeout() (time.Duration, error) {
	d, err := time.ParseDuration(cmp.Or(t.Timeout, "0"))
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`the timeout %q is not a duration such as "30m"`, t.Timeout)
	}
	return d, nil
}
