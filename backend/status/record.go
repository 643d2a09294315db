package status

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A record in the spool is one line of fields: the format's version, verb, state,
// source, agent, seq, session, boot, chain, message and a full stop.
const (
	separator = "\x1f"
	// lineBreak stands for a run of newlines in the message.
	lineBreak = "\x1e"
	maxRecord = 4 << 10
)

type verb string

const (
	verbHook    verb = "hook"
	verbReport  verb = "report-agent"
	verbRelease verb = "release-agent"
	verbSession verb = "report-agent-session"
)

type record struct {
	verb verb
	// onlySession is set for a record that gives no state.
	onlySession   bool
	state         State
	source, agent string
	seq           uint64
	counted       bool
	session       string
	boot          string
	chain         chain
	message       string
}

// parseRecord reports false for anything but a whole, valid record.
func parseRecord(line string) (r record, ok bool) {
	line, whole := strings.CutSuffix(line, separator+".")
	f := strings.SplitN(line, separator, 10)
	if !whole || len(line) > maxRecord || len(f) < 10 || f[0] != "1" {
		return r, false
	}
	r = record{verb: verb(f[1]), source: f[3], agent: f[4], counted: f[5] != "", session: f[6], boot: f[7]}
	// The shim cuts a long message by bytes, perhaps inside a character.
	r.message = strings.ToValidUTF8(strings.ReplaceAll(f[9], lineBreak, "\n"), "")
	switch state := State(f[2]); {
	case (r.verb == verbHook || r.verb == verbReport) && (state == Idle || state == Working || state == Blocked),
		r.verb == verbHook && (state == Failed || state == Waiting):
		r.state = state
	case r.verb == verbHook && state == "session", r.verb == verbSession && state == "":
		r.onlySession = true
	case r.verb == verbReport && state == "unknown", r.verb == verbRelease && state == "":
	default:
		return r, false
	}
	if !utf8.ValidString(f[3]+" "+f[4]+" "+f[7]) || r.verb != verbHook && (r.source == "" || r.agent == "") {
		return r, false
	}
	// A session id ends up in an argv, to resume the conversation.
	if !utf8.ValidString(r.session) || strings.HasPrefix(r.session, "-") || strings.ContainsFunc(r.session, unicode.IsControl) {
		r.session = ""
	}
	if r.counted {
		var err error
		if r.seq, err = strconv.ParseUint(f[5], 10, 64); err != nil {
			return r, false
		}
	}
	r.chain, ok = parseChain(f[8])
	return r, ok
}
