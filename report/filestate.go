package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Kind is how far the agent's file has come.
type Kind uint8

// The values of a [Kind].
const (
	// Missing is no file, or one that is blank so far.
	Missing Kind = iota
	// Unusable is something that cannot be sealed: [FileState.Err] says why.
	Unusable
	// Unfinished is text with no end line.
	Unfinished
	// Complete is text and then the end line.
	Complete
)

func (k Kind) String() string {
	switch k {
	case Unusable:
		return "unusable"
	case Unfinished:
		return "unfinished"
	case Complete:
		return "complete"
	default:
		return "missing"
	}
}

// A FileState is the agent's file at one moment. Two are == while the file is
// untouched. The zero value is the state of a missing file.
type FileState struct {
	Kind Kind
	// Size is the file's length, if it is [Unfinished] or [Complete].
	Size int64

	why      string
	tooLarge bool
	changing bool
	version  version
}

// A version tells one content of a file from the next.
type version struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func versionOf(stat *unix.Stat_t) version { return version{stat.Ino, stat.Size, stat.Mtim, stat.Ctim} }

// Version is an opaque text that differs once the file has been written again, even
// with the same bytes, as far as the file system's clock can tell two writes apart.
// It can be stored: a restart or a change of the file's mode leaves it as it is.
// It is empty unless the file is [Unfinished] or [Complete].
func (s FileState) Version() string {
	if s.Kind != Unfinished && s.Kind != Complete {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x", s.version.inode, s.version.size, s.version.modified.Nano())
}

// Modified is when the file was last written, if it is [Unfinished] or [Complete].
func (s FileState) Modified() time.Time { return time.Unix(s.version.modified.Unix()) }

// Err is nil for a complete file. Otherwise it matches [ErrNoReport],
// [ErrUnfinished] or [ErrUnusable], and perhaps [ErrTooLarge].
func (s FileState) Err() error {
	switch {
	case s.Kind == Complete:
		return nil
	case s.Kind == Unfinished:
		return ErrUnfinished
	case s.tooLarge:
		return fmt.Errorf("%w: %w: %s", ErrUnusable, ErrTooLarge, s.why)
	case s.Kind == Unusable:
		return fmt.Errorf("%w: %s", ErrUnusable, s.why)
	}
	return ErrNoReport
}

func unusable(why string) FileState { return FileState{Kind: Unusable, why: why} }

func tooLarge(limit int64) FileState {
	why := fmt.Sprintf("the limit is %d bytes; ask for a shorter one or raise MaxBytes", limit)
	return FileState{Kind: Unusable, why: why, tooLarge: true}
}

// endRoom is what a file may hold beyond the limit on its body, for the end line
// and blanks around it. It is also how much of a file's tail is read first.
const endRoom = 4 << 10

const readTries = 4

// State returns the file's state now. Of an unfinished file it usually reads only the tail.
func (s *Slot) State() FileState {
	state, _ := s.inspect(false)
	return state
}

// inspect returns the file's state and, if withBody is set, the body that goes with it.
func (s *Slot) inspect(withBody bool) (state FileState, body []byte) {
	// A file that changed during the read, by a rename over it for example, is read again so that it
	// is not mistaken for an unfinished one.
	for range readTries {
		state, body = s.inspectOnce(withBody)
		if !state.changing {
			break
		}
	}
	return state, body
}

func (s *Slot) inspectOnce(withBody bool) (state FileState, body []byte) {
	err := s.folder.within(false, func(dir int) error {
		file, stat, err := openFile(dir, reportFile)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		switch {
		case stat.Nlink > 1:
			state = unusable("it is a hard link to another file")
		case stat.Size-endRoom > s.maxBytes:
			state = tooLarge(s.maxBytes)
		default:
			state, body, err = s.read(file, &stat, withBody)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unusable(err.Error()), nil
	}
	return state, body
}

func (s *Slot) read(file *os.File, stat *unix.Stat_t, withBody bool) (FileState, []byte, error) {
	state := FileState{Kind: Unfinished, Size: stat.Size, version: versionOf(stat)}
	// A file that changes while it is read counts as unfinished. Its state is marked, so that it
	// equals no state of the file at rest.
	changing := state
	changing.changing = true

	text, err := readTail(file, stat.Size, endRoom)
	tailSuffices := err == nil && !withBody && s.end.absentFrom(text)
	if err == nil && !tailSuffices && stat.Size > endRoom {
		text, err = readTail(file, stat.Size, stat.Size)
	}
	if err == nil {
		err = unix.Fstat(int(file.Fd()), stat)
	}
	switch {
	case errors.Is(err, io.EOF):
		return changing, nil, nil
	case err != nil:
		return FileState{}, nil, err
	case allBlank(text):
		return FileState{}, nil, nil
	case versionOf(stat) != state.version:
		return changing, nil, nil
	case tailSuffices:
		return state, nil, nil
	}

	body, ended := s.end.split(text)
	switch {
	case !ended:
		return state, body, nil
	case allBlank(body):
		return unusable("it has the end line and no body"), nil, nil
	case int64(len(body)) > s.maxBytes:
		return tooLarge(s.maxBytes), nil, nil
	}
	state.Kind = Complete
	return state, body, nil
}

// readTail reads up to limit bytes from the end of a file of that size.
func readTail(file *os.File, size, limit int64) ([]byte, error) {
	tail := make([]byte, min(size, limit))
	_, err := file.ReadAt(tail, size-int64(len(tail)))
	return tail, err
}
