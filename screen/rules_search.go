package screen

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// submatches is FindStringSubmatch. That is slow on a pattern which does not start with
// a literal, so a long text is first searched for the literals that any match must hold.
func submatches(pattern *regexp.Regexp, text string) []string {
	const worthSieving = 1000 // bytes
	if len(text) >= worthSieving {
		tree, err := syntax.Parse(pattern.String(), syntax.Perl)
		folded := strings.Map(foldCase, text)
		if err == nil && !slices.ContainsFunc(literals(tree), func(s string) bool { return strings.Contains(folded, s) }) {
			return nil
		}
	}
	return pattern.FindStringSubmatch(text)
}

func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// literals returns strings, one of which is in any text that re matches, once its case is folded.
func literals(re *syntax.Regexp) (found []string) {
	shortest := func(all []string) int {
		return len(slices.MinFunc(all, func(a, b string) int { return len(a) - len(b) }))
	}
	switch {
	case re.Op == syntax.OpLiteral:
		return []string{strings.Map(foldCase, string(re.Rune))}
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			found = append(found, literals(sub)...)
		}
		return found
	}
	found = []string{""}
	if re.Op == syntax.OpConcat || re.Op == syntax.OpCapture || re.Op == syntax.OpPlus {
		for _, sub := range re.Sub {
			if next := literals(sub); shortest(next) > shortest(found) {
				found = next
			}
		}
	}
	return found
}
