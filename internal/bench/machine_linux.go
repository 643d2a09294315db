package main

import (
	"os"
	"regexp"
)

func cpuModel() string {
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); m != nil {
		return string(m[1])
	}
	return "model unknown"
}
