package fakeherdr

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// inspect reads a count of arguments, then the program's path, its arguments and its environment.
func inspect(pid int) (process, error) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return process{}, errors.Join(err, unix.ESRCH)
	}
	path, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	argc := min(int(binary.NativeEndian.Uint32(data)), len(words))
	return process{PID: pid, Name: filepath.Base(path), Argv: words[:argc], env: words[argc:]}, nil
}
