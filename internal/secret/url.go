package secret

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A urlValue is a variable's value that is a URL, with each part as it was written.
type urlValue struct {
	scheme, user, password string
	// rest follows the host and its slash.
	rest string
}

// urlShape is more lenient than package url, since people leave "/" and "@" unescaped in
// a password. Only digits and then a slash are no password: they are a port and a path.
var urlShape = regexp.MustCompile(`^([a-zA-Z][\w+.:-]*)://(?:([^\s:/?#]*)(?::(\d*|\d*[^\s\d/]\S*|/\S*))?@)?[^\s/?#;@]*/?(\S*)$`)

func parseURL(text string) (urlValue, bool) {
	parts := urlShape.FindStringSubmatch(text)
	if parts == nil {
		return urlValue{}, false
	}
	return urlValue{scheme: parts[1], user: parts[2], password: parts[3], rest: parts[4]}, true
}

// passwords returns the password, as written and as decoded, if it can be recognised
// outside the URL. Within a URL, any password is masked.
func (u urlValue) passwords() []string {
	// A password such as "postgres" says nothing that the rest of the URL does not.
	if u.password == u.user || u.password == u.scheme {
		return nil
	}
	if len(u.password) < minBytes && notAPassword.MatchString(u.password) {
		// It is too short to be sought alone, and in a URL it would be taken for shell syntax.
		return []string{u.user + ":" + u.password + "@"}
	}
	return longSpellings(u.password)
}

// secretPartsOfURL returns the parts of a secret URL that make it one. The scheme and the host never do.
func secretPartsOfURL(text string) (parts []string, isURL bool) {
	u, isURL := parseURL(text)
	switch {
	case !isURL:
		return nil, false
	case u.password != "":
		parts = u.passwords()
	default:
		// The secret is a token in the user's place or in the path, as in a webhook's address.
		parts = slices.Concat(longSpellings(u.user), longSpellings(u.rest))
	}
	for _, parameter := range strings.FieldsFunc(u.rest, func(r rune) bool { return strings.ContainsRune("?&;", r) }) {
		if name, text, _ := strings.Cut(parameter, "="); IsCredentialName(name) {
			parts = append(parts, longSpellings(text)...)
		}
	}
	return parts, true
}

// longSpellings returns text as it is and percent-decoded, where that is long enough to be a secret.
func longSpellings(text string) []string {
	decoded, _ := url.PathUnescape(text)
	return slices.DeleteFunc([]string{text, decoded}, func(spelling string) bool { return len(spelling) < minBytes })
}

const (
	afterScheme = "://"
	// maxURLBytes is how far into a URL we look for a password.
	maxURLBytes = 2048
)

// hideURLPasswords hides the password of every URL: after the user's name, or as a parameter.
func hideURLPasswords(p *passage) {
	for from := 0; ; {
		offset := bytes.Index(p.solid[from:], []byte(afterScheme))
		if offset < 0 {
			return
		}
		from += offset + len(afterScheme)
		text := p.solid[from:endOfURL(p, from)]
		hidePassword(p, userPassword(text).after(from))
		for _, found := range passwordParameters(text) {
			// Nothing marks the end of a parameter, so the next row is not taken for more of it.
			hidePassword(p, p.firstRow(found.after(from)))
		}
	}
}

// endOfURL returns where the URL that goes on at from ends. It may be wrapped, so a
// space ends it but the end of a row does not. So does the next URL.
func endOfURL(p *passage, from int) int {
	limit := min(len(p.solid), from+maxURLBytes)
	if next := bytes.Index(p.solid[from:limit], []byte(afterScheme)); next >= 0 {
		limit = from + next
	}
	for i := from; i < limit; i++ {
		gap := p.gapBefore(i)
		if b := p.solid[i]; b == '"' || b == '\x1b' || len(gap) > 0 && bytes.Count(gap, []byte("\n")) != 1 {
			return i
		}
	}
	return limit
}

// slashedPassword matches a password with a slash that was not escaped. Its letter tells it from a port and a path.
var slashedPassword = regexp.MustCompile(`^[\w.%+-]+:(\d*[a-zA-Z][\w+=.-]*/[\w+=./-]*)@`)

// userPassword returns where the password is in "user:password@host/path".
func userPassword(text []byte) span {
	if found := slashedPassword.FindSubmatchIndex(text); found != nil {
		return span{found[2], found[3]}
	}
	if slash := bytes.IndexByte(text, '/'); slash >= 0 {
		text = text[:slash]
	}
	colon, at := bytes.IndexByte(text, ':'), bytes.LastIndexByte(text, '@')
	if colon < 0 || at < colon {
		return span{}
	}
	return span{colon + 1, at}
}

var passwordParameter = regexp.MustCompile(`(?i)[?&;](?:password|passwd|pwd|pass)=([^&;#'|)]+)`)

// passwordParameters returns where the passwords are in "host/path?password=one".
func passwordParameters(text []byte) []span {
	if !bytes.ContainsRune(text, '=') {
		return nil
	}
	var found []span
	for _, at := range passwordParameter.FindAllSubmatchIndex(text, -1) {
		found = append(found, span{at[2], at[3]})
	}
	return found
}

// notAPassword matches what stands in a password's place and must stay readable: a port
// at the end of a row, a variable's name, or shell syntax that could run a command.
var notAPassword = regexp.MustCompile("^\\d+[^\\pL\\pN]*\n|^\\$[A-Z_]+$|[`<>]|\\$[({]|[;&|].*[;&|]")

func hidePassword(p *passage, s span) {
	if s.start == s.end {
		return
	}
	if _, within, _ := p.around(s); !notAPassword.Match(within) {
		p.hide(s)
	}
}
