package execspec

import (
	"bytes"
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

// checkScript refuses a script with no interpreter, as exec does. The shell that starts
// a program would run such a script itself, or leave only an exit status.
func checkScript(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // It could be a FIFO.
	if err != nil {
		return nil //nolint:nilerr // A binary can run without being readable.
	}
	defer file.Close()
	head := make([]byte, 256) // as much as Linux reads
	n, _ := file.Read(head)
	line, _, _ := bytes.Cut(head[:n], []byte{'\n'})
	rest, named := bytes.CutPrefix(line, []byte("#!"))
	words := bytes.FieldsFunc(rest, func(r rune) bool { return r == ' ' || r == '\t' })
	switch {
	case !named && bytes.IndexByte(head[:n], 0) >= 0:
	case !named || len(words) == 0:
		return invalid("program %q: %w; a script must start with a #! line, and no byte order mark", path, unix.ENOEXEC)
	case words[0][0] == '/' && errors.Is(unix.Access(string(words[0]), unix.F_OK), unix.ENOENT):
		return invalid("program %q: its interpreter %q: %w; check its first line", path, words[0], unix.ENOENT)
	}
	return nil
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
