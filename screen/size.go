package screen

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The largest screen.
const (
	MaxCols = 1000
	MaxRows = 1000
)

// ErrInvalidSize is matched by the error for a size that is malformed or out of range.
var ErrInvalidSize = errors.New("invalid screen size")

// ParseSize reads a size written as COLSxROWS, such as 80x24, and validates it.
func ParseSize(text string) (Size, error) {
	left, right, _ := strings.Cut(strings.ToLower(text), "x")
	cols, colsErr := strconv.ParseUint(left, 10, 31)
	rows, rowsErr := strconv.ParseUint(right, 10, 31)
	if colsErr != nil || rowsErr != nil {
		return Size{}, fmt.Errorf("%w %q: write COLSxROWS, from 1x1 to %dx%d", ErrInvalidSize, text, MaxCols, MaxRows)
	}
	size := Size{Cols: int(cols), Rows: int(rows)}
	if err := size.Validate(); err != nil {
		return Size{}, err
	}
	return size, nil
}

// Validate refuses a size below 1x1 or above [MaxCols] by [MaxRows].
func (s Size) Validate() error {
	if s.Cols < 1 || s.Rows < 1 || s.Cols > MaxCols || s.Rows > MaxRows {
		return fmt.Errorf("%w %v: use one from 1x1 to %dx%d", ErrInvalidSize, s, MaxCols, MaxRows)
	}
	return nil
}

// String returns the form that [ParseSize] reads.
func (s Size) String() string { return fmt.Sprintf("%dx%d", s.Cols, s.Rows) }
