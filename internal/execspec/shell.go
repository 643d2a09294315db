package execspec

import (
	"path/filepath"
	"slices"
	"strings"
)

// CarrierSize is the most that one carrier holds. A carrier is a variable that takes a part of an
// environment through a shell, as text. With its name it stays under Linux's limit of 128 KiB for
// one variable.
const CarrierSize = 64 << 10

// Quote returns text as one word of sh.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Word is what a shell or env is told to run, which is also the program's argv[0]:
// the caller's own word if the search will surely end at c.Path, else that path.
func (c Command) Word() string {
	word := c.Argv[0]
	if strings.ContainsAny(word, "/=") || strings.HasPrefix(word, "-") {
		return c.Path
	}
	for _, entry := range slices.Backward(c.Env) {
		search, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(search) {
			// To dash, a % starts an option.
			if !filepath.IsAbs(dir) || strings.Contains(dir, "%") {
				break
			}
			if filepath.Join(dir, word) == c.Path {
				return word
			}
		}
		break
	}
	return c.Path
}
