package ptyproc

import "golang.org/x/sys/unix"

const (
	getMode = unix.TCGETS
	setMode = unix.TCSETS
	// maxLine is the longest line, without its end, that line mode keeps whole.
	maxLine = 4095
)
