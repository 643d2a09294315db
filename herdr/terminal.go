package herdr

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/screen"
)

// terminalSize asks the terminal of a pane's first process. herdr tells no client
// how many columns a pane has, and with no UI attached its rectangles are not the pty's.
func terminalSize(leader int) (size screen.Size, err error) {
	err = withTerminal(leader, func(fd int) error {
		window, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
		if err != nil {
			return err
		}
		size = screen.Size{Cols: int(window.Col), Rows: int(window.Row)}
		return size.Validate()
	})
	return size, err
}

// writeTerminal adds to the pane's output, without blocking.
func writeTerminal(leader int, output string) error {
	return withTerminal(leader, func(fd int) error {
		_, err := unix.Write(fd, []byte(output))
		return err
	})
}

func withTerminal(leader int, use func(fd int) error) error {
	path, err := terminalPath(leader)
	var fd int
	if err == nil {
		fd, err = unix.Open(path, unix.O_WRONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		defer unix.Close(fd)
		err = use(fd)
	}
	if err != nil {
		return fmt.Errorf("use the terminal of process %d: %w", leader, err)
	}
	return nil
}
