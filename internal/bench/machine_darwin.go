package main

import "golang.org/x/sys/unix"

func cpuModel() string { return must(unix.Sysctl("machdep.cpu.brand_string")) }
