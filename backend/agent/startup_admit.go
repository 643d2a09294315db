package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/panekit/panekit/backend"
	"github.com/panekit/panekit/backend/trust"
	"github.com/panekit/panekit/internal/execspec"
	"github.com/panekit/panekit/internal/statefile"
)

func (l Launch) trusts() bool     { return l.Trust || l.Permission == Full }
func (l Launch) restricted() bool { return l.Permission.isRestricted() }
func (l Launch) home() string     { return cmp.Or(l.Env["HOME"], os.Getenv("HOME")) }

func (l Launch) warn(message string) {
	if l.Warn != nil && message != "" {
		l.Warn(message)
	}
}

// admit refuses a launch that would run start-up files which are not trusted, or whose level might
// not hold on the installed agent. Otherwise it returns the recipes that tell the agent what it may load.
func (p *Profile) admit(l Launch) ([]*Recipe, error) {
	ctx := context.Background() // Each program that the checks start has a timeout of its own.
	if err := p.checkPath(l); err != nil {
		return nil, err
	}
	files, err := p.startupFiles(ctx, l, p.place(l))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBlocked, err)
	}
	if blocking := p.blocking(files); len(blocking) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrBlocked, p.describeUntrusted(l, blocking))
	}
	omitted := untrusted(files)
	if l.restricted() || len(omitted) > 0 {
		warning, err := p.checkVersion(ctx, l)
		switch {
		case err != nil && l.restricted():
			return nil, fmt.Errorf("%w: the %s level is refused, as %w; install a tested version, or choose another level or agent", backend.ErrInvalid, l.Permission, err)
		case err != nil:
			return nil, fmt.Errorf("%w: %s. They cannot be left out, as %w", ErrBlocked, p.describeUntrusted(l, omitted), err)
		}
		l.warn(warning)
	}
	for _, f := range omitted {
		names := listed(f.Servers, func(s trust.Server) string { return printable(s.Name) })
		l.warn(fmt.Sprintf("left out the MCP servers in %s (%s), which is not trusted; to use them, %s",
			l.shortPath(f.Path), names, p.waysOn(l, []trust.File{f})))
	}
	return p.Startup.recipes(trust.Locate(l.Dir).Main, files), nil
}

// checkPath refuses a directory whose path the agent cannot cope with.
func (p *Profile) checkPath(l Launch) error {
	dir := statefile.RealPath(l.Dir)
	var cause string
	switch misread, unusable := p.Startup.MisreadPath, p.Startup.UnusablePath; {
	case misread != nil && misread.MatchString(dir):
		cause = fmt.Sprintf("%s would take %s for another directory, as that path holds %#q", p.Name, printable(dir), misread.FindString(dir))
	case unusable != nil && unusable.MatchString(dir):
		cause = fmt.Sprintf("%s cannot read or write files in %s, as that path holds %#q", p.Name, printable(dir), unusable.FindString(dir))
		if l.Headless {
			l.warn(cause)
			return nil
		}
	default:
		return nil
	}
	return fmt.Errorf("%w: %s; rename the directory, or choose another agent", backend.ErrInvalid, cause)
}

