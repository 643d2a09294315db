package worker

import (
	"maps"
	"os"
	"slices"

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

// knowsSecrets is false for an operator who would miss some, and so must not store the screen.
func (h *holder) knowsSecrets() bool {
	return h.task != nil || h.rec.Secrecy == noSecrets || h.rec.Secrecy == inEnvironment && len(h.learnt) > 0
}

func (h *holder) masked(err error) *Error {
	e, _ := classify(err)
	e.Message = h.mask.Mask(e.Message)
	return e
}
