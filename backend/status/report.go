package status

import "slices"

// State is what an agent says that it is doing.
type State string

// The values of a [State].
const (
	// None is before any report, and after "unknown" or a release.
	None    State = ""
	Idle    State = "idle"
	Working State = "working"
	Blocked State = "blocked"
	// Failed is a turn that ended in an error. Only a hook can say it.
	Failed State = "failed"
	// Waiting is a turn that ended with subagents running, which will start another. Only a hook can say it.
	Waiting State = "waiting"
)

// A Report is what the accepted reports add up to.
type Report struct {
	State State `json:"state,omitempty"`
	// Message is the agent's own text, cut to 1 KiB and without blank lines.
	// It may hold control characters.
	Message string `json:"message,omitempty"`
	// Session is the latest id that the agent gave for its conversation.
	Session string `json:"session,omitempty"`
	// Hook says that State came from a hook, not from herdr's contract.
	Hook bool `json:"hook,omitempty"`
	// Seq counts the accepted reports, across every [Open] of the directory.
	// One that gives no state counts only if it changes Session.
	Seq uint64 `json:"seq"`
	// Worked is the Seq of the latest working report, so that a turn which began
	// and ended between two looks is not missed.
	Worked uint64 `json:"worked"`
}

// A ledger folds records into a Report. It does no I/O, so reading the same
// records again gives the same result.
type ledger struct {
	Report Report `json:"report"`
	// Source and Agent gave the state, and only they can release it.
	Source string  `json:"source"`
	Agent  string  `json:"agent"`
	Orders []order `json:"orders"`
}

func (l *ledger) apply(r record) {
	if r.verb == verbRelease && (r.source != l.Source || r.agent != l.Agent) {
		return
	}
	// An agent waits for each hook, so hooks need no other order than the spool's.
	if r.verb != verbHook && !l.order(r.source).admit(r) {
		return
	}
	now := &l.Report
	if r.onlySession && (r.session == "" || r.session == now.Session) {
		return
	}
	now.Seq++
	if r.session != "" {
		now.Session = r.session
	}
	if r.onlySession {
		return
	}
	now.State, now.Message, now.Hook = r.state, r.message, r.verb == verbHook
	l.Source, l.Agent = r.source, r.agent
	if r.state == Working {
		now.Worked = now.Seq
	}
}

// order returns the source's order, and makes it the last to be forgotten.
func (l *ledger) order(source string) *order {
	found := order{Source: source}
	if i := slices.IndexFunc(l.Orders, func(o order) bool { return o.Source == source }); i >= 0 {
		found = l.Orders[i]
		l.Orders = slices.Delete(l.Orders, i, i+1)
	}
	l.Orders = remember(l.Orders, found)
	return &l.Orders[len(l.Orders)-1]
}
