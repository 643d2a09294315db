package trust

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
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
		covered, err := r.covered(ctx, dir, starts)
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
		record.Files = append(record.Files, RecordedFile{checkout.name(f), sum})
	}
	slices.SortFunc(record.Files, func(a, b RecordedFile) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	record.Files = slices.Compact(record.Files)
	return record, s.save(checkout, record)
}

// covered returns the start-up files and the scripts that need a record if the agent is to start in dir or in any of starts.
func (r Rules) covered(ctx context.Context, dir string, starts []string) ([]File, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	covered := map[[2]string]File{}
	root := Locate(dir).Root
	for _, start := range slices.Compact(append(slices.Clone(starts), realPath(dir))) {
		at := Place{Dir: start}
		var below []string
		var err error
		// What lies below any other start lies below the root too.
		if start == root || start == realPath(dir) {
			if below, err = r.below(ctx, at); err != nil {
				return nil, err
			}
		}
		files, err := r.findWith(at, below)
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
	var patterns []string
	for _, r := range agents {
		patterns = append(patterns, r.Folder)
		for _, rule := range r.Files {
			patterns = append(patterns, rule.Paths...)
		}
	}
	dirs, _, err := searchBelow(ctx, c.Root, patterns)
	// Another repository, such as a submodule, needs a record of its own for a task that starts in it.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == c.Root || Locate(dir).Root != c.Root })
	return append(dirs, c.Root), err
}
