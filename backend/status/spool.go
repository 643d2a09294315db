package status

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	spoolDir          = "spool"
	checkpointFile    = "checkpoint.json"
	checkpointVersion = 1
)

// A spool reads the files that the shim appends to. The shim starts a new one
// every 256 records or so and deletes all but four, listener or not. So the
// ledger is saved whenever a file is new, and the rest is read again on Open.
type spool struct {
	dir string
	checkpoint
}

type checkpoint struct {
	Ledger ledger `json:"ledger"`
	// Read is how many bytes of each file are in the ledger.
	Read map[string]int64 `json:"read"`
}

func openSpool(dir string) (*spool, error) {
	s := &spool{dir: dir}
	err := statefile.ReadJSON(filepath.Join(dir, checkpointFile), checkpointVersion, &s.checkpoint)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, s.catchUp()
}

// catchUp applies every whole record that it has not applied yet.
func (s *spool) catchUp() error {
	entries, err := os.ReadDir(filepath.Join(s.dir, spoolDir))
	if err != nil {
		return err
	}
	read := map[string]int64{}
	grown := false
	var errs []error
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".log") || !entry.Type().IsRegular() {
			continue
		}
		from, known := s.Read[name]
		grown = grown || !known
		if read[name], err = s.readFile(name, from); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	if s.Read = read; grown && len(read) > 1 {
		errs = append(errs, statefile.WriteJSON(filepath.Join(s.dir, checkpointFile), checkpointVersion, s.checkpoint, statefile.Durable))
	}
	return errors.Join(errs...)
}

// readFile returns the offset after the last whole line.
func (s *spool) readFile(name string, from int64) (int64, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, spoolDir, name), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return from, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() == from {
		return from, err
	}
	if from < 0 || from > info.Size() {
		from = 0 // It was deleted, and this is another of the same name.
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(file, from, info.Size()-from), maxRecord)
	for tooLong := false; ; {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			return from, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return from, err
		case err == nil && !tooLong:
			if r, ok := parseRecord(string(line[:len(line)-1])); ok {
				s.Ledger.apply(r)
			}
		}
		from, tooLong = from+int64(len(line)), err != nil
	}
}
