package trust

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Grant trusts the start-up files that the given agents would load in dir, or anywhere else in
// its git checkout, and the scripts in those agents' folders. They then pass [Store.Check], in
// every worktree of the repository, until one of them changes. Programs elsewhere that they
// run are not covered. The record replaces an earlier one of the same checkout.
func (s *Store) Grant(ctx context.Context, dir string, agents ...Rules) (Record, error) {
	if _, err := os.Stat(cmp.Or(dir, ".") + "/."); err != nil {
		return Record{}, fmt.Errorf("%q is not a directory: %w", dir, err)
	}
	checkout := Locate(dir)
	starts, err := checkout.startingPoints(ctx, agents)
	if err != nil {
		return Record{}, err
	}
	var files []File
	for _, r := range agents {
		covered, err := r.covered(append(starts, dir))
		if err != nil {
			return Record{}, err
		}
		files = append(files, covered...)
	}
	record := Record{Repository: checkout.Main, Checkout: checkout.Root, Time: time.Now(), Files: []RecordedFile{}}
	own := ownPaths(ctx, files)
	for _, f := range files {
		if own[f.Path] {
			continue
		}
		sum, err := digest(f.Path, f.rewritten)
		if err != nil {
			return Record{}, fmt.Errorf("%q cannot be recorded: %w", f.Path, err)
		}
		record.Files = append(record.Files, RecordedFile{checkout.name(f.Path), sum})
	}
	slices.SortFunc(record.Files, func(a, b RecordedFile) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	record.Files = slices.Compact(record.Files)
	return record, s.save(checkout, record)
}

// covered returns the start-up files and the scripts that need a record if the agent is to start in any of dirs.
func (r Rules) covered(dirs []string) ([]File, error) {
	covered := map[[2]string]File{}
	for _, dir := range dirs {
		at := Place{Dir: dir}
		files, err := r.Find(at)
		if err != nil {
			return nil, err
		}
		holders := map[string]bool{}
		for _, f := range files {
			if !f.Trusted {
				covered[[2]string{f.Path, f.Rule}], holders[f.Dir] = f, true
			}
		}
		for holder := range holders {
			scripts, err := r.scripts(at, holder)
			if err != nil {
				return nil, err
			}
			for _, script := range scripts {
				covered[[2]string{script.Path}] = script
			}
		}
	}
	return slices.Collect(maps.Values(covered)), nil
}

// startingPoints returns the directories of the checkout that may hold start-up files or scripts of their own.
func (c Checkout) startingPoints(ctx context.Context, agents []Rules) ([]string, error) {
	if !c.inGit {
		return nil, nil
	}
	// A directory is of interest if it holds something by one of these names.
	names := map[string]bool{}
	for _, r := range agents {
		patterns := []string{r.Folder}
		for _, rule := range r.Files {
			patterns = append(patterns, rule.Paths...)
		}
		for _, pattern := range patterns {
			first, _, _ := strings.Cut(pattern, "/")
			names[fold(first)] = true
		}
	}
	patterns := slices.Collect(maps.Keys(names))
	paths, err := git(ctx, c.Root, nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	dirs, seen := map[string]bool{c.Root: true}, map[string]bool{".": true}
	for _, path := range paths {
		for ; !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			name := fold(filepath.Base(path))
			if slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) }) {
				dirs[filepath.Join(c.Root, filepath.Dir(path))] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(dirs)), nil
}
