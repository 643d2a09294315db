package tmux

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

func sight(pid int) (sighting, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		err = os.ErrProcessDone
	}
	if err != nil {
		return sighting{}, err
	}
	// Counted from the state, which follows the name.
	const foreground, ignored = 5, 30
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[end+1:]))
	if open < 0 || end < open || len(fields) <= ignored {
		return sighting{}, fmt.Errorf("cannot read /proc/%d/stat", pid)
	}
	group, _ := strconv.Atoi(fields[foreground])
	signals, _ := strconv.ParseUint(fields[ignored], 10, 64)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	return sighting{
		name:        string(stat[open+1 : end]),
		foreground:  group,
		ignoresStop: signals&(1<<(syscall.SIGTSTP-1)) != 0,
		hasChildren: len(children) > 0,
	}, nil
}
