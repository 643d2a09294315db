package subprocess

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/internal/statefile"
)

// A workDir is the absolute path of one headless run's private directory.
type workDir string

func makeWorkDir(base, id string) (workDir, error) {
	base, err := filepath.Abs(cmp.Or(base, os.TempDir()))
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(base, "panekit-"+statefile.Key(id)+"-")
	if err != nil {
		return "", fmt.Errorf("%w: make a work directory: %w; set BaseDir to a directory that can be written", backend.ErrInvalid, err)
	}
	return workDir(dir), nil
}

func (d workDir) path(name string) string { return filepath.Join(string(d), name) }

func (d workDir) create(name string) (*os.File, error) {
	return os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d workDir) writeMessage(message json.RawMessage) error {
	return os.WriteFile(d.path("message.json"), message, 0o600)
}

func (d workDir) remove() error { return os.RemoveAll(string(d)) }

// readResult returns nil if there is no result.json.
func (d workDir) readResult(limit int) (json.RawMessage, error) {
	path := d.path("result.json")
	data, err := readPlainFile(path, limit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil:
		// Unlike json.Valid, this says what is wrong.
		err = json.Unmarshal(data, new(json.RawMessage))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrBadResult, path, err)
	}
	return data, nil
}

func readPlainFile(path string, limit int) ([]byte, error) {
	// O_NONBLOCK keeps a FIFO from holding us.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, errors.New("it is a symbolic link")
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	case info.Size() > int64(limit):
		return nil, fmt.Errorf("it has %d bytes, and MaxResult is %d", info.Size(), limit)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}
