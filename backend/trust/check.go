package trust

import (
	"context"
	"slices"
)

// Check marks which of the files that r.Find(ctx, at) has returned are trusted.
// It runs git only to ask whose a file is that the records do not cover.
func (s *Store) Check(ctx context.Context, r Rules, at Place, files []File) (err error) {
	c := comparison{store: s, rules: r, at: at, records: map[string]recorded{}, scripts: map[string][]string{}}
	var unknown []File
	for i := range files {
		f := &files[i]
		if f.Trusted {
			continue
		}
		if f.Trusted, f.Changed, err = c.compare(ctx, *f); err != nil {
			return err
		}
		if !f.Trusted {
			unknown = append(unknown, *f)
		}
	}
	own := ownPaths(ctx, unknown)
	for i := range files {
		if own[files[i].Path] {
			files[i].Trusted, files[i].Changed = true, nil
		}
	}
	return nil
}

// A comparison holds the files of one launch against the store's records.
type comparison struct {
	store *Store
	rules Rules
	at    Place
	// records and scripts remember the results of recordedFor and changedScripts, by directory.
	records map[string]recorded
	scripts map[string][]string
}

// compare says whether f and the scripts that it may run are as recorded.
// If f has been recorded and they are not, it returns the paths that differ.
func (c *comparison) compare(ctx context.Context, f File) (same bool, changed []string, err error) {
	known, err := c.recordedFor(f.Dir)
	if err != nil || len(known.digestsOf(f)) == 0 {
		return false, nil, err
	}
	if !known.holds(f) {
		return false, []string{f.Path}, nil
	}
	changed, err = c.changedScripts(ctx, known, f.Dir)
	return len(changed) == 0, changed, err
}

// changedScripts returns the scripts that a start-up file in dir may run, and that are neither as recorded nor the user's own.
func (c *comparison) changedScripts(ctx context.Context, known recorded, dir string) (changed []string, err error) {
	if changed, ok := c.scripts[dir]; ok {
		return changed, nil
	}
	scripts, err := c.rules.scripts(c.startFor(dir), dir)
	if err != nil {
		return nil, err
	}
	scripts = slices.DeleteFunc(scripts, known.holds)
	own := ownPaths(ctx, scripts)
	for _, script := range scripts {
		if !own[script.Path] {
			changed = append(changed, script.Path)
		}
	}
	c.scripts[dir] = changed
	return changed, nil
}

// startFor returns the place whose records apply to the files in dir. An added directory has its own.
func (c *comparison) startFor(dir string) Place {
	at := c.at
	if slices.ContainsFunc(at.Added, func(added string) bool { return realPath(added) == dir }) {
		at.Dir = dir
	}
	return at
}

// recordedFor returns what has been recorded of the files in dir.
func (c *comparison) recordedFor(dir string) (recorded, error) {
	start := c.startFor(dir).Dir
	if known, ok := c.records[start]; ok {
		return known, nil
	}
	known := recorded{Locate(start), map[string][]string{}}
	records, err := readRecords(c.store.repositoryDir(known.checkout))
	if err != nil {
		return recorded{}, err
	}
	for _, record := range records {
		for _, file := range record.Files {
			known.digests[file.Name] = append(known.digests[file.Name], file.Digest)
		}
	}
	c.records[start] = known
	return known, nil
}

// recorded holds the digests in all the records of one repository, by the files' names.
type recorded struct {
	checkout Checkout
	digests  map[string][]string
}

func (r recorded) digestsOf(f File) []string { return r.digests[r.checkout.name(f)] }

// holds says whether f is now as some record has it.
func (r recorded) holds(f File) bool {
	digests := r.digestsOf(f)
	if len(digests) == 0 {
		return false
	}
	now, err := digest(f.Path, f.rewritten)
	return err == nil && slices.Contains(digests, now)
}
