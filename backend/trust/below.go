package trust

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/statefile"
)

const (
	// maxListings is how many directories a search may list itself, where git cannot list them.
	maxListings = 20_000
	// gitCost is how many listings take about as long as one run of git.
	gitCost = 100
)

// A search finds the directories at or below one that hold something by certain names. It passes over
// what git ignores. It follows symbolic links, and enters submodules and other repositories.
type search struct {
	// names holds folded patterns.
	names []string

	found map[string]bool
	// queue holds the directories that are still to be listed, nearest first. seen holds all that it ever held.
	queue    []string
	seen     map[string]bool
	listings int
	// askGit holds the queued directories that git may know although they are not the top of a checkout.
	askGit map[string]bool
}

// searchBelow returns the real paths of the directories at or below dir in which one of the patterns may match.
// If there are too many to list, it returns the nearest, and complete is false.
func searchBelow(ctx context.Context, dir string, patterns []string) (dirs []string, complete bool, err error) {
	s := &search{found: map[string]bool{}, seen: map[string]bool{}, askGit: map[string]bool{statefile.RealPath(dir): true}}
	for _, pattern := range patterns {
		first, _, _ := strings.Cut(pattern, "/")
		s.names = append(s.names, fold(first))
	}
	slices.Sort(s.names)
	s.names = slices.Compact(s.names)

	s.follow(dir)
	for ; len(s.queue) > 0 && s.listings < maxListings; s.queue = s.queue[1:] {
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		next := s.queue[0]
		mayBeInGit := s.askGit[next] || exists(filepath.Join(next, ".git"))
		if !mayBeInGit || !s.listByGit(ctx, next) {
			s.list(next)
		}
	}
	return slices.Sorted(maps.Keys(s.found)), len(s.queue) == 0, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// follow queues the directory that path leads to, if it leads to one.
func (s *search) follow(path string) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		s.enqueue(statefile.RealPath(path))
	}
}

func (s *search) enqueue(dir string) {
	if !s.seen[dir] {
		s.seen[dir] = true
		s.queue = append(s.queue, dir)
	}
}

func (s *search) isSought(name string) bool {
	name = fold(name)
	return slices.ContainsFunc(s.names, func(pattern string) bool { return matches(pattern, name) })
}

// list reads one directory, and queues those in it.
func (s *search) list(dir string) {
	s.listings++
	entries, _ := os.ReadDir(dir) // The model cannot find a file in there either.
	for _, entry := range entries {
		if s.isSought(entry.Name()) {
			s.found[dir] = true
		}
		switch {
		case entry.Name() == ".git":
		case entry.IsDir():
			s.enqueue(filepath.Join(dir, entry.Name()))
		case entry.Type()&fs.ModeSymlink != 0:
			s.follow(filepath.Join(dir, entry.Name()))
		}
	}
}

// listByGit reads all that git knows of below dir. It returns false if that is nothing, as in an ignored directory.
func (s *search) listByGit(ctx context.Context, dir string) bool {
	checkout := Locate(dir)
	if !checkout.inGit {
		return false
	}
	s.listings += gitCost
	rel, _ := within(checkout.Root, dir)
	lines, err := git(ctx, checkout.Root, nil, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--", ":(literal)"+rel)
	if err != nil || len(lines) == 0 {
		return false
	}
	visited := map[string]bool{rel: true, ".": true}
	for _, line := range lines {
		path, isPlainFile := parseListing(line)
		if !isPlainFile {
			s.followListed(dir, filepath.Join(checkout.Root, path))
		}
		for !visited[path] {
			parent := filepath.Dir(path)
			if s.isSought(filepath.Base(path)) {
				s.found[filepath.Join(checkout.Root, parent)] = true
			}
			visited[path], path = true, parent
		}
	}
	return true
}

// followListed queues a submodule, another repository or the target of a link, which git has listed in dir.
func (s *search) followListed(dir, path string) {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode().IsRegular():
	case info.IsDir():
		s.enqueue(path)
	default:
		// What git does not ignore in dir has been listed already.
		target := statefile.RealPath(path)
		if _, inside := within(dir, target); !inside {
			s.askGit[target] = true
			s.follow(target)
		}
	}
}

// parseListing reads a line of "git ls-files -t --stage --others". It says whether the path is tracked as a regular file.
func parseListing(line string) (path string, isPlainFile bool) {
	if path, untracked := strings.CutPrefix(line, "? "); untracked {
		return strings.TrimSuffix(path, "/"), false
	}
	head, path, _ := strings.Cut(line, "\t")
	_, mode, _ := strings.Cut(head, " ")
	return path, strings.HasPrefix(mode, "100")
}

// below returns the directories at or below the task's in which a pattern of [Rule.Below] may match.
func (r Rules) below(ctx context.Context, at Place) ([]string, error) {
	var patterns []string
	for _, rule := range r.Files {
		patterns = append(patterns, rule.Below...)
	}
	if len(patterns) == 0 {
		return nil, nil
	}
	dir := statefile.RealPath(at.Dir)
	dirs, complete, err := searchBelow(ctx, dir, patterns)
	if err == nil && !complete && at.Restricted {
		return nil, fmt.Errorf("%q has more than %d folders that git does not list, which is too many to check", dir, maxListings)
	}
	return dirs, err
}
