// Package report gets an agent's answer as a file, and seals it: copies it
// durably out of the agent's reach, with a digest. It knows nothing of terminals.
//
//	sealer, err := report.NewSealer(report.Options{})
//	defer sealer.Close()
//	slot, err := sealer.Prepare("review-1", repo)
//	// Start the agent with slot.Env(), and send it prompt + " " + slot.Instruction().
//	// Wait until the agent has finished its work.
//	rep, err := slot.Seal(ctx)
//	kept, err := slot.Cleanup()
//
// The agent writes .panekit/<attempt>/report.md in its directory and ends it with
// a line that holds the attempt's random token. Only that line says that the file is
// whole, so a file half written, cut off or left by another attempt is not sealed.
// The line may be decorated as models do it, with backticks, emphasis, a comment or a
// code fence. Neither it nor its decoration becomes part of the report.
//
// The end line does not say that the agent's work is over: an agent may write its report
// and then commit. Package worker tells when the work is over, and seals the file then.
//
// The folder is hidden from git by a .gitignore of its own and, until [Slot.Cleanup],
// by a line in the repository's info/exclude.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

// DefaultMaxBytes is the default limit on a report's body.
const DefaultMaxBytes = 16 << 20

const defaultRecheck = 5 * time.Second

// Options configure a [ReportSealer]. The zero value works.
type Options struct {
	// StateDir holds the sealed reports, under reports/. Empty means
	// $PANEKIT_STATE_DIR, else $XDG_STATE_HOME/panekit, else ~/.local/state/panekit.
	StateDir string
	// MaxBytes limits a report's body. Zero means [DefaultMaxBytes].
	MaxBytes int64
	// Recheck is how often a waiter looks without having been told of a change,
	// for file systems that do not tell. Zero means 5 s.
	Recheck time.Duration
}

// A ReportSealer hands out slots and keeps what is sealed in them. It is safe for
// concurrent use, and several processes may share a state directory.
type ReportSealer struct {
	root     string
	maxBytes int64
	watcher  *watcher
}

// NewSealer checks opts. It touches no file and starts nothing until it is used.
func NewSealer(opts Options) (*ReportSealer, error) {
	if opts.MaxBytes < 0 || opts.Recheck < 0 {
		return nil, fmt.Errorf("%w: MaxBytes (%d) and Recheck (%v) cannot be negative", ErrInvalid, opts.MaxBytes, opts.Recheck)
	}
	dir, err := statefile.StateDir(opts.StateDir)
	if err != nil {
		return nil, err
	}
	return &ReportSealer{
		root:     filepath.Join(dir, "reports"),
		maxBytes: cmp.Or(opts.MaxBytes, DefaultMaxBytes),
		watcher:  newWatcher(cmp.Or(opts.Recheck, defaultRecheck)),
	}, nil
}

// Close ends every wait with [ErrClosed] and stops watching. It removes no file,
// and is idempotent.
func (s *ReportSealer) Close() error { return s.watcher.close() }

// Prepare returns the slot called id for an agent that works in dir, and makes its
// folder there unless it is sealed already. An id is any text. The same id gives
// the same slot in any process until [ReportSealer.Remove], and is refused with
// another dir: give each attempt its own.
func (s *ReportSealer) Prepare(id, dir string) (*Slot, error) {
	slot, err := s.Lookup(id)
	if err == nil && slot.store.isSealed() {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return slot, nil // A sealed report outlives its workspace.
		}
	}
	if err != nil && !errors.Is(err, ErrNoSlot) {
		return nil, err
	}
	if slot, err = s.prepare(id, dir); err != nil {
		return nil, fmt.Errorf("prepare report %q: %w", id, err)
	}
	return slot, nil
}

func (s *ReportSealer) prepare(id, dir string) (*Slot, error) {
	if id == "" {
		return nil, fmt.Errorf("%w: the id is empty", ErrInvalid)
	}
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	store := s.store(id)
	record, err := store.ensureRecord(func() slotRecord { return newSlotRecord(dir) })
	if err != nil {
		return nil, err
	}
	if string(record.Dir) != dir {
		return nil, fmt.Errorf("%w: the id belongs to %q, not %q; use another id", ErrInvalid, record.Dir, dir)
	}
	slot := s.slot(store, record)
	if store.isSealed() {
		return slot, nil
	}
	if err := slot.folder.make(); err != nil {
		return nil, err
	}
	// An agent cannot commit to a repository that we cannot write, and the folder's own .gitignore remains.
	_ = excludeFile(record.Exclude).add(record.Attempt)
	return slot, nil
}

// Lookup returns a slot that was prepared before, and makes nothing.
// Its error matches [ErrNoSlot] if there is none.
func (s *ReportSealer) Lookup(id string) (*Slot, error) {
	store := s.store(id)
	record, err := store.readRecord()
	if err != nil {
		return nil, fmt.Errorf("look up report %q: %w", id, err)
	}
	return s.slot(store, record), nil
}

// Load returns the report sealed under id, having checked it against its digest.
// Its error matches [ErrNoReport] if none is sealed, or [ErrTampered].
func (s *ReportSealer) Load(id string) (Report, error) {
	rep, err := s.store(id).load()
	if err != nil {
		return Report{}, fmt.Errorf("load report %q: %w", id, err)
	}
	return rep, nil
}

// Remove forgets id and deletes its sealed report, if there is either. It leaves
// the agent's directory alone: call [Slot.Cleanup] or [Slot.Discard] first.
func (s *ReportSealer) Remove(id string) error {
	if err := s.store(id).remove(); err != nil {
		return fmt.Errorf("remove report %q: %w", id, err)
	}
	return nil
}

func (s *ReportSealer) store(id string) store { return store(filepath.Join(s.root, statefile.Key(id))) }

func (s *ReportSealer) slot(store store, record slotRecord) *Slot {
	return &Slot{
		store:    store,
		folder:   folder{dir: string(record.Dir), attempt: record.Attempt},
		record:   record,
		end:      newEndLine(record.End),
		maxBytes: s.maxBytes,
		watcher:  s.watcher,
	}
}

// resolve returns dir as an absolute path with no symbolic link. Links in dir are the caller's
// choice, and are followed. Links below it could be the agent's, and never are.
func resolve(dir string) (string, error) {
	var err error
	if !filepath.IsAbs(dir) {
		var cwd string
		// filepath.Abs would be wrong here, as it removes ".." together with a link before it.
		cwd, err = os.Getwd()
		dir = cwd + "/" + dir
	}
	var resolved string
	if err == nil {
		// The dot makes a plain file fail.
		resolved, err = filepath.EvalSymlinks(dir + "/.")
	}
	if err != nil {
		return "", fmt.Errorf("%w: directory %q: %w", ErrInvalid, dir, err)
	}
	return resolved, nil
}
