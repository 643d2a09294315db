package launcher

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/panekit/panekit/internal/statefile"
)

// writeCommand writes in place and under a lock, so that no value is ever in a file
// that [Sweep] would miss or take for abandoned. Nothing reads it until Prepare returns.
func (l *Launcher) writeCommand(script []byte) (err error) {
	name := l.path(commandFile)
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if l.commandLock, err = statefile.TryLock(name); err != nil {
		return err
	}
	return os.WriteFile(name, script, 0o600)
}

// Release ends Prepare's lock on the command: if the launcher has not taken it by
// now, [Sweep] may delete it. It is idempotent.
func (l *Launcher) Release() {
	if l.commandLock != nil {
		_ = l.commandLock.Unlock()
	}
}

// Sweep deletes the commands, and so the environments, of launches whose owner died
// before they started. It looks in the directories under root that match pattern.
// A pane that starts such a launch after all runs nothing.
func Sweep(root, pattern string) {
	names, _ := fs.Glob(os.DirFS(root), path.Join(pattern, commandFile))
	for _, name := range names {
		name = filepath.Join(root, name)
		// An empty one may be about to be locked.
		if info, err := os.Stat(name); err != nil || info.Size() == 0 {
			continue
		}
		if commandLock, err := statefile.TryLock(name); err == nil {
			_ = os.Remove(name)
			_ = commandLock.Unlock()
		}
	}
}
