package proctree

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/panekit/panekit/internal/execspec"
)

// Fields of /proc/PID/stat, numbered as in proc(5).
const (
	statState      = 3
	statParent     = 4
	statGroup      = 5
	statSession    = 6
	statForeground = 8
	statThreads    = 20
	statStart      = 22
	statMemory     = 23
	statCodeStart  = 26
	statIgnored    = 33
	statEnvStart   = 50
	statEnvEnd     = 51
)

// stat holds those fields from statState on.
type stat []string

func readStat(pid int) (stat, error) {
	data, err := readProc(pid, "stat", make([]byte, 0, 512))
	if err != nil {
		return nil, err
	}
	// The name before the fields is in parentheses, and may hold any byte.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= statEnvEnd-statState {
		return nil, fmt.Errorf("/proc/%d/stat has only %d fields", pid, len(fields))
	}
	return fields, nil
}

func (s stat) number(field int) uint64 {
	n, _ := strconv.ParseUint(s[field-statState], 10, 64)
	return n
}

// readProc avoids os.File, which would double the system calls of a scan.
func readProc(pid int, name string, buf []byte) ([]byte, error) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer func() { _ = unix.Close(fd) }()
	}
	for n := 0; err == nil; buf = slices.Grow(buf, 4*cap(buf)) {
		if n, err = unix.Pread(fd, buf[:cap(buf)], 0); err == nil && n < cap(buf) {
			return buf[:n], nil
		}
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return nil, os.ErrProcessDone
	}
	return nil, err
}

func inspect(pid int) (entry, error) {
	s, err := readStat(pid)
	if err != nil {
		return entry{}, err
	}
	return entry{
		Process: Process{PID: pid, Start: s.number(statStart)},
		parent:  int(s.number(statParent)),
		group:   int(s.number(statGroup)),
		session: int(s.number(statSession)),
		// A process whose first thread has ended looks like a zombie while the others run.
		exited: (s[0] == "Z" || s[0] == "X") && s.number(statThreads) <= 1,
	}, nil
}

// list reads the process table, with the markers of processes that started at or after since. A
// process that exits meanwhile may leave a child that the listing missed. So it lists again while
// that happens, a few times at most.
func list(since uint64) ([]entry, error) {
	var entries []entry
	seen := map[int]bool{}
	for range 8 {
		names, err := procNames()
		if err != nil {
			return nil, err
		}
		stable := true
		for _, name := range names {
			pid, err := strconv.Atoi(name)
			if err != nil || seen[pid] {
				continue
			}
			seen[pid] = true
			e, err := inspect(pid)
			// Kernel threads, which have no environment, are in session 0 under process 2.
			if err == nil && !e.exited && e.Start >= since && (e.session != 0 || e.parent != 2) {
				// The marker is read first, since a process gets its limit tag before it can drop its marker.
				e.marker, err = markerOf(pid)
				e.limitTag = limitTagOf(pid)
			}
			switch {
			case err == nil:
				entries = append(entries, e)
				stable = stable && !e.exited
			case errors.Is(err, os.ErrProcessDone):
				stable = false
				if e.PID != 0 {
					entries = append(entries, e) // it is on its way out, and may still have children
				}
			case !errors.Is(err, os.ErrPermission):
				return nil, err
			}
		}
		if stable {
			break
		}
	}
	return entries, nil
}

// limitTagOf returns pid's soft limit on file locks, or 0 if pid is not ours to signal.
func limitTagOf(pid int) execspec.LimitTag {
	var limit unix.Rlimit
	// prlimit refuses a set-group-id program, and in a container refuses root another user's.
	if errors.Is(unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit), unix.EPERM) && unix.Kill(pid, 0) == nil {
		limits, _ := readProc(pid, "limits", make([]byte, 0, 2<<10))
		_, row, _ := bytes.Cut(limits, []byte("Max file locks"))
		_, _ = fmt.Sscan(string(row), &limit.Cur)
	}
	return execspec.LimitTag(limit.Cur)
}

func procNames() ([]string, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

// environ returns the NUL-separated environment that pid started with.
func environ(pid int) ([]byte, error) {
	// It reads as empty in the middle of an exec, and no event tells when that is over.
	for pause := 50 * time.Microsecond; ; pause *= 2 {
		env, err := readProc(pid, "environ", make([]byte, 0, 8<<10))
		if err != nil || len(env) > 0 || pause > time.Second/4 {
			return env, err
		}
		s, err := readStat(pid)
		if err != nil {
			return nil, err
		}
		if s.number(statMemory) == 0 {
			return nil, os.ErrProcessDone
		}
		if s.number(statCodeStart) != 0 && s.number(statEnvStart) == s.number(statEnvEnd) {
			return nil, nil
		}
		<-time.After(pause)
	}
}
