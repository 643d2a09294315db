package trust

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/panekit/panekit/internal/statefile"
)

// Grant trusts the start-up files that the given agents would load in dir, or anywhere else in
// its git checkout, and the scripts in those agents' folders. They then pass [Store.Check], in
// every worktree of the repository, until one of them changes. Programs elsewhere that they
// run are not covered. What was recorded for those agents in the same checkout is replaced, and
// what was recorded for others is kept. The result lists only the files of the given agents.
func (s *Store) Grant(ctx context.Context, dir string, agents ...Rules) (Record, error) {
	if _, err := os.Stat(cmp.Or(dir, ".") + "/."); err != nil {
		return Record{}, fmt.Errorf("%q is not a directory: %w", dir, err)
	}
	checkout := Locate(dir)
	starts, err := checkout.startingPoints(ctx, agents)
	if err != nil {
		return Record{}, err
	}
	record := Record{Repository: checkout.Main, Checkout: checkout.Root, Time: time.Now(), Files: []RecordedFile{}}
	var names []string
	for _, r := range agents {
		files, err := r.covered(ctx, dir, starts)
		if err != nil {
			return Record{}, err
		}
		own := ownPaths(ctx, files)
		for _, f := range files {
			if own[f.Path] {
				continue
			}
			file := RecordedFile{Name: checkout.name(f), Agents: []string{r.Agent}}
			if file.Digest, err = digest(f.Path, f.rewritten); err != nil {
				return Record{}, fmt.Errorf("%q cannot be recorded: %w", f.Path, err)
			}
			if f.rewritten != nil {
				file.Without = f.rewritten.String()
			}
			record.Files = append(record.Files, file)
		}
		names = append(names, r.Agent)
	}
	record.Files = joinDuplicates(record.Files)
	return record, s.update(ctx, checkout, record, names)
}

// joinDuplicates sorts files, and makes one entry of those that differ only in their agents.
func joinDuplicates(files []RecordedFile) []RecordedFile {
	order := func(a, b RecordedFile) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Without, b.Without))
	}
	joined := []RecordedFile{}
	for _, file := range slices.SortedFunc(slices.Values(files), order) {
		if last := len(joined) - 1; last >= 0 && order(joined[last], file) == 0 {
			file.Agents = slices.Concat(joined[last].Agents, file.Agents)
			joined = joined[:last]
		}
		file.Agents = slices.Compact(slices.Sorted(slices.Values(file.Agents)))
		joined = append(joined, file)
	}
	return joined
}

// merge returns the fresh files of some agents together with the earlier files of all others.
// A file that is among both takes its fresh digest, so that its earlier content is no longer trusted.
func merge(earlier, fresh []RecordedFile, agents []string) []RecordedFile {
	digests := map[[2]string]string{}
	for _, file := range fresh {
		digests[[2]string{file.Name, file.Without}] = file.Digest
	}
	files := slices.Clone(fresh)
	for _, file := range earlier {
		file.Agents = slices.DeleteFunc(file.Agents, func(name string) bool { return slices.Contains(agents, name) })
		file.Digest = cmp.Or(digests[[2]string{file.Name, file.Without}], file.Digest)
		if len(file.Agents) > 0 {
			files = append(files, file)
		}
	}
	return joinDuplicates(files)
}

// covered returns the start-up files and the scripts that need a record if the agent is to start in dir or in any of starts.
func (r Rules) covered(ctx context.Context, dir string, starts []string) ([]File, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	covered := map[[2]string]File{}
	root := Locate(dir).Root
	for _, start := range slices.Compact(append(slices.Clone(starts), statefile.RealPath(dir))) {
		at := Place{Dir: start}
		var below []string
		var err error
		// What lies below any other start lies below the root too.
		if start == root || start == statefile.RealPath(dir) {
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
