package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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

// distrust says why a trust dialog that shows the path shown should not be accepted, if it should not.
func (p *Profile) distrust(l Launch, shown string, adopted bool) string {
	dir := realPath(l.Dir)
	if !l.namesDir(shown, adopted) {
		return fmt.Sprintf("the dialog is about %q, and the task's directory is %q", shown, dir)
	}
	if found := p.untrusted(l); found != "" {
		return found + "; review them, then answer, or trust the directory"
	}
	return ""
}

// namesDir says whether shown is l.Dir. A row break may have added a space to it, or taken one.
func (l Launch) namesDir(shown string, adopted bool) bool {
	real := realPath(l.Dir)
	given, _ := filepath.Abs(l.Dir) // on failure it matches nothing
	if home := cmp.Or(l.Env["HOME"], os.Getenv("HOME")); home != "" && strings.HasPrefix(shown+"/", "~/") {
		shown = home + shown[1:]
	}
	unwrapped := squash(shown)
	switch _, err := os.Stat(shown); {
	case unwrapped == "":
		return false
	case !strings.Contains(shown, "/"):
		return !adopted && (unwrapped == squash(filepath.Base(real)) || unwrapped == squash(filepath.Base(given)))
	case !filepath.IsAbs(shown):
		return false
	case err == nil:
		return realPath(shown) == real
	}
	unwrapped = filepath.Clean(unwrapped)
	return unwrapped == squash(real) || unwrapped == squash(given) || realPath(unwrapped) == real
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
