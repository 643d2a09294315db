package proctree

import (
	"fmt"
	"strings"
	"syscall"
)

func sight(pid int) (Sighting, error) {
	s, err := readStat(pid)
	if err != nil {
		return Sighting{}, err
	}
	name, err := readProc(pid, "comm", make([]byte, 0, 64))
	children, _ := readProc(pid, fmt.Sprintf("task/%d/children", pid), make([]byte, 0, 64)) // not every kernel has it
	argv, _ := readProc(pid, "cmdline", make([]byte, 0, 512))
	return Sighting{
		argv:        words(argv),
		name:        strings.TrimSuffix(string(name), "\n"),
		Foreground:  int(s.number(statForeground)),
		ignoresStop: s.number(statIgnored)&(1<<(syscall.SIGTSTP-1)) != 0,
		HasChildren: len(children) > 0,
	}, err
}
