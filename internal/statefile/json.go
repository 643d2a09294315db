package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

var (
	// ErrCorrupt means that a state file is not what was written.
	ErrCorrupt = errors.New("corrupt state file")
	// ErrNewer means that a state file has a version that this build does not know.
	ErrNewer = errors.New("state file from a newer panekit")
)

// A FormatError says which file could not be understood. It matches [ErrCorrupt] or [ErrNewer].
type FormatError struct {
	Path string
	Err  error
}

func (e *FormatError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FormatError) Unwrap() error { return e.Err }

// WriteJSON writes v, which must encode as an object without a "version" of its
// own, with "version" as the first member. Versions count from 1.
func WriteJSON(path string, version int, v any, safety Safety) error {
	object, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	if object[0] != '{' {
		return fmt.Errorf("encode %s: a %T is not a JSON object", path, v)
	}
	data := fmt.Appendf(nil, `{"version":%d`, version)
	if len(object) > len("{}") {
		data = append(data, ',')
	}
	return Write(path, append(append(data, object[1:]...), '\n'), safety)
}

// ReadJSON reads into v a file that [WriteJSON] wrote with at most the given version.
// A missing file gives [io/fs.ErrNotExist], and a bad one a [*FormatError].
func ReadJSON(path string, version int, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// The version is read alone first: a newer file may not fit v.
	var head struct {
		Version int `json:"version"`
	}
	err = json.Unmarshal(data, &head)
	switch {
	case err != nil:
	case head.Version > version:
		return &FormatError{path, fmt.Errorf("%w: it has version %d and this build reads up to %d; upgrade", ErrNewer, head.Version, version)}
	case head.Version < 1:
		err = errors.New("it has no version")
	default:
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return &FormatError{path, fmt.Errorf("%w: %w; restore or remove it", ErrCorrupt, err)}
	}
	return nil
}
