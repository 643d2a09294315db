package shell_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/panekit/panekit/internal/shell"
)

func TestPlainBracesPass(t *testing.T) {
	for _, line := range []string{
		`ls src/{a,b}.go "$d"/{x,y}/{1..10..2} f{,.bak}`, `git log @{u}..HEAD@{1} v1^{tree}`, `echo '{a..z}' "{$x,}" ${x}..${y}`,
		"cat <<'EOF'\n{\"a\": $1, \"b\": 2}\nEOF", `echo "$(git merge-base "${a}" "${b}")..${c}"`,
	} {
		if err := shell.Check(line, shell.Reads); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

// Each word is made of pieces that do harm only if bash joins them. Those that pass are run.
func TestBracesThatPassJoinNothingIntoSyntaxOrAnOption(t *testing.T) {
	r, random := newRepository(t), rand.New(rand.NewPCG(5, 6))
	const start = `x='a[$(touch made)]'; y=a; ya=-omade; `
	for range 10 {
		var passed []string
		for len(passed) < 60 {
			word := "{"
			for range 1 + random.IntN(5) {
				word += pick(random, "{", "}", "}", ",", ",}", "..", "$", "$y", "a", `\`, "','", "Y..a..3}", "{x@P}", "[x]", "-omade", "'$(touch made)'")
			}
			if line := start + "sort " + pick(random, "", "$y", "$") + word + " notes.txt"; shell.Check(line, shell.Reads) == nil {
				passed = append(passed, "( "+line+" )")
			}
		}
		if _, changed, _ := r.run(strings.Join(passed, "\n")); changed {
			t.Fatalf("one of these passed and wrote:\n%s", strings.Join(passed, "\n"))
		}
	}
}
