package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/panekit/panekit/backend/trust"
	"github.com/panekit/panekit/internal/statefile"
)

// Startup says which files of a project can make an agent run code, and how to tell the agent what it may load.
//
// In the strings of its recipes, {main} stands for the repository's main checkout, or for the task's directory
// outside git, and {server} for the name of an MCP server. Both are escaped for a quoted string in JSON or TOML.
type Startup struct {
	trust.Rules
	// UnusablePath matches the part of a directory's path that keeps the agent's file tools from working there.
	// A launch in such a directory is refused, as no report could be written. A headless one gets a warning.
	UnusablePath *regexp.Regexp `toml:"unusable_path"`
	// MisreadPath matches the part of a directory's path that makes the agent take it for
	// another directory, whose files have not been checked. Every launch there is refused.
	MisreadPath *regexp.Regexp `toml:"misread_path"`
	// GrantsAlwaysCount says that ReadOnly and Ask do not override a project's allow rules, which then need trust there too.
	GrantsAlwaysCount bool `toml:"grants_always_count" json:",omitempty"`
	// AddFlags are the agent's flags that open more directories to it. Each takes the words up to the next flag.
	AddFlags []string `toml:"add_flags"`
	// Checked applies to every launch that passes the check. It is for sparing a trust dialog.
	Checked *Recipe `toml:"checked"`
	// AllowServer applies once for each MCP server in a trusted file.
	AllowServer *Recipe `toml:"allow_server"`
	// OmitServer applies once for each MCP server in a file that is not trusted, and must keep it
	// from starting. Without it, such a file blocks the launch.
	OmitServer *Recipe `toml:"omit_server"`
	// OmitServerWith replaces OmitServer for a server whose definition has a certain key, such as "url".
	OmitServerWith map[string]*Recipe `toml:"omit_server_with"`
	// ServerNames matches the names that those recipes can take. Nil means letters, digits, "-" and "_".
	ServerNames *regexp.Regexp `toml:"server_names"`
	// ReplacedBy lists, for each of startup_files, repo_files and parent_files, the paths of the rules that it stands for.
	// A profile that extends this one and gives that key loses those of the paths that it does not repeat.
	ReplacedBy map[string][]string `toml:"replaced_by"`
}

// StartupRules returns all that p knows of its agent's start-up files.
// Give them to [trust.Store.Grant] to trust a repository as "paneworker trust" does.
func (p *Profile) StartupRules() trust.Rules {
	rules := p.Startup.Rules
	rules.Agent = p.Name
	rules.Files = map[string]trust.Rule{}
	maps.Copy(rules.Files, p.Startup.Files)
	for name, rule := range map[string]trust.Rule{
		"startup_files": {Paths: p.StartupFiles, Reach: trust.Directory},
		"repo_files":    {Paths: p.RepoFiles, Reach: trust.Repository},
		"parent_files":  {Paths: p.ParentFiles, Reach: trust.Parents},
	} {
		if len(rule.Paths) > 0 {
			rules.Files[name] = rule
		}
	}
	return rules
}

// dropReplaced removes from the inherited rules the paths that the keys given in a profile's file replace.
func (s *Startup) dropReplaced(given map[string]any) {
	own := table(table(given, "startup"), "files")
	for key, replaced := range s.ReplacedBy {
		repeated, isGiven := field(given, key).([]any)
		if !isGiven {
			continue
		}
		isDropped := func(path string) bool {
			return slices.Contains(replaced, path) && !slices.Contains(repeated, any(path))
		}
		for name, rule := range s.Files {
			if own[name] == nil {
				rule.Paths = slices.DeleteFunc(slices.Clone(rule.Paths), isDropped)
				s.Files[name] = rule
			}
		}
	}
}

func (s *Startup) check() error {
	if err := s.Validate(); err != nil {
		return fmt.Errorf("startup.%w", err)
	}
	return nil
}

var plainServerName = regexp.MustCompile(`^[\w-]+$`)

// canName says whether the recipes can take a server's name.
func (s *Startup) canName(server string) bool {
	return cmp.Or(s.ServerNames, plainServerName).MatchString(server)
}

// omission returns the recipe that leaves a server out, or nil if none can.
func (s *Startup) omission(server trust.Server) *Recipe {
	if !s.canName(server.Name) {
		return nil
	}
	for _, key := range server.Keys {
		if r := s.OmitServerWith[key]; r != nil {
			return r
		}
	}
	return s.OmitServer
}

// canOmit says whether the launch can leave out everything in f that can run code.
func (s *Startup) canOmit(f trust.File) bool {
	stays := func(server trust.Server) bool { return s.omission(server) == nil }
	return len(f.Servers) > 0 && len(f.Reasons) == 0 && !slices.ContainsFunc(f.Servers, stays)
}

// place returns where l starts the agent.
func (p *Profile) place(l Launch) trust.Place {
	at := trust.Place{Dir: statefile.RealPath(l.Dir), Home: l.Env["HOME"], Restricted: l.restricted() && !p.Startup.GrantsAlwaysCount}
	adding := false
	for _, arg := range slices.Concat(p.command(l), l.Args) {
		flag, joined, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(arg, "-") {
			adding, arg = slices.Contains(p.Startup.AddFlags, flag), joined
		}
		if adding && arg != "" {
			// A comma parts a list for some agents, and is part of a name for others.
			for _, dir := range slices.Compact(append([]string{arg}, strings.Split(arg, ",")...)) {
				at.Added = append(at.Added, l.resolve(strings.TrimSpace(dir)))
			}
		}
	}
	return at
}

// resolve returns the path that the agent means by path. "~" is its home directory.
func (l Launch) resolve(path string) string {
	if home := l.home(); home != "" && strings.HasPrefix(path+"/", "~/") {
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(statefile.RealPath(l.Dir), path)
	}
	return path
}

// withValue returns a copy of r in which placeholder has been replaced by value.
func (r *Recipe) withValue(placeholder, value string) *Recipe {
	// With its braces escaped, no part of the value is later taken for another placeholder.
	quoted := strings.ReplaceAll(escapeJSON(value), "{", `\u007b`)
	fill := strings.NewReplacer(placeholder, quoted).Replace
	filled := *r
	filled.Args, filled.Env, filled.Files = slices.Clone(r.Args), maps.Clone(r.Env), maps.Clone(r.Files)
	for i, arg := range filled.Args {
		filled.Args[i] = fill(arg)
	}
	for _, texts := range []map[string]string{filled.Env, filled.Files} {
		for name, text := range texts {
			texts[name] = fill(text)
		}
	}
	return &filled
}
