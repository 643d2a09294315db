package ptyproc

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// ErrLineTooLong means that a terminal in line mode would drop part of the input.
var ErrLineTooLong = errors.New("line too long")

// CheckLineMode returns an error matching [ErrLineTooLong] if the terminal at
// path, which someone else holds, would now cut data. It cannot see what has been
// typed already. Any other error means that the terminal could not be asked.
func CheckLineMode(path string, data []byte) error {
	if len(data) <= maxLine {
		return nil
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open the terminal %s: %w", path, err)
	}
	defer func() { _ = unix.Close(fd) }()
	mode, err := readMode(fd)
	if err != nil {
		return err
	}
	return checkLines(mode, 0, data)
}

func readMode(fd int) (*unix.Termios, error) {
	mode, err := unix.IoctlGetTermios(fd, getMode)
	if err != nil {
		return nil, fmt.Errorf("read the terminal's mode: %w", err)
	}
	return mode, nil
}

func checkLines(mode *unix.Termios, line int, data []byte) error {
	if _, longest := measureLines(mode, line, data); longest > maxLine {
		return fmt.Errorf("%w: the terminal is in line mode, which would cut %d bytes to %d; "+
			"wait until the program is ready for input, or break the line", ErrLineTooLong, longest, maxLine)
	}
	return nil
}

// measureLines follows data typed after line bytes of an unfinished line. It
// returns the length of the line then unfinished, and of the longest on the way.
// Outside line mode both are 0.
func measureLines(mode *unix.Termios, line int, data []byte) (last, longest int) {
	if mode.Lflag&unix.ICANON == 0 {
		return 0, 0
	}
	for _, c := range data {
		switch {
		case c == '\n', c == '\r' && mode.Iflag&unix.ICRNL != 0, c == mode.Cc[unix.VEOF], c == mode.Cc[unix.VKILL],
			c == mode.Cc[unix.VINTR] && mode.Lflag&unix.ISIG != 0:
			line = 0
		case c == mode.Cc[unix.VERASE]:
			line = max(line-1, 0)
		default:
			line++
			longest = max(longest, line)
		}
	}
	return line, longest
}
