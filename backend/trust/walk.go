package trust

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/statefile"
)

// maxVisits is how many files and directories one pattern may lead through.
const maxVisits = 200_000

// A walk finds the files that match a pattern. It follows symbolic links, as agents do.
type walk struct {
	// skip, if set, says which files and directories to pass over.
	skip func(path string, isDir bool) bool

	found  []string
	visits int
	// listed holds the real paths of the directories that "**" has entered, so that a loop of links ends.
	listed map[string]bool
}

// find returns the paths of the files that match pattern in dir.
func find(dir, pattern string, skip func(path string, isDir bool) bool) ([]string, error) {
	w := &walk{skip: skip, listed: map[string]bool{}}
	w.visit(dir, strings.Split(pattern, "/"))
	if w.visits > maxVisits {
		return nil, fmt.Errorf("%q leads through more than %d files, which is too many to check", filepath.Join(dir, pattern), maxVisits)
	}
	slices.Sort(w.found)
	return slices.Compact(w.found), nil
}

// directoriesMatching returns the directories that match a pattern for which find has found no file.
func directoriesMatching(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // The pattern has been validated.
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// visit adds what matches the remaining parts of the pattern at or beneath file.
func (w *walk) visit(file string, parts []string) {
	if w.visits++; w.visits > maxVisits {
		return
	}
	info, err := os.Lstat(file)
	if err != nil {
		return
	}
	if info.Mode()&os.ModeSymlink != 0 {
		if variesByProcess(file) {
			w.found = append(w.found, file)
			return
		}
		if info, err = os.Stat(file); err != nil {
			return
		}
	}
	switch {
	case w.skip != nil && w.skip(file, info.IsDir()):
	case info.IsDir():
		w.enter(file, parts)
	case len(parts) == 0 || len(parts) == 1 && parts[0] == "**":
		w.found = append(w.found, file)
	}
}

func (w *walk) enter(dir string, parts []string) {
	if len(parts) == 0 {
		parts = []string{"**"}
	}
	part, rest := parts[0], parts[1:]
	if !strings.ContainsAny(part, `*?[\`) {
		w.visit(filepath.Join(dir, part), rest)
		return
	}
	if part == "**" {
		key := statefile.RealPath(dir) + "\x00" + strings.Join(rest, "/")
		if w.listed[key] {
			return
		}
		w.listed[key] = true
		if len(rest) > 0 {
			w.enter(dir, rest)
		}
	}
	entries, _ := os.ReadDir(dir) // What we cannot list, the agent cannot either.
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		if part == "**" {
			w.visit(file, parts)
		} else if matches(fold(part), fold(entry.Name())) {
			w.visit(file, rest)
		}
	}
}

// matches is [path.Match] for a pattern that has been validated.
func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

// fold gives the same text for names that a case-insensitive disk takes for one.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// variesByProcess says whether path leads through /proc or /dev/fd. A link such as
// /proc/self/cwd/x would show the agent another file than it shows us.
func variesByProcess(path string) bool {
	const maxLinks = 40
	resolved, parts := "/", strings.Split(path, "/")
	for links := 0; len(parts) > 0 && links <= maxLinks; {
		next := filepath.Join(resolved, parts[0])
		parts = parts[1:]
		if next == "/proc" || next == "/dev/fd" {
			return true
		}
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		parts = append(strings.Split(target, "/"), parts...)
	}
	return false
}
