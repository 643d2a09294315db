package trust

import (
	"context"
	"regexp"
	"slices"

	"github.com/panekit/panekit/internal/statefile"
)

// Check marks which of the files that r.Find(ctx, at) has returned are trusted.
// It runs git only to ask whose a file is that the records do not cover.
func (s *Store) Check(ctx context.Context, r Rules, at Place, files []File) error {
	c := comparison{store: s, rules: r, at: at, records: map[string]recorded{}, scripts: map[string][]string{}}
	var unknown []File
	for _, f := range files {
		known, err := c.recordedFor(f.Dir)
		if err != nil {
			return err
		}
		if !f.Trusted && !known.holds(f) {
			unknown = append(unknown, f)
		}
	}
	own := ownPaths(ctx, unknown)
	for i, f := range files {
		if f.Trusted {
			continue
		}
		var err error
		if files[i].Trusted, files[i].Changed, err = c.compare(ctx, f, own[f.Path]); err != nil {
			return err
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

// compare says whether f and the scripts that it may run are trusted. If a record no longer holds, it returns the paths that differ.
// A file of the user's own needs no record, but it is held to the scripts that they have recorded.
func (c *comparison) compare(ctx context.Context, f File, isOwn bool) (trusted bool, changed []string, err error) {
	known, err := c.recordedFor(f.Dir)
	switch {
	case err != nil:
		return false, nil, err
	case isOwn && len(known.scripts) == 0:
		return true, nil, nil
	case !isOwn && len(known.digestsOf(f)) == 0:
		return false, nil, nil
	case !isOwn && !known.holds(f):
		return false, []string{f.Path}, nil
	}
	changed, err = c.changedScripts(ctx, known, f.Dir)
	return err == nil && len(changed) == 0, changed, err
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
	for _, script := range known.scripts {
		if exists(script.Path) && !known.holds(script) {
			scripts = append(scripts, script)
		}
	}
	own := ownPaths(ctx, scripts)
	for _, script := range scripts {
		if !own[script.Path] {
			changed = append(changed, script.Path)
		}
	}
	slices.Sort(changed)
	c.scripts[dir] = slices.Compact(changed)
	return c.scripts[dir], nil
}

// startFor returns the place whose records apply to the files in dir. An added directory has its own.
func (c *comparison) startFor(dir string) Place {
	at := c.at
	if slices.ContainsFunc(at.Added, func(added string) bool { return statefile.RealPath(added) == dir }) {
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
	known := recorded{checkout: Locate(start), digests: map[string][]string{}, read: map[reading]string{}}
	records, err := readRecords(c.store.repositoryDir(known.checkout))
	if err != nil {
		return recorded{}, err
	}
	for _, record := range records {
		for _, file := range record.Files {
			known.digests[file.Name] = append(known.digests[file.Name], file.Digest)
		}
	}
	for name := range known.digests {
		if script, ok := c.rules.scriptNamed(known.checkout, name); ok {
			known.scripts = append(known.scripts, script)
		}
	}
	c.records[start] = known
	return known, nil
}

// recorded holds the digests in all the records of one repository, by the files' names.
type recorded struct {
	checkout Checkout
	digests  map[string][]string
	// scripts holds the agent's recorded scripts, in any folder of the checkout.
	scripts []File
	// read remembers the digests that the files have now, so that each is read once. That of an unreadable file is empty.
	read map[reading]string
}

// A reading holds the arguments of [digest].
type reading struct {
	path      string
	rewritten *regexp.Regexp
}

func (r recorded) digestsOf(f File) []string { return r.digests[r.checkout.name(f)] }

// holds says whether f is now as some record has it.
func (r recorded) holds(f File) bool {
	digests := r.digestsOf(f)
	if len(digests) == 0 {
		return false
	}
	key := reading{f.Path, f.rewritten}
	now, ok := r.read[key]
	if !ok {
		now, _ = digest(f.Path, f.rewritten)
		r.read[key] = now
	}
	return now != "" && slices.Contains(digests, now)
}
