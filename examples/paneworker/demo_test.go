package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheDemoDescribesItsDirectory(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), "subprocess")
	const dir = "it's No, exit 日本"
	for name, size := range map[string]int{"main.go": 100, "a|b": 3, "lib/one.go": 200, "lib/deep/two.md": 50, ".git/HEAD": 999} {
		s.write(t, filepath.Join(dir, name), strings.Repeat("x", size))
	}
	must(t, os.Symlink(dir, filepath.Join(s.work, "link")))
	const want = "# " + dir + `

Files: 4. Bytes: 353. Hidden folders are left out.

| Entry | Files | Bytes |
|---|--:|--:|
| lib/ | 2 | 250 |
| main.go | 1 | 100 |
| a\|b | 1 | 3 |

| Type | Files | Bytes |
|---|--:|--:|
| .go | 2 | 300 |
| .md | 1 | 50 |
| (none) | 1 | 3 |
`
	s.write(t, "long", strings.Repeat("A line of a long prompt.\r\n", 2000))
	for _, flags := range []string{"hi", "--size 40x16 hi", "--headless hi", "--permission read-only --prompt-file long"} {
		got := s.run(t, append([]string{"run", "--agent", "demo", "--dir", "link", "--timeout", "1m"}, strings.Fields(flags)...)...)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %s (-want +got):\n%s", flags, diff)
		}
	}
}
