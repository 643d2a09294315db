package worker

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/panekit/panekit/internal/secret"
)

// An identity is what tells one task from another, beside the fields of its [Receipt].
// Anything that could hold a secret is stored as a salted digest.
type identity struct {
	Salt string `json:"salt"`
	// Command stands for the words that follow the executable, and Args for [Task.Args].
	Command string `json:"command"`
	Args    string `json:"args"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"`
	Resume  string `json:"resume,omitempty"`
	// Variables has a digest for each passed variable. It is empty for a credential, since those rotate.
	Variables map[string]string `json:"variables,omitempty"`
}

func newIdentity(t *Task) *identity { return identityOf(t, rand.Text()) }

func identityOf(t *Task, salt string) *identity {
	digest := func(words ...string) string {
		return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%s%q", salt, words)))
	}
	id := &identity{
		Salt: salt, Command: digest(t.command()[1:]...), Args: digest(t.Args...),
		Model: t.Model, Effort: t.Effort, Resume: t.Resume, Variables: map[string]string{},
	}
	for name, value := range t.Env {
		if secret.IsCredentialName(name) || slices.Contains(t.Secrets, value) {
			id.Variables[name] = ""
		} else {
			id.Variables[name] = digest(name, value)
		}
	}
	return id
}

// admits returns an error matching ErrConflict unless t may use r's id, as the same task or as its retry.
func (r *record) admits(t *Task) error {
	sealed := r.Result != nil && r.Result.Outcome == Sealed
	if t.Retry && !sealed {
		return r.conflict(r.fixedDifference(t), "choose a new id")
	}
	return r.isSameTask(t)
}

// isSameTask returns an error matching ErrConflict unless t is the task of r's attempt.
func (r *record) isSameTask(t *Task) error {
	if err := r.conflict(r.fixedDifference(t), "choose a new id"); err != nil {
		return err
	}
	advice := "choose a new id"
	switch {
	case r.Result == nil:
		advice = "choose a new id, or stop that run and retry it"
	case r.Result.Outcome != Sealed:
		advice = "choose a new id, or retry that run"
	}
	return r.conflict(r.optionDifference(t), advice)
}

func (r *record) conflict(difference, advice string) error {
	if difference == "" {
		return nil
	}
	return fmt.Errorf("%w: run %q has %s; %s", ErrConflict, r.ID, difference, advice)
}

// differs compares a stored text with a task's. JSON has replaced any byte that is not UTF-8, as this does.
func differs(stored, given string) bool { return stored != string([]rune(given)) }

// fixedDifference names the first field that differs among those that not even a retry may change.
func (r *record) fixedDifference(t *Task) string {
	switch {
	case differs(r.Agent, t.Agent.Name):
		return fmt.Sprintf("another agent (%q)", r.Agent)
	case differs(r.Dir, t.Dir):
		return fmt.Sprintf("another directory (%q)", r.Dir)
	case r.PromptDigest != t.promptDigest():
		return fmt.Sprintf("another prompt (%q)", r.Objective)
	}
	return ""
}

// optionDifference names the first of the other fields that differs.
func (r *record) optionDifference(t *Task) string {
	switch {
	case differs(r.Program, t.program()):
		return fmt.Sprintf("another program as its command (%q)", r.Program)
	case r.Permission != t.Permission:
		return fmt.Sprintf("another permission (%q)", r.Permission)
	case r.Identity == nil && !slices.Equal(r.Passed, t.passed()):
		return fmt.Sprintf("other variables in its env (%q)", r.Passed)
	case r.Identity == nil:
		return "" // a receipt of format version 1 has no more fields
	}
	stored, given := r.Identity, identityOf(t, r.Identity.Salt)
	switch {
	case stored.Command != given.Command:
		return "another command"
	case stored.Args != given.Args:
		return "other arguments (args)"
	case differs(stored.Model, given.Model):
		return fmt.Sprintf("another model (%q)", stored.Model)
	case differs(stored.Effort, given.Effort):
		return fmt.Sprintf("another effort (%q)", stored.Effort)
	case differs(stored.Resume, given.Resume) && (given.Resume == "" || given.Resume != r.Session):
		// A caller may name the run's own conversation when it takes the run up.
		return fmt.Sprintf("another conversation to resume (%q)", stored.Resume)
	}
	return variableDifference(stored.Variables, given.Variables)
}

func variableDifference(stored, given map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		was, passed := stored[name]
		switch {
		case !passed:
			return "no variable " + name + " in its env"
		case was != "" && given[name] != "" && was != given[name]:
			return "another value for the variable " + name + " in its env"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if _, passed := given[name]; !passed {
			return "the variable " + name + " in its env too"
		}
	}
	return ""
}
