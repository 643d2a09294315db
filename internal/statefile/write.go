package statefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Safety says what a write survives. Either way a reader sees the old file or
// the new one, never a mixture.
type Safety uint8

const (
	// Durable survives a power cut, at the price of two fsyncs.
	Durable Safety = iota
	// Atomic survives the writer's death. After a power cut the file may be old or empty.
	Atomic
)

// Write replaces path with a file of mode 0600 that holds data. Its directory must exist.
func Write(path string, data []byte, safety Safety) error {
	return WriteFrom(path, writing(data), safety)
}

// WriteFrom is [Write] for contents that fill writes a part at a time.
func WriteFrom(path string, fill func(io.Writer) error, safety Safety) error {
	return replace(path, fill, fileMode, safety)
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// WriteScript is an [Atomic] [Write] of a file that its owner may execute.
func WriteScript(path string, data []byte) error {
	// A child forked while the file is open for writing holds it until it execs,
	// and running the script meanwhile fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return replace(path, writing(data), dirMode, Atomic)
}

func replace(path string, fill func(io.Writer) error, mode fs.FileMode, safety Safety) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("write %s: %w", path, err)
		}
	}()
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		if safety == Durable {
			err = file.CloseAtomicallyReplace()
		} else if err = file.Close(); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		_ = file.Cleanup() // The first failure is the one to report.
		return err
	}
	if safety == Durable {
		return SyncDir(dir)
	}
	return nil
}

// SyncDir makes the names in dir durable: call it on the parent of a new
// directory whose contents must survive a power cut.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
