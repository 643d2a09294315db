package proctree

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"
)

func describe(pid int) (Details, error) {
	s, err := readStat(pid)
	if err != nil {
		return Details{}, err
	}
	name, err := readProc(pid, "comm", make([]byte, 0, 64))
	children, _ := readProc(pid, fmt.Sprintf("task/%d/children", pid), make([]byte, 0, 64)) // not every kernel has it
	argv, argvErr := readProc(pid, "cmdline", make([]byte, 0, 512))
	var dir syscall.Stat_t
	ownerErr := syscall.Stat(fmt.Sprint("/proc/", pid), &dir)
	return Details{
		Argv:        words(argv),
		Name:        strings.TrimSuffix(string(name), "\n"),
		OurUser:     ownerErr == nil && int(dir.Uid) == os.Geteuid(),
		Foreground:  int(s.number(statForeground)),
		ignoresStop: s.number(statIgnored)&(1<<(syscall.SIGTSTP-1)) != 0,
		HasChildren: len(children) > 0,
	}, cmp.Or(err, argvErr)
}
