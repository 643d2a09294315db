// Package statefile keeps state on disk: private to the user, replaced
// atomically, versioned, and locked between processes.
//
//	root, err := statefile.StateDir("")
//	dir := filepath.Join(root, "runs", statefile.Key(id))
//	err = statefile.MkdirAll(dir)
//	err = statefile.WriteJSON(filepath.Join(dir, "run.json"), 1, run, statefile.Durable)
package statefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// ErrNotPrivate means that a directory is another user's, or is not a directory.
var ErrNotPrivate = errors.New("not a private directory")

// StateDir returns the absolute path of the state directory, without creating it:
// explicit, else $PANEKIT_STATE_DIR, $XDG_STATE_HOME/panekit or ~/.local/state/panekit.
func StateDir(explicit string) (string, error) {
	if dir := cmp.Or(explicit, os.Getenv("PANEKIT_STATE_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	// The XDG specification has a relative path ignored.
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "panekit"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the state directory: %w; set PANEKIT_STATE_DIR", err)
	}
	return filepath.Abs(filepath.Join(home, ".local", "state", "panekit"))
}

// MkdirAll creates dir and its missing parents with mode 0700. If dir exists it
// must be the user's own and no symbolic link, and is closed to others. So give
// it a directory of panekit's, not one that the user named.
func MkdirAll(dir string) error {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s: %w: it is a link or another user's; remove it or choose another", dir, ErrNotPrivate)
	}
	if info.Mode()&fs.ModePerm != dirMode {
		return os.Chmod(dir, dirMode)
	}
	return nil
}

// Key turns any id into a file name of at most 43 bytes of [a-z0-9-] that starts
// with no dash. Different ids get different names, on case-blind disks too: a
// readable hint is followed by 128 bits of the id's SHA-256.
func Key(id string) string {
	const hintLen = 16
	words := strings.FieldsFunc(strings.ToLower(id[:min(len(id), hintLen)]), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	sum := sha256.Sum256([]byte(id))
	hash := strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum[:16]))
	return strings.Join(append(words, hash), "-")
}
