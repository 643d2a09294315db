package agent

import (
	"bufio"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend"
)

// untrusted names the files that p runs at start in l.Dir, if there are any and l does not trust them.
func (p *Profile) untrusted(l Launch) string {
	if l.Trust || l.Permission == Full {
		return ""
	}
	found := slices.Concat(
		l.find(p.StartupFiles, func(string) bool { return true }),
		l.find(p.RepoFiles, isRepository),
		l.find(p.ParentFiles, func(string) bool { return false }),
	)
	if len(found) > 0 {
		return "the directory or a parent holds files that can run code at start (" + strings.Join(found, ", ") + ")"
	}
	return ""
}

// admit refuses a launch that would run start-up files which are not trusted.
// Otherwise it returns the recipes that tell the agent what it may load.
func (p *Profile) admit(l Launch) ([]*Recipe, error) {
	if found := p.untrusted(l); found != "" {
		return nil, fmt.Errorf("%w: %s; review them, then trust the directory", ErrBlocked, found)
	}
	return nil, nil
}

// find returns the matches of patterns, relative to l.Dir, in it and in each parent up to
// the one that is last. It passes over the home directory, whose files are the user's own.
func (l Launch) find(patterns []string, last func(dir string) bool) (found []string) {
	var homes []string
	for _, home := range []string{l.Env["HOME"], os.Getenv("HOME")} {
		if home != "" {
			homes = append(homes, realPath(home))
		}
	}
	for dir, up := realPath(l.Dir), ""; ; dir, up = filepath.Dir(dir), up+"../" {
		if !slices.Contains(homes, dir) {
			for _, pattern := range patterns {
				names, _ := fs.Glob(os.DirFS(dir), pattern) // check has seen the pattern
				for _, name := range names {
					found = append(found, up+name)
				}
			}
		}
		if last(dir) || dir == filepath.Dir(dir) {
			return found
		}
	}
}

// isRepository wants more than the name: git looks further up past a .git that is not its own.
func isRepository(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, ".git", "HEAD")); err == nil {
		return true
	}
	link, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && link.Mode().IsRegular()
}

// obstacle says why r is not safe to launch with these files and paths, if it is not.
func (p *Profile) obstacle(l Launch, r *Recipe) error {
	if r.Trusts {
		if found := p.untrusted(l); found != "" {
			return fmt.Errorf("%w: %s, and %s would not ask; review them, then trust the directory", ErrBlocked, found, p.Name)
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(r.Conflicts)) {
		for _, path := range l.glob(os.Expand(pattern, l.globVariable)) {
			text := r.Conflicts[pattern]
			if text == nil || text.String() == "" {
				return p.overridden(path)
			}
			if holds(path, text) {
				return p.overridden(fmt.Sprintf("%s in %s", text, path))
			}
		}
	}
	for _, name := range placeholder.FindAllString(strings.Join(r.Args, " "), -1) {
		if value := l.filler()(name); strings.Contains(name, "|item") && strings.Contains(value, ",") {
			return fmt.Errorf("%w: %s would split %q at its comma and ignore the options asked for; use a path with none",
				backend.ErrInvalid, p.Name, value)
		}
	}
	return nil
}

func (p *Profile) overridden(by string) error {
	return fmt.Errorf("%w: %s would let %s override the options asked for; choose another permission level or agent", backend.ErrInvalid, p.Name, by)
}

func (l Launch) glob(pattern string) []string {
	if filepath.IsAbs(pattern) {
		paths, _ := filepath.Glob(pattern) // check has seen the pattern
		return paths
	}
	paths := l.find([]string{pattern}, isRepository)
	for i, path := range paths {
		paths[i] = filepath.Join(realPath(l.Dir), path)
	}
	return paths
}

// holds says whether the file at path has a match. One that we cannot read is closed to the agent too.
func holds(path string, text *regexp.Regexp) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return text.MatchReader(bufio.NewReader(file))
}

// globVariable returns a pattern for the agent's value of NAME, or of NAME:-DEFAULT as in a shell.
func (l Launch) globVariable(expression string) string {
	name, fallback, _ := strings.Cut(expression, ":-")
	value, given := l.Env[name]
	if !given {
		value = os.Getenv(name)
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(value)
	return cmp.Or(literal, os.Expand(fallback, l.globVariable))
}
