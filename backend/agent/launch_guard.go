package agent

import (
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
	"github.com/panekit/panekit/internal/statefile"
)

// find returns the matches of patterns, relative to l.Dir, in it and in each parent up to
// the one that is last. It passes over the home directory, whose files are the user's own.
func (l Launch) find(patterns []string, last func(dir string) bool) (found []string) {
	var homes []string
	for _, home := range []string{l.Env["HOME"], os.Getenv("HOME")} {
		if home != "" {
			homes = append(homes, statefile.RealPath(home))
		}
	}
	for dir, up := statefile.RealPath(l.Dir), ""; ; dir, up = filepath.Dir(dir), up+"../" {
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
	if cause := l.conflict(r); cause != "" {
		return fmt.Errorf("%w: %s would let %s override the options asked for; choose another permission level or agent", backend.ErrInvalid, p.Name, cause)
	}
	if r.Refuses != nil && r.Refuses.Private != nil && r.Refuses.Private.MatchString(l.Private) {
		return fmt.Errorf("%w: %s would ignore the files in %q, as that path holds %#q; use another state directory",
			backend.ErrInvalid, p.Name, l.Private, r.Refuses.Private.FindString(l.Private))
	}
	for _, name := range placeholder.FindAllString(strings.Join(r.Args, " "), -1) {
		if value := l.filler()(name); strings.Contains(name, "|item") && strings.Contains(value, ",") {
			return fmt.Errorf("%w: %s would split %q at its comma and ignore the options asked for; use a path with none",
				backend.ErrInvalid, p.Name, value)
		}
	}
	return nil
}

// conflict names the first file that matches r.Conflicts, if there is one.
func (l Launch) conflict(r *Recipe) string {
	for _, pattern := range slices.Sorted(maps.Keys(r.Conflicts)) {
		for _, path := range l.glob(os.Expand(pattern, l.globVariable)) {
			text := r.Conflicts[pattern]
			if text == nil || text.String() == "" {
				return path
			}
			if found := firstMatch(path, text); found != "" {
				return fmt.Sprintf("%#.80q in %s", found, path)
			}
		}
	}
	return ""
}

// withAdditions adds, after each recipe, its Remedy and its Optional where they apply.
func (l Launch) withAdditions(recipes []*Recipe) (all []*Recipe) {
	for _, r := range recipes {
		all = append(all, r)
		if r.Remedy != nil && l.conflict(r.Remedy) != "" {
			remedy := *r.Remedy
			remedy.Conflicts = nil
			all = append(all, &remedy)
		}
		if r.Optional != nil && l.Private != "" && l.conflict(r.Optional) == "" {
			all = append(all, r.Optional)
		}
	}
	return all
}

// refused names the first of the caller's arguments and variables that r refuses, if there is one.
func (p *Profile) refused(l Launch, r *Recipe) string {
	if r.Refuses == nil {
		return ""
	}
	for _, arg := range p.callersArgs(l) {
		for _, pattern := range r.Refuses.Args {
			whole, err := regexp.Compile(`^(?:` + pattern.String() + `)(=|$)`)
			if err != nil {
				return "the argument " + pattern.String()
			}
			// The value is left out, as it may be a secret.
			if found := whole.FindString(arg); found != "" {
				return "the argument " + strings.TrimSuffix(found, "=")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Refuses.Env)) {
		if value := l.variable(name); value != "" && r.Refuses.Env[name].MatchString(value) {
			return "the variable " + name
		}
	}
	return ""
}

// callersArgs returns the arguments that the caller gives the agent. Those before
// the agent's name in the command are a wrapper's, as in "npx -y @google/gemini-cli".
func (p *Profile) callersArgs(l Launch) []string {
	name := 0
	if len(p.Command) > 0 {
		name = slices.IndexFunc(p.command(l), func(arg string) bool { return strings.Contains(arg, filepath.Base(p.Command[0])) })
	}
	return slices.Concat(p.command(l)[max(name, 0)+1:], l.Args)
}

func (l Launch) glob(pattern string) []string {
	if filepath.IsAbs(pattern) {
		paths, _ := filepath.Glob(pattern) // check has seen the pattern
		return paths
	}
	paths := l.find([]string{pattern}, isRepository)
	for i, path := range paths {
		paths[i] = filepath.Join(statefile.RealPath(l.Dir), path)
	}
	return paths
}

// firstMatch returns the first match in the file at path. One that we cannot read is closed to the agent too.
func firstMatch(path string, text *regexp.Regexp) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(text.Find(data))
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
