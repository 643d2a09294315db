package fakeherdr

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

func inspect(pid int) (process, error) {
	var failure error
	read := func(name, end string) []string {
		data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		failure = cmp.Or(failure, err)
		return strings.Split(strings.TrimSuffix(string(data), end), end)
	}
	p := process{PID: pid, Name: read("comm", "\n")[0], Argv: read("cmdline", "\x00"), env: read("environ", "\x00")}
	return p, failure
}
