package agent

import (
	"slices"
	"strings"

	"github.com/panekit/panekit/screen"
)

// Decide returns the default decision on a dialog in an agent that was started as l says.
// It never approves a tool, answers a question, logs in or installs anything.
func (p *Profile) Decide(l Launch, v screen.Verdict) Decision { return p.decide(l, v, false) }

func (p *Profile) decide(l Launch, v screen.Verdict, adopted bool) Decision {
	if v.Dialog == nil || v.Dialog.Choice < 0 && len(v.Dialog.Keys) == 0 {
		return Decision{}
	}
	var objection string
	switch v.Kind {
	case screen.KindTheme, screen.KindNotice, screen.KindUpdate, screen.KindOffer, screen.KindMCPServer, screen.KindHooks:
	case screen.KindTrust:
		objection = p.distrust(l, v.Dialog.Path, adopted)
	case screen.KindAPIKey, screen.KindAuthMethod:
		objection = p.unmeantKey(l)
	case screen.KindBypass:
		if l.Permission != Full {
			objection = "the permission level is not full"
		}
	default:
		return Decision{}
	}
	return Decision{Proceed: objection == "", Reason: objection}
}

// unmeantKey says why a dialog about an API key should not be accepted, if it should not.
func (p *Profile) unmeantKey(l Launch) string {
	if len(p.KeyVariables) == 0 {
		return "the profile does not say which variable holds the key"
	}
	if slices.ContainsFunc(p.KeyVariables, func(name string) bool { return l.Env[name] != "" }) {
		return ""
	}
	return strings.Join(p.KeyVariables, " or ") + " was not passed on purpose; to use that key, name it in the task's environment"
}
