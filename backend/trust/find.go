package trust

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/internal/statefile"
)

// A Place is where an agent is about to start.
type Place struct {
	// Dir is the task's directory. Empty means our own.
	Dir string
	// Added holds the other directories that the launch opens to the agent.
	Added []string
	// Home is the agent's home directory, if that is not ours. The files in both are the user's own.
	Home string
	// Restricted says that the launch's permission level overrides what a project allows the model to do.
	Restricted bool
}

// A File is a start-up file that can run code.
type File struct {
	// Path is absolute.
	Path string
	// Dir is the directory in which the rule's pattern matched.
	Dir string
	// Rule is the name of the rule that found it.
	Rule string
	// Servers are the MCP servers that it defines.
	Servers []Server
	// Reasons names what else in it can run code, such as keys. It never quotes a value.
	// A file with no Servers and no Reasons counts whatever it holds.
	Reasons []string
	// Trusted says that the file is the user's own, or is as they recorded it.
	Trusted bool
	// Changed holds the paths of the files that differ from the user's record, if this one is in it or is their own.
	// They are this file, or scripts in the agent's folder.
	Changed []string

	rewritten *regexp.Regexp
}

// Find returns the start-up files that can run code when an agent starts at a place. It does not
// ask whose they are, so only the MCP servers in a home directory come back as trusted.
// Other files in a home directory are not read.
func (r Rules) Find(ctx context.Context, at Place) ([]File, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	below, err := r.below(ctx, at)
	if err != nil {
		return nil, err
	}
	return r.findWith(at, below)
}

// findWith is Find for valid rules, given the directories in which to seek the patterns of [Rule.Below].
func (r Rules) findWith(at Place, below []string) ([]File, error) {
	dir, checkout, homes := statefile.RealPath(at.Dir), Locate(at.Dir), at.homes()
	var files []File
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		rule := r.Files[name]
		dirs := checkout.directories(dir, rule)
		for _, added := range at.Added {
			if added = statefile.RealPath(added); rule.Added && !slices.Contains(dirs, added) {
				dirs = append(dirs, added)
			}
		}
		patterns := map[string][]string{}
		for _, dir := range dirs {
			patterns[dir] = rule.Paths
		}
		for _, dir := range below {
			if _, isListed := patterns[dir]; !isListed {
				dirs = append(dirs, dir)
			}
			patterns[dir] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(patterns[dir], rule.Below))))
		}
		j := rule.judge(at.Restricted)
		for _, dir := range dirs {
			atHome := slices.Contains(homes, dir)
			if atHome && rule.Servers == "" {
				continue
			}
			found, err := j.findIn(dir, patterns[dir])
			if err != nil {
				return nil, err
			}
			for _, f := range found {
				f.Rule, f.Trusted = name, atHome
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func (at Place) homes() (homes []string) {
	for _, home := range []string{at.Home, os.Getenv("HOME")} {
		if home != "" {
			homes = append(homes, statefile.RealPath(home))
		}
	}
	return homes
}

// findIn returns the files that match patterns in one directory and can run code.
func (j judge) findIn(dir string, patterns []string) (files []File, err error) {
	for _, pattern := range patterns {
		// A directory by the name of a file of variables is something else, such as a Python environment named .env.
		paths, err := find(dir, pattern, func(path string, isDir bool) bool {
			if !isDir || j.Format != Env {
				return false
			}
			rel, _ := within(dir, path)
			return !strings.Contains(pattern, "**") && matches(pattern, rel)
		})
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 && j.takesAll() {
			paths = directoriesMatching(dir, pattern)
		}
		for _, path := range paths {
			if servers, reasons := j.inspect(path); j.takesAll() || len(servers)+len(reasons) > 0 {
				files = append(files, File{Path: path, Servers: servers, Reasons: reasons, Dir: dir, rewritten: j.Rewritten})
			}
		}
	}
	return files, nil
}

// scripts returns those that a start-up file in dir may run. They are in the agent's folder
// beside it, and in those from the task's directory up to the root of its checkout.
func (r Rules) scripts(at Place, dir string) (scripts []File, err error) {
	if r.Folder == "" {
		return nil, nil
	}
	dirs := upFrom(statefile.RealPath(at.Dir), Locate(at.Dir).Root)
	if !slices.Contains(dirs, dir) {
		dirs = append(dirs, dir)
	}
	homes := at.homes()
	for _, dir := range dirs {
		if slices.Contains(homes, dir) {
			continue
		}
		folder := filepath.Join(dir, r.Folder)
		paths, err := find(dir, r.Folder, func(path string, isDir bool) bool { return r.isNoScript(folder, path, isDir) })
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			scripts = append(scripts, File{Path: path, Dir: dir})
		}
	}
	return scripts, nil
}

// scriptNamed returns the file that a record calls name, and whether it is a script in the agent's folder.
func (r Rules) scriptNamed(c Checkout, name string) (File, bool) {
	parent, _, inFolder := strings.Cut("/"+name, "/"+r.Folder+"/")
	if r.Folder == "" || !inFolder || filepath.IsAbs(name) {
		return File{}, false
	}
	script := File{Path: filepath.Join(c.Root, name), Dir: filepath.Join(c.Root, parent)}
	return script, !r.isNoScript(filepath.Join(script.Dir, r.Folder), script.Path, false)
}

func (r Rules) isNoScript(folder, path string, isDir bool) bool {
	rel, _ := within(folder, path)
	if isDir {
		rel += "/"
	}
	return slices.ContainsFunc(r.NotScripts, func(pattern string) bool {
		if strings.Contains(pattern, "/") {
			return matches(pattern, rel)
		}
		return !isDir && matches(pattern, filepath.Base(path))
	})
}
