package agent

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/panekit/panekit/screen"
)

// httpStatus is what stands before a number that is an HTTP status, and not a line number or a count.
const httpStatus = `\b(api error|status( ?code)?|code|http(/[\d.]+)?)["']?[:= (]+`

var (
	limitWords = anyOf(
		`usage[ _]limit`, `\b(session|weekly|daily|monthly|hour|spend\w*|plan|opus|sonnet) limit reached`, `(hit|reached) your [\w -]*limit`,
		`rate[ _]limit(ed|[ _](error|exceeded|reached))`, `exceed\w* [\w' ]*rate limit`, `too many requests`,
		`quota exceeded`, `(exceeded|exhausted) your [\w ]*(quota|capacity)`, `insufficient_quota`, `\wQuotaError`,
		`credit balance`, `out of (extra usage|credits)`, `resource_exhausted`, `resource has been exhausted`, httpStatus+`429\b`,
	)
	loginWords = anyOf(
		`(^|\s)/login\b`, `\b(log|sign) ?in again`, `not logged in`, `failed to authenticate`, `authentication_error`,
		`(^|401 |error: )unauthori[sz]ed($|[.:,])`, `unauthenticated`, `invalid authentication`,
		`(invalid|incorrect) (x-)?api.key`, `key (is )?not valid`, `token has expired`, httpStatus+`401\b`,
	)
	resetWords = regexp.MustCompile(`(?i)\b(?:resets?|try again|retry) ((?:at|in|on|after) [^\n·"]*?|\d[^\n·"]*?)\s*(?:\.\s|\.?$|[\n·"])`)

	// notOfTheModel matches what a crash prints that says nothing of the model's service.
	notOfTheModel = anyOf(
		// Stack frames, and the lines of source code that Node and Bun quote.
		`^\s+at .*`, `^.*\n\s*\^+$`, `^\s*\d+ \| .*`,
		// Files, with any line and column.
		`[^\s"'(]*\.([cm]?js|tsx?|rs|py|go|sh)\b[:\d]*`,
		// Lines about the operating system, or about another service.
		`^.*(\bos error \d|\berrno \d|\bEDQUOT\b|\b(disk|storage|file ?system) quota|\bMCP\b|\bnpm (err|error|warn)\b).*`,
	)
)

// anyOf matches any of the patterns, in any letter case and on any line.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)` + strings.Join(patterns, "|"))
}

// ReadFailure looks at the output of the agent's print mode after an exit with status 0: at the
// start of stdout, and at tail, which is the end of both streams together. If the agent says
// there that it gave up, failed is true, and s is as [Failure] gives it.
func (p *Profile) ReadFailure(stdout []byte, tail string) (s Status, failed bool) {
	if p.HeadlessFailure == nil {
		return Status{}, false
	}
	const enough = 4 << 10
	for _, output := range []string{string(stdout[:min(len(stdout), enough)]), tail[max(0, len(tail)-enough):]} {
		if found := p.HeadlessFailure.FindStringSubmatchIndex(output); found != nil {
			message := string(p.HeadlessFailure.ExpandString(nil, "$message", output, found))
			return Failure(cmp.Or(message, output[found[0]:found[1]])), true
		}
	}
	return Status{}, false
}

// Failure returns the status for a turn that is known to have failed with message,
// where no screen rule says how: Limited, Failed for want of a login, or just Failed.
// message may be the end of a crashed program's output.
func Failure(message string) Status {
	s := Status{State: screen.Failed, Message: strings.TrimSpace(message)}
	words := strings.ReplaceAll(message, "\r\n", "\n")
	words = strings.TrimSpace(notOfTheModel.ReplaceAllString(words, ""))
	switch {
	case limitWords.MatchString(words):
		s.State = screen.Limited
		if found := resetWords.FindStringSubmatch(words); found != nil {
			s.Reset = found[1]
		}
	case loginWords.MatchString(words):
		s.Kind = screen.KindLogin
	}
	return s
}
