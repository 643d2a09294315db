package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// SystemPath is searched when an environment has no PATH.
const SystemPath = "/usr/bin:/bin:/usr/local/bin"

// LookPath returns the absolute path of program, searching path if it has no
// slash. Relative entries of path are skipped, as they would let the directory
// being worked on supply the program.
func LookPath(program, path string) (string, error) {
	if strings.Contains(program, "/") {
		file, err := absolute(program)
		if err == nil {
			_, err = exec.LookPath(file)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return "", invalid("program %q: %w (%w); check the path", program, exec.ErrNotFound, fs.ErrNotExist)
		}
		if err != nil {
			return "", invalid("cannot run the program: %w; name an executable file", err)
		}
		return file, nil
	}
	for _, dir := range filepath.SplitList(cmp.Or(path, SystemPath)) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if file, err := exec.LookPath(strings.TrimSuffix(dir, "/") + "/" + program); err == nil {
			return file, nil
		}
	}
	return "", invalid("program %q: %w; install it, or give its full path", program, exec.ErrNotFound)
}

func workingDir(dir string) (string, error) {
	if err := checkWord("the directory", dir); err != nil {
		return "", err
	}
	abs, err := absolute(dir)
	if err == nil {
		// The final dot makes a plain file fail, however it is permitted.
		err = unix.Access(abs+"/.", unix.X_OK)
	}
	if err != nil {
		return "", invalid("working directory %q: %w; name a directory that can be entered", cmp.Or(dir, "."), err)
	}
	return abs, nil
}

// absolute is filepath.Abs, except that ".." after a symlink means what it does to the kernel.
func absolute(path string) (string, error) {
	if !filepath.IsAbs(path) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = wd + "/" + path
	}
	const up = "/../"
	at := strings.LastIndex(path+"/", up)
	if at < 0 {
		return filepath.Clean(path), nil
	}
	end := at + len(up) - 1
	parent, err := filepath.EvalSymlinks(path[:end])
	return filepath.Join(parent, path[end:]), err
}
