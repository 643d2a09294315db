package status

import (
	_ "embed"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/statefile"
)

// paneID is no id of herdr's, so a real herdr that is given it finds no stranger's pane.
const paneID = "panekit:p1"

//go:embed shim.sh
var shimTemplate string

func shimScript() string {
	return strings.NewReplacer("@LINEAGE@", lineageScript, "@PANE@", paneID, "@RS@", "'"+lineBreak+"'").Replace(shimTemplate)
}

// installShim leaves a good shim alone, and replaces any other by a rename: an
// agent may be running it.
func installShim(path string) error {
	script := shimScript()
	if info, err := os.Lstat(path); err == nil && info.Mode() == 0o700 && info.Size() == int64(len(script)) {
		if found, err := os.ReadFile(path); err == nil && string(found) == script {
			return nil
		}
	}
	if err := statefile.WriteScript(path, []byte(script)); err != nil {
		return err
	}
	if err := unix.Access(path, unix.X_OK); err != nil {
		_ = os.Remove(path) // Or the next Open would take it for good.
		return fmt.Errorf("%s cannot be run: %w; is its file system mounted noexec?", path, err)
	}
	return nil
}
