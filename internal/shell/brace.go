package shell

import (
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// mayExpand matches all that some shell could take for a brace expansion. A brace after $ begins a variable.
	mayExpand = regexp.MustCompile(`(?s)(^|[^$]|\\\$)\{.*(,|\.\.).*\}`)
	// plainBraces matches a list of plain text, or a range of numbers.
	plainBraces = regexp.MustCompile(`\{([\pL\d_./*@%+=:-]*(,[\pL\d_./*@%+=:-]*)+|\d+\.\.\d+(\.\.\d+)?)\}`)
	// literalBraces matches the braces of a revision such as HEAD@{1}, which no shell expands.
	literalBraces = regexp.MustCompile(`\{[\w-]*(\.[\w-]+)*\}`)
)

// checkBraces accepts only the brace expansions whose results mean what they seem to.
// Bash expands braces first and then reads the result again, so {$,}{x@P} makes
// an expansion that the parser never saw, and {Y..a} makes a backslash and a backquote.
func (c checker) checkBraces(word *syntax.Word) error {
	text := source(c.line, word)
	if !strings.Contains(text, "{") {
		return nil
	}
	bare := unquotedText(word)
	rest := plainBraces.ReplaceAllString(bare, "")
	switch {
	case hasNestedQuotes(c.line, word) && mayExpand.MatchString(text):
	case !strings.Contains(bare, "{") || !strings.Contains(bare, ",") && !strings.Contains(bare, ".."):
		return nil
	case strings.ContainsAny(literalBraces.ReplaceAllString(plainBraces.ReplaceAllString(bare, "'"), "'"), "{}"):
	case rest == bare || !strings.ContainsAny(rest, "$`\\"):
		return nil
	}
	return fmt.Errorf("the braces in %s could expand to more shell syntax; use only a plain list such as {a,b} or a range of numbers, and quote the rest", brief(text))
}

// unquotedText returns a word with ' in the place of each quoted part, and $ in the place of each expansion.
func unquotedText(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted, *syntax.DblQuoted:
			text.WriteByte('\'')
		default:
			text.WriteByte('$')
		}
	}
	return text.String()
}

// hasNestedQuotes says that double quotes hold a substitution with double quotes of its own.
// When bash looks for braces, it may take the inner quote for the end of the outer one.
func hasNestedQuotes(line string, word *syntax.Word) bool {
	for _, part := range word.Parts {
		quoted, ok := part.(*syntax.DblQuoted)
		if !ok {
			continue
		}
		for _, inner := range quoted.Parts {
			if _, isText := inner.(*syntax.Lit); !isText && strings.Contains(source(line, inner), `"`) {
				return true
			}
		}
	}
	return false
}
