package launcher_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/panekit/panekit/internal/await/awaittest"
	"github.com/panekit/panekit/internal/launcher"
)

func TestSweepDeletesOnlyTheCommandsThatNobodyClaims(t *testing.T) {
	root := filepath.Join(t.TempDir(), "[odd]")
	claimed := awaittest.Must(launcher.Prepare(filepath.Join(root, "claimed"), script(""), launcher.Options{}))
	defer claimed.Release()
	// An owner's death ends its lock in the same way.
	awaittest.Must(launcher.Prepare(filepath.Join(root, "abandoned"), script(""), launcher.Options{})).Release()

	launcher.Sweep(root, "*")
	for name, want := range map[string]bool{"claimed": true, "abandoned": false} {
		if _, err := os.Stat(filepath.Join(root, name, "command.sh")); (err == nil) != want {
			t.Errorf("the %s command: %v, want it to exist: %t", name, err, want)
		}
	}
}
