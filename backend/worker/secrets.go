package worker

import (
	"slices"
	"strconv"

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

// learn masks from now on the secrets given too.
func (h *holder) learn(secrets []string) {
	h.learnt, h.mask = secrets, h.task.masker(secrets...)
}

func (h *holder) secrecy() secrecy {
	switch {
	case len(h.task.Secrets) > 0:
		return inTask
	case h.mask.Empty():
		return noSecrets
	}
	return inEnvironment
}

// knowsSecrets is false for an operator who would miss some, and so must not store or tell what the agent shows.
func (h *holder) knowsSecrets() bool {
	return h.task != nil || h.rec.Secrecy == noSecrets || h.rec.Secrecy == inEnvironment && len(h.learnt) > 0
}

const withheld = "(withheld, as it may hold a secret that only the task knows; see the screen)"

// tellable returns s without the agent's words, if we could not mask them. Options go by their numbers then.
func (h *holder) tellable(s agent.Status) agent.Status {
	h.mu.Lock()
	known, stored := h.knowsSecrets(), h.rec.Question
	h.mu.Unlock()
	if known {
		return s
	}
	if s.Message != "" {
		s.Message, s.Reset = withheld, ""
	}
	if q := s.Question; q != nil && stored != nil && stored.ID == q.ID {
		s.Question = stored
	} else if q != nil {
		s.Question = &agent.Question{ID: q.ID, Number: q.Number, Kind: q.Kind, Text: withheld}
		for i := range q.Options {
			s.Question.Options = append(s.Question.Options, strconv.Itoa(i+1))
		}
	}
	return s
}

func (h *holder) masked(err error) *Error {
	e, _ := classify(h.mask.Error(err))
	return e
}
