package screen

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// submatches is FindStringSubmatch. That is slow on a pattern which does not start with
// a literal, so a long text is first searched for the literals that any match must hold.
func submatches(pattern *regexp.Regexp, text string) []string {
	const worthSieving = 1000 // bytes
	if len(text) >= worthSieving {
		tree, err := syntax.Parse(pattern.String(), syntax.Perl)
		if err == nil && !(&haystack{text: text}).mayMatch(tree) {
			return nil
		}
	}
	return pattern.FindStringSubmatch(text)
}

// A haystack is a text, and its folded form once that has been needed.
type haystack struct{ text, folded string }

// mayMatch is false only if re cannot match.
func (h *haystack) mayMatch(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			// U+FFFD in a pattern also matches a byte that is not UTF-8.
			return strings.Contains(h.text, string(re.Rune)) || slices.Contains(re.Rune, utf8.RuneError)
		}
		if h.folded == "" {
			h.folded = strings.Map(foldCase, h.text)
		}
		return strings.Contains(h.folded, strings.Map(foldCase, string(re.Rune)))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !h.mayMatch(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, h.mayMatch)
	}
	return true
}

// foldCase gives one rune for all that package regexp takes for cases of the same letter.
func foldCase(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}
