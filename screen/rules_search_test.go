package screen_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/panekit/panekit/screen"
)

func TestALongRegionMatchesExactlyAsItsPatternDoes(t *testing.T) {
	patterns := []string{
		`ask`, `(?i)ask`, `(?i:a)sk`, `[Kk]`, `(?i)σ`, `as|to`, `(as)?k`, `(as)*to`, `(as)+k`, `(as){0,2}k`, `a(sk|)`, `ask.*to`, `\x{fffd}`, `^ask`,
	}
	texts := []string{"", "ask", "ASK", "Ask", "aſK", "\u212a", "ς", "Σ", "to", "k", "a", "ask to", "to ask", "\xff"}
	for _, pattern := range patterns {
		re := regexp.MustCompile(pattern)
		rules := screen.ScreenRules{Rules: []screen.Rule{{State: screen.Working, Match: screen.Match{Title: re}}}}
		for _, text := range texts {
			title := text + strings.Repeat(".", 2000)
			if got := rules.Classify(&screen.Snapshot{Title: title}).State == screen.Working; got != re.MatchString(title) {
				t.Errorf("%#q on %q: matched is %v", pattern, text, got)
			}
		}
	}
}
