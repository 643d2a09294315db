package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

// machine describes the hardware, the programs and the load.
func (r *rig) machine() string {
	parts := []string{fmt.Sprintf("%d CPUs (%s)", runtime.NumCPU(), cpuModel()), runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
	for _, program := range [][3]string{{"tmux", r.tmux, "-V"}, {"herdr", r.herdr, "--version"}} {
		if program[1] == "" {
			parts = append(parts, "no "+program[0])
		} else {
			parts = append(parts, strings.TrimSpace(r.command(program[1:]...)))
		}
	}
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		parts = append(parts, "load "+strings.Fields(string(load))[0]+" at the start")
	}
	if r.quick {
		parts = append(parts, "a quick run whose figures mean nothing")
	}
	return strings.Join(parts, ", ") + "."
}
