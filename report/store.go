package report

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	storeVersion = 1
	recordFile   = "slot.json"
	sealFile     = "seal.json"
	lockFile     = "lock"
	// lockTimeout is far longer than a holder needs to write a report out.
	lockTimeout = time.Minute
)

// A store is one id's directory in the state directory. The body is written
// before the seal, so a crash between the two leaves it unsealed.
type store string

// A slotRecord is what makes an id the same slot every time.
type slotRecord struct {
	Dir     exactPath `json:"dir"`
	Attempt string    `json:"attempt"`
	End     string    `json:"end_line"`
	// Exclude is kept because Dir may be a worktree that has gone by the clean-up.
	Exclude exactPath `json:"git_exclude,omitempty"`
}

type seal struct {
	Digest   string    `json:"digest"`
	Size     int64     `json:"size"`
	SealedBy SealedBy  `json:"sealed_by"`
	SealedAt time.Time `json:"sealed_at"`
}

// An exactPath is a JSON string, or {"base64":...} if it is not valid UTF-8.
type exactPath string

type pathBytes struct {
	Base64 []byte `json:"base64"`
}

func (p exactPath) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(p)) {
		return json.Marshal(string(p))
	}
	return json.Marshal(pathBytes{[]byte(p)})
}

func (p *exactPath) UnmarshalJSON(data []byte) error {
	var raw pathBytes
	if json.Unmarshal(data, &raw) != nil {
		return json.Unmarshal(data, (*string)(p))
	}
	*p = exactPath(raw.Base64)
	return nil
}

var attemptName = regexp.MustCompile(`^[0-9a-f]+$`)

func randomHex(digits int) string {
	random := make([]byte, digits/2)
	rand.Read(random)
	return hex.EncodeToString(random)
}

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) locked(ctx context.Context, do func() error) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock, err := statefile.WaitLock(ctx, s.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoSlot
	}
	if err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

func (s store) readRecord() (c slotRecord, err error) {
	err = statefile.ReadJSON(s.path(recordFile), storeVersion, &c)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = ErrNoSlot
	case err == nil && (!filepath.IsAbs(string(c.Dir)) || !attemptName.MatchString(c.Attempt) || c.End == ""):
		// Cleanup deletes the folder that these name.
		err = &statefile.FormatError{Path: s.path(recordFile), Err: statefile.ErrCorrupt}
	}
	return c, err
}

// newSlotRecord returns the record of a new attempt in dir.
func newSlotRecord(dir string) slotRecord {
	return slotRecord{
		Dir:     exactPath(dir),
		Attempt: randomHex(12),
		End:     "PANEKIT-END-" + randomHex(16),
		Exclude: exactPath(findExcludeFile(dir)),
	}
}

// ensureRecord returns the id's record. If it has none, it stores the one that fresh returns.
func (s store) ensureRecord(fresh func() slotRecord) (c slotRecord, err error) {
	if c, err = s.readRecord(); !errors.Is(err, ErrNoSlot) {
		return c, err
	}
	root := filepath.Dir(string(s))
	_, err = os.Stat(root)
	rootIsNew := err != nil
	if err := statefile.MkdirAll(string(s)); err != nil {
		return c, err
	}
	err = s.locked(context.Background(), func() (err error) {
		if c, err = s.readRecord(); !errors.Is(err, ErrNoSlot) {
			return err
		}
		c = fresh()
		if err := statefile.WriteJSON(s.path(recordFile), storeVersion, c, statefile.Durable); err != nil {
			return err
		}
		if err := statefile.SyncDir(root); err != nil {
			return err
		}
		if rootIsNew {
			return statefile.SyncDir(filepath.Dir(root))
		}
		return nil
	})
	return c, err
}

func (s store) isSealed() bool {
	_, err := os.Lstat(s.path(sealFile))
	return err == nil
}

// seal stores body for the attempt whose end line is end, unless something is stored.
func (s store) seal(ctx context.Context, end string, body []byte, by SealedBy) (rep Report, err error) {
	sum := digest(body)
	err = s.locked(ctx, func() error {
		if err := s.belongsTo(end); err != nil {
			return err
		}
		rep, err = s.load()
		switch {
		case err == nil && rep.Digest != sum:
			return fmt.Errorf("%w, with digest %s", ErrSealed, rep.Digest)
		case !errors.Is(err, ErrNoReport):
			return err
		}
		rep = Report{Body: body, Digest: sum, SealedBy: by, SealedAt: time.Now().UTC(), Path: s.path(reportFile)}
		if err := statefile.Write(rep.Path, body, statefile.Durable); err != nil {
			return err
		}
		return statefile.WriteJSON(s.path(sealFile), storeVersion, seal{sum, int64(len(body)), by, rep.SealedAt}, statefile.Durable)
	})
	if err != nil {
		return Report{}, err
	}
	return rep, nil
}

// belongsTo fails for a slot whose id has been removed, and perhaps prepared anew.
func (s store) belongsTo(end string) error {
	c, err := s.readRecord()
	if err == nil && c.End != end {
		return ErrNoSlot
	}
	return err
}

func (s store) load() (Report, error) {
	var sealed seal
	switch err := statefile.ReadJSON(s.path(sealFile), storeVersion, &sealed); {
	case errors.Is(err, fs.ErrNotExist):
		return Report{}, ErrNoReport
	case errors.Is(err, statefile.ErrCorrupt):
		return Report{}, fmt.Errorf("%w: %w", ErrTampered, err)
	case err != nil:
		return Report{}, err
	}
	path := s.path(reportFile)
	tampered := fmt.Errorf("%w: %s is missing or no longer has the digest %s; restore it, or run the task under a new id", ErrTampered, path, sealed.Digest)
	file, stat, err := openFile(unix.AT_FDCWD, path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotPlain) {
		return Report{}, tampered
	}
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = file.Close() }()
	if stat.Size != sealed.Size {
		return Report{}, tampered
	}
	body := make([]byte, sealed.Size)
	if _, err := io.ReadFull(file, body); err != nil {
		return Report{}, fmt.Errorf("read %s: %w", path, err)
	}
	if digest(body) != sealed.Digest {
		return Report{}, tampered
	}
	return Report{Body: body, Digest: sealed.Digest, SealedBy: sealed.SealedBy, SealedAt: sealed.SealedAt, Path: path}, nil
}

func (s store) remove() error {
	err := s.locked(context.Background(), func() error {
		// The seal goes first, so that a crash leaves nothing that looks tampered with.
		sealErr := os.RemoveAll(s.path(sealFile))
		recordErr := os.RemoveAll(s.path(recordFile))
		dirErr := os.RemoveAll(string(s))
		return cmp.Or(sealErr, recordErr, dirErr)
	})
	// A directory that is not empty holds only the lock of someone who came meanwhile.
	if errors.Is(err, ErrNoSlot) || errors.Is(err, unix.ENOTEMPTY) {
		return nil
	}
	return err
}
