package proctree

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// busy looks at every thread, as a process's own state is only that of its first.
func busy(pid int) bool {
	threads, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
	return slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
		id, _ := strconv.Atoi(thread.Name())
		s, err := readStat(id)
		return err == nil && strings.Contains("RDTt", s[0])
	})
}

// variables returns the entries of the environment that pid started with.
func variables(pid int) ([]string, error) {
	env, err := environ(pid)
	return words(env), err
}
