package project

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/panekit/panekit/"

// layers holds patterns for the packages of each layer. A package may import only
// layers before its own, and within internal/* its own too.
var layers = [][]string{
	{"tmux/tail"},
	{"internal/await", "internal/await/awaittest", "internal/statefile", "internal/tomlfile"},
	{"screen"},
	{"report"},
	{"backend"},
	{"internal/installed", "internal/execspec", "internal/launcher", "internal/layout", "internal/proctree", "internal/proctree/treetest",
		"internal/ptyproc", "internal/secret", "internal/shell", "internal/gate", "internal/stream", "internal/terminput", "tmux/internal/control"},
	{"subprocess", "tmux", "herdr"},
	{"backend/status", "backend/trust"},
	{"backend/agent"},
	{"backend/worker"},
	{"backend/backendtest"},
	{"internal/testshim", "internal/testshim/*"},
	{"examples/*", "internal/bench", "internal/bench/*", "internal/crashtest", "internal/faulttest", "internal/live", "internal/project"},
}

func layerOf(t *testing.T, pkg string) int {
	t.Helper()
	i := slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			ok, _ := path.Match(pattern, pkg)
			return ok
		})
	})
	if i < 0 {
		t.Errorf("%s is in no layer; add it here and to docs/architecture.md", pkg)
	}
	return i
}

func TestPackagesImportOnlyEarlierLayers(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	internal := func(pkg string) bool { return strings.Contains(pkg, "internal/") }
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		pkg := strings.TrimPrefix(words[0], module)
		layer := layerOf(t, pkg)
		for _, imported := range words[1:] {
			dep, ours := strings.CutPrefix(imported, module)
			host, _, _ := strings.Cut(imported, "/")
			switch {
			case pkg == "tmux/tail" && strings.Contains(host, "."):
				t.Errorf("%s imports %s, and so cannot be copied out", pkg, imported)
			case !ours:
			case strings.HasPrefix(pkg, "examples/") && internal(dep):
				t.Errorf("%s imports %s, which is not public", pkg, dep)
			case layerOf(t, dep) > layer, layerOf(t, dep) == layer && (!internal(pkg) || !internal(dep)):
				t.Errorf("%s imports %s, which does not come before it", pkg, dep)
			}
		}
	}
}
