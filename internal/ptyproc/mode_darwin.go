package ptyproc

import "golang.org/x/sys/unix"

const (
	getMode = unix.TIOCGETA
	setMode = unix.TIOCSETA
	// maxLine is the longest line, without its end, that line mode keeps whole.
	maxLine = 1021
)
