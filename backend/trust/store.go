package trust

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

const recordVersion = 1

// A Store holds the user's records of trusted files. Several processes may use it at once.
type Store struct{ dir string }

// NewStore returns the store in a state directory, and creates nothing. Empty means the default state directory.
func NewStore(stateDir string) (*Store, error) {
	root, err := statefile.StateDir(stateDir)
	if err != nil {
		return nil, err
	}
	return &Store{filepath.Join(root, "trust")}, nil
}

// A Record holds the files that the user trusted in one checkout. It applies in every worktree of the repository.
type Record struct {
	// Repository and Checkout are the Main and the Root of the [Checkout].
	Repository string         `json:"repository"`
	Checkout   string         `json:"checkout"`
	Time       time.Time      `json:"time"`
	Files      []RecordedFile `json:"files"`
}

// A RecordedFile is a start-up file or a script, as it was when the user trusted it.
type RecordedFile struct {
	// Name is the file's path from the top of its checkout. It is absolute for a file above that.
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Without is the [Rule.Rewritten] whose matches the digest leaves out, if any.
	Without string `json:"without,omitempty"`
	// Agents holds the [Rules.Agent] of those for which it was recorded.
	Agents []string `json:"agents"`
}

// List returns every record that can be read. Its error names the others.
func (s *Store) List() ([]Record, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Record
	for _, entry := range entries {
		if entry.IsDir() {
			records, readErr := readRecords(filepath.Join(s.dir, entry.Name()))
			all, err = append(all, records...), errors.Join(err, readErr)
		}
	}
	return all, err
}

// Revoke removes the records of the repository that holds dir, and says whether there
// were any. For a directory that has gone, give the record's Repository.
func (s *Store) Revoke(dir string) (bool, error) {
	records := s.repositoryDir(Locate(dir))
	paths, _ := recordPaths(records) // RemoveAll reports a directory that cannot be read.
	return len(paths) > 0, os.RemoveAll(records)
}

func (s *Store) repositoryDir(c Checkout) string { return filepath.Join(s.dir, statefile.Key(c.Main)) }

// update replaces the files of some agents in the record of a checkout. A record of no files is not kept.
func (s *Store) update(ctx context.Context, c Checkout, record Record, agents []string) error {
	dir := s.repositoryDir(c)
	path := filepath.Join(dir, statefile.Key(c.Root)+".json")
	if len(record.Files) == 0 && !exists(path) {
		return nil
	}
	if err := errors.Join(statefile.MkdirAll(s.dir), statefile.MkdirAll(dir)); err != nil {
		return err
	}
	lock, err := statefile.WaitLock(ctx, filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Discard()
	var earlier Record
	if statefile.ReadJSON(path, recordVersion, &earlier) != nil {
		earlier.Files = nil // Trusting again is the way to mend a record that cannot be read.
	}
	record.Files = merge(earlier.Files, record.Files, agents)
	if len(record.Files) == 0 {
		return os.RemoveAll(path)
	}
	return statefile.WriteJSON(path, recordVersion, record, statefile.Durable)
}

func recordPaths(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

func readRecords(dir string) (records []Record, err error) {
	paths, err := recordPaths(dir)
	for _, path := range paths {
		var record Record
		switch readErr := statefile.ReadJSON(path, recordVersion, &record); {
		case readErr == nil:
			records = append(records, record)
		case !errors.Is(readErr, fs.ErrNotExist): // It may have just been revoked.
			err = errors.Join(err, fmt.Errorf("read a record of trusted files: %w", readErr))
		}
	}
	return records, err
}
