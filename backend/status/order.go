package status

import "slices"

// maxRemembered bounds the sources and the sessions that are kept in mind.
const maxRemembered = 16

// An order decides which of one source's reports are news: those of a later
// launch, and within a launch those with a higher seq. The contract does not name
// launches, so they are told by who called the shim and by the session id.
type order struct {
	Source string `json:"source"`
	Boot   string `json:"boot"`
	// Launch starts at the process that the present launch is known by.
	Launch chain `json:"launch"`
	// Seq is the launch's highest, if Counted.
	Seq     uint64 `json:"seq"`
	Counted bool   `json:"counted"`
	// Sessions are the launch's, oldest first. Retired are those that the same
	// process left behind when it began to count again.
	Sessions []string `json:"sessions"`
	Retired  []string `json:"retired"`

	// Last and LastSeq are of the launch's latest report, accepted or not. Steady
	// is the nearest process that made both it and the one before.
	Last    chain   `json:"last"`
	LastSeq uint64  `json:"last_seq"`
	Steady  process `json:"steady"`
	// Delegated says that Launch took up another process's count for one report.
	// The agent then runs a helper each time, and a new one is no restart.
	Delegated bool `json:"delegated"`
}

// admit reports whether r is news, and remembers what it says about launches.
func (o *order) admit(r record) bool {
	if r.boot != o.Boot {
		*o = order{Source: o.Source, Boot: r.boot}
	}
	if o.isOlderLaunch(r) {
		return false
	}
	rising := !o.Counted || r.counted && r.seq > o.Seq
	newcomer := o.newcomer(r)
	switch {
	case newcomer != nil && (!rising || !o.Counted):
		*o = order{Source: o.Source, Boot: o.Boot, Launch: newcomer}
	case slices.Contains(o.Retired, r.session) && newcomer == nil:
		return false
	case !rising && r.session != "" && len(o.Sessions) > 0 && !slices.Contains(o.Sessions, r.session):
		o.Retired, o.Sessions, o.Counted = remember(o.Retired, o.Sessions...), nil, false
	case !rising:
		o.see(r)
		return false
	}
	// A launch that goes on counting needs no reset, but its forerunner's retries are late.
	if agent := r.chain.agent(); agent.first().succeeds(o.Launch.first()) {
		o.Launch, o.Delegated, o.Retired = agent, true, nil
	} else if agent.first().is(o.Launch.first()) {
		o.Delegated = false
	}
	o.see(r)
	o.Seq, o.Counted = r.seq, r.counted
	if r.session != "" && !slices.Contains(o.Sessions, r.session) {
		o.Sessions = remember(o.Sessions, r.session)
	}
	return true
}

// isOlderLaunch is true if r comes down a line of processes that split from the
// launch's before the launch began. That includes the orphans of a dead one.
func (o *order) isOlderLaunch(r record) bool {
	branch := r.chain.branch(o.Launch)
	return branch != nil && !r.chain.has(o.Launch.first()) && o.Launch.first().after(branch.first()) &&
		!r.chain.agent().first().after(o.Launch.first())
}

// newcomer returns the chain from the process that r shows to be a new launch, or nil.
func (o *order) newcomer(r record) chain {
	agent := r.chain.agent()
	if agent.first().succeeds(o.Launch.first()) {
		if o.Delegated && agent.parent().agent().first().is(o.Launch.parent().agent().first()) {
			return nil
		}
		return agent
	}
	// An agent that is itself an sh -c or a subshell looks like a relay, but it makes
	// one report after another, and then another like it starts from the beginning.
	if o.Steady.Relay && r.seq <= 1 && !r.chain.has(o.Steady) {
		if branch := r.chain.parent().branch(o.Last); branch.first().after(o.Steady) {
			return branch
		}
	}
	return nil
}

func (o *order) see(r record) {
	if r.seq != o.LastSeq {
		o.Steady = r.chain.from(o.Last.has).first()
	}
	o.Last, o.LastSeq = r.chain, r.seq
}

func remember[T any](list []T, more ...T) []T {
	list = append(list, more...)
	return list[max(0, len(list)-maxRemembered):]
}