// startupFiles returns the start-up files at a place, each marked with whether l trusts it.
func (p *Profile) startupFiles(ctx context.Context, l Launch, at trust.Place) ([]trust.File, error) {
	rules := p.StartupRules()
	if l.trusts() {
		// Only the servers' names are needed.
		maps.DeleteFunc(rules.Files, func(_ string, rule trust.Rule) bool { return rule.Servers == "" })
	}
	if at.Dir != statefile.RealPath(l.Dir) {
		// A dialog may name another directory, such as the repository's root. This run loads nothing from the folders below that one.
		for name, rule := range rules.Files {
			rule.Below = nil
			rules.Files[name] = rule
		}
	}
	files, err := rules.Find(ctx, at)
	switch {
	case err != nil:
	case l.trusts():
		for i := range files {
			files[i].Trusted = true
		}
	case len(untrusted(files)) > 0:
		var store *trust.Store
		if store, err = trust.NewStore(l.StateDir); err == nil {
			err = store.Check(ctx, rules, at, files)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the start-up files cannot be checked: %w; mend that, or review them and pass --trust", err)
	}
	return files, nil
}

func untrusted(files []trust.File) []trust.File {
	return slices.DeleteFunc(slices.Clone(files), func(f trust.File) bool { return f.Trusted })
}

// blocking returns the files that are not trusted and that the launch cannot leave out.
func (p *Profile) blocking(files []trust.File) []trust.File {
	return slices.DeleteFunc(untrusted(files), p.Startup.canOmit)
}

// recipes returns those for a launch whose files have passed the check.
func (s *Startup) recipes(main string, files []trust.File) (recipes []*Recipe) {
	if s.Checked != nil {
		recipes = append(recipes, s.Checked.withValue("{main}", main))
	}
	// An agent merges the definitions of one name, so each of them must be trusted.
	byName := map[string]*Recipe{}
	for _, f := range files {
		for _, server := range f.Servers {
			if !f.Trusted {
				byName[server.Name] = s.omission(server)
			} else if byName[server.Name] == nil && s.canName(server.Name) {
				byName[server.Name] = s.AllowServer
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if r := byName[name]; r != nil {
			recipes = append(recipes, r.withValue("{main}", main).withValue("{server}", name))
		}
	}
	return recipes
}

// describeUntrusted names files that block a launch, what in them counts, and the two ways on.
func (p *Profile) describeUntrusted(l Launch, files []trust.File) string {
	// A file may have been found by two rules.
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b trust.File) int { return cmp.Compare(a.Path, b.Path) })
	files = slices.CompactFunc(files, func(a, b trust.File) bool { return a.Path == b.Path })
	names := listed(files, func(f trust.File) string {
		why := slices.Clone(f.Reasons)
		if len(f.Servers) > 0 {
			why = append(why, "MCP servers")
		}
		text := listed(why, printable)
		if len(f.Changed) > 0 {
			text = listed(f.Changed, l.shortPath) + " changed since it was trusted"
		}
		if text == "" {
			return l.shortPath(f.Path)
		}
		return l.shortPath(f.Path) + " (" + text + ")"
	})
	if slices.ContainsFunc(files, func(f trust.File) bool { return len(f.Changed) > 0 && f.Changed[0] != f.Path }) {
		names += "; if a hook writes one of the changed files, have git ignore it"
	}
	return fmt.Sprintf("these files can make %s run code and are not trusted: %s; review them, then %s", cmp.Or(p.Name, "the agent"), names, p.waysOn(l, files))
}

// waysOn says how to trust files for one run, and how for good.
func (p *Profile) waysOn(l Launch, files []trust.File) string {
	at := p.place(l)
	command := "paneworker trust"
	usual, _ := statefile.StateDir("") // On failure, any directory that is given differs from it.
	if l.StateDir != "" && statefile.RealPath(l.StateDir) != statefile.RealPath(usual) {
		command += " --state-dir " + execspec.Quote(statefile.RealPath(l.StateDir))
	}
	if _, err := Builtin(p.Name); err != nil && p.Name != "" {
		command += " --agent PROFILE"
	}
	// An added directory has a record of its own.
	var dirs []string
	for _, f := range files {
		dir := at.Dir
		if slices.ContainsFunc(at.Added, func(added string) bool { return statefile.RealPath(added) == f.Dir }) {
			dir = f.Dir
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
			command += " " + printable(execspec.Quote(dir))
		}
	}
	return "pass --trust for one run, or trust them until they change with: " + command
}

// shortPath returns a path as seen from the task's directory.
func (l Launch) shortPath(path string) string {
	if rel, err := filepath.Rel(statefile.RealPath(l.Dir), path); err == nil {
		path = rel
	}
	return printable(path)
}

// printable quotes text from a project if it could garble a message, and shortens it if it is long.
func printable(text string) string {
	const longest = 1024
	if len(text) > longest || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return fmt.Sprintf("%.*q", longest, text)
	}
	return text
}

// listed names the first few items, and counts the others.
func listed[T any](items []T, name func(T) string) string {
	const few = 8
	var names []string
	for _, item := range items[:min(few, len(items))] {
		names = append(names, name(item))
	}
	if len(items) > few {
		names = append(names, fmt.Sprintf("and %d more", len(items)-few))
	}
	return strings.Join(names, ", ")
}
