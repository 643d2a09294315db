package worker

import (
	"maps"
	"os"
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

// learn masks from now on the task's secrets, our environment's, and those given.
func (h *holder) learn(secrets []string) {
	h.learnt = secrets
	var env map[string]string
	if h.task != nil {
		env, secrets = h.task.Env, slices.Concat(h.task.Secrets, secrets)
	}
	h.mask = secret.New(env, secrets)
}

func (h *holder) secrecy() secrecy {
	hidden := func(text string) bool { return h.mask.Mask(text) != text }
	switch {
	case len(h.task.Secrets) > 0:
		return inTask
	case slices.ContainsFunc(slices.AppendSeq(os.Environ(), maps.Values(h.task.Env)), hidden):
		return inEnvironment
	}
	return noSecrets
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
	e, _ := classify(err)
	e.Message = h.mask.Mask(e.Message)
	return e
}
