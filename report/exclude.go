package report

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/panekit/panekit/internal/statefile"
)

// An excludeFile is the path of a git repository's info/exclude, or empty outside a
// repository. An attempt has a line in it for as long as it runs, because git clean -x
// removes the .gitignore in the attempt's folder and cannot remove this.
type excludeFile string

const (
	// madeByUs is the last line of an exclude file that the repository did not have.
	madeByUs = "# panekit made this file, and removes it when nothing else is in it.\n"
	// byteOrderMark must stay at the start of a file for git to skip it.
	byteOrderMark = "\uFEFF"
	// excludeTimeout bounds asking git where the file is, and waiting for other runs to edit it.
	excludeTimeout = 30 * time.Second
)

// findExcludeFile asks git for the file that applies to dir. Worktrees share one.
func findExcludeFile(dir string) excludeFile {
	ctx, cancel := context.WithTimeout(context.Background(), excludeTimeout)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "--git-path", "info/exclude")
	// Inside a git hook, these name the repository that runs the hook.
	git.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_COMMON_DIR" || name == "GIT_WORK_TREE"
	})
	out, err := git.Output()
	if err != nil {
		return ""
	}
	path := strings.TrimSuffix(string(out), "\n")
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return excludeFile(path)
}

// excludeLine matches the folder at any depth, so that no name of the user's has to be escaped.
func excludeLine(attempt string) string { return "**/" + sharedName + "/" + attempt + "/\n" }

// add puts the attempt's line first, which leaves an unfinished last line as it is.
func (e excludeFile) add(attempt string) error {
	return e.edit(func(text string) string {
		if strings.Contains(text, excludeLine(attempt)) {
			return text
		}
		rest := strings.TrimPrefix(text, byteOrderMark)
		return strings.TrimSuffix(text, rest) + excludeLine(attempt) + rest
	})
}

// remove takes the attempt's line out, and leaves the repository alone if it has none.
func (e excludeFile) remove(attempt string) error {
	if text, _ := os.ReadFile(string(e)); !strings.Contains(string(text), excludeLine(attempt)) {
		return nil
	}
	return e.edit(func(text string) string { return strings.Replace(text, excludeLine(attempt), "", 1) })
}

// edit replaces the file's text, under a lock that keeps other runs from doing so too.
func (e excludeFile) edit(change func(text string) string) error {
	if e == "" {
		return nil
	}
	path := string(e)
	infoDir := filepath.Dir(path)
	ctx, cancel := context.WithTimeout(context.Background(), excludeTimeout)
	defer cancel()
	lock, err := statefile.WaitLock(ctx, filepath.Join(filepath.Dir(infoDir), "panekit-exclude.lock"))
	if err != nil {
		return err
	}
	defer lock.Discard()

	old, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		old, err = []byte(madeByUs), os.MkdirAll(infoDir, 0o777)
	}
	if err != nil {
		return err
	}
	switch text := change(string(old)); text {
	case string(old):
		return nil
	case madeByUs:
		err := os.Remove(path)
		_ = syscall.Rmdir(infoDir) // It fails if git has other files there.
		return err
	default:
		return replaceUsersFile(path, text)
	}
}

// replaceUsersFile replaces a file's text in one step. It keeps the file's mode and
// owner, and a link that leads to it.
func replaceUsersFile(path, text string) error {
	target, _ := filepath.EvalSymlinks(path)
	path = cmp.Or(target, path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if info, err := os.Stat(path); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(stat.Uid), int(stat.Gid)) // Only root may give a file away.
		}
	}
	if _, err := file.WriteString(text); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
