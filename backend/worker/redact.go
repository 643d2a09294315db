package worker

import (
	"context"
	"slices"
	"strconv"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/agent"
	"github.com/panekit/panekit/internal/secret"
)

// secrecy says what it takes to mask all of an attempt's secrets, none of which is stored.
type secrecy string

const (
	noSecrets secrecy = ""
	// inEnvironment secrets can be read again from the agent's process.
	inEnvironment secrecy = "environment"
	// inTask secrets are known only to a caller who has the task.
	inTask secrecy = "task"
)

// secrets returns the values that t marks as secret, and those that are secret for being passed on.
func (t *Task) secrets() []string {
	return slices.Concat(t.Secrets, secret.Passed(t.Env, t.PassEnv, t.Dir))
}

// masker masks the task's secrets, our environment's, and those given.
func (t *Task) masker(more ...string) *secret.Masker {
	if t == nil {
		return secret.New(nil, more)
	}
	return secret.New(t.Env, slices.Concat(t.secrets(), more), t.Dir)
}

// A redactor keeps secrets out of what a supervisor stores and tells.
// It changes only before the loop starts, so it needs no lock.
type redactor struct {
	// task is nil for an operator.
	task *Task
	mask *secret.Masker
	// found holds the secrets in the environment of an agent that an earlier supervisor launched.
	found []string
}

func newRedactor(task *Task) *redactor { return &redactor{task: task, mask: task.masker()} }

// addFound also masks the secrets that were found in the agent's environment.
func (r *redactor) addFound(secrets []string) {
	r.found = secrets
	r.mask = r.task.masker(secrets...)
}

// secrecy says what it takes to mask the task's secrets.
func (r *redactor) secrecy() secrecy {
	switch {
	case len(r.task.Secrets) > 0:
		return inTask
	case r.mask.Empty():
		return noSecrets
	}
	return inEnvironment
}

// knowsAll is false for an operator who would miss some secret, and so must not store or tell what the agent shows.
func (r *redactor) knowsAll(rec *record) bool {
	return r.task != nil || rec.Secrecy == noSecrets || rec.Secrecy == inEnvironment && len(r.found) > 0
}

func (r *redactor) text(text string) string { return r.mask.Mask(text) }

func (r *redactor) error(err error) *Error {
	e, _ := classify(r.mask.Error(err))
	return e
}

const withheld = "(withheld, as it may hold a secret that only the task knows; see the screen)"

// status returns s without the agent's words, if we could not mask them. Options go by their numbers then.
func (r *redactor) status(s agent.Status, rec *record) agent.Status {
	if r.knowsAll(rec) {
		return s
	}
	if s.Message != "" {
		s.Message, s.Reset = withheld, ""
	}
	switch q := s.Question; {
	case q == nil:
	case q.ID == questionID(rec.Question):
		s.Question = rec.Question
	default:
		s.Question = &agent.Question{ID: q.ID, Number: q.Number, Kind: q.Kind, Text: withheld}
		for i := range q.Options {
			s.Question.Options = append(s.Question.Options, strconv.Itoa(i+1))
		}
	}
	return s
}

// secretsOfProgram returns the secrets in the environment of a pane's program, as far as its backend can see them.
func secretsOfProgram(ctx context.Context, pane backend.Pane, rec *record) []string {
	info, err := pane.Info(ctx)
	if err != nil || info.Inspector == nil {
		return nil
	}
	environ, _ := info.Inspector.Environ(ctx) // The program may have just exited.
	return secret.InEnvironment(environ, rec.PassEnv, rec.Dir)
}
