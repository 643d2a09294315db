package report

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	sharedName = ".panekit"
	reportFile = "report.md"
	ignoreFile = ".gitignore"
	// makeTries limits how often make starts again because another run's clean-up has removed
	// .panekit.
	makeTries = 100
)

var errNotPlain = errors.New("a symbolic link, or not the plain file or folder expected")

// A folder is one attempt's place in the agent's directory. The agent can change
// anything in it, so no link below dir is ever followed.
//
// Each folder has its own .gitignore. That leaves nothing in .panekit but folders,
// and rmdir(2) can tell which run is the last out, with no lock.
type folder struct{ dir, attempt string }

func (f folder) shared() string { return filepath.Join(f.dir, sharedName) }
func (f folder) path() string   { return filepath.Join(f.shared(), f.attempt) }
func (f folder) report() string { return filepath.Join(f.path(), reportFile) }

// openAt opens name without following it, or blocking on a FIFO.
func openAt(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0o600)
		switch err {
		case nil:
			return fd, nil
		case unix.EINTR:
			continue
		case unix.ELOOP, unix.ENOTDIR, unix.ENXIO, unix.EOPNOTSUPP:
			err = errNotPlain
		}
		return -1, fmt.Errorf("%s: %w", name, err)
	}
}

// openFile opens a regular file for reading.
func openFile(dir int, name string) (*os.File, unix.Stat_t, error) {
	var stat unix.Stat_t
	fd, err := openAt(dir, name, unix.O_RDONLY)
	if err != nil {
		return nil, stat, err
	}
	if err = unix.Fstat(fd, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errNotPlain
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, stat, fmt.Errorf("%s: %w", name, err)
	}
	return os.NewFile(uintptr(fd), name), stat, nil
}

// within calls do with the folder's descriptor, first making what is missing if create is set.
func (f folder) within(create bool, do func(fd int) error) error {
	fd := unix.AT_FDCWD
	// A umask decides who else may have folders in .panekit.
	for _, level := range []struct {
		name string
		mode uint32
	}{{f.shared(), 0o777}, {f.attempt, 0o700}} {
		if create {
			if err := unix.Mkdirat(fd, level.name, level.mode); err != nil && !errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s: %w", level.name, err)
			}
		}
		inner, err := openAt(fd, level.name, unix.O_RDONLY|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(inner) }()
		fd = inner
	}
	return do(fd)
}

func (f folder) make() (err error) {
	for range makeTries {
		if err = f.within(true, writeGitignore); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%w: cannot make the report's folder: %w; the directory must be writable, and its %s a folder or absent", ErrInvalid, err, sharedName)
	}
	return nil
}

// writeReport writes a finished report as an agent would, unless there is a file already.
func (f folder) writeReport(body []byte, end string) error {
	if !bytes.HasSuffix(body, []byte("\n")) {
		end = "\n" + end
	}
	return f.within(false, func(dir int) error {
		fd, err := openAt(dir, reportFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), f.report())
		_, err = file.Write(slices.Concat(body, []byte(end+"\n")))
		return errors.Join(err, file.Close())
	})
}

// writeGitignore keeps the folder out of git status.
func writeGitignore(folder int) error {
	fd, err := openAt(folder, ignoreFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = unix.Write(fd, []byte("*\n"))
	return errors.Join(err, unix.Close(fd))
}

// remove deletes the folder, and .panekit if that empties it. Unless all is set, it deletes only
// our .gitignore and, if blank is set, the report. The folder is then kept if it holds anything
// else.
func (f folder) remove(all, blank bool) (kept bool, err error) {
	err = f.within(false, func(fd int) error {
		if all {
			return os.RemoveAll(f.path())
		}
		// If either stays, the rmdir fails.
		if blank {
			_ = unix.Unlinkat(fd, reportFile, 0)
		}
		_ = unix.Unlinkat(fd, ignoreFile, 0)
		err := unix.Rmdir(f.path())
		kept = errors.Is(err, fs.ErrExist)
		if kept {
			return writeGitignore(fd)
		}
		return err
	})
	switch {
	case errors.Is(err, errNotPlain):
		return true, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return true, fmt.Errorf("remove %s: %w", f.path(), err)
	}
	_ = unix.Rmdir(f.shared()) // It fails while another run has a folder there.
	return kept, nil
}
