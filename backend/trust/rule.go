// Package trust finds the files in a project that can make an agent run code as it
// starts, and records which of them the user has reviewed.
//
// An agent's [Rules] say where it looks for such start-up files. Before every launch,
// [Rules.Find] lists them and [Store.Check] tells which are trusted. [Store.Grant] trusts
// them as they are now, as "paneworker trust" does.
package trust

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Rules describe the start-up files of one agent.
type Rules struct {
	// Agent names the agent. [Store.Grant] replaces only what was recorded under the same name.
	Agent string `toml:"-" json:"-"`
	// Files has one rule for each sort of start-up file, by name.
	Files map[string]Rule `toml:"files"`
	// Folder is the agent's own folder in a project, such as ".claude". Start-up files
	// tend to run the scripts in it, so they are trusted only while those stay the same.
	Folder string `toml:"folder"`
	// NotScripts holds patterns for the paths within Folder that are no scripts.
	// A pattern with no slash matches a file of that name at any depth. One
	// that ends in a slash matches a directory at the top of Folder.
	NotScripts []string `toml:"not_scripts"`
}

// A Rule says where an agent looks for one sort of start-up file, and when such a file can
// run code. With no Format and no Text, every file that it finds can.
type Rule struct {
	// Paths holds patterns as for [path.Match], in which "**" stands for any number of
	// directories. A directory that matches stands for all the files beneath it, unless Format is [Env].
	Paths []string `toml:"paths"`
	// Reach says in which directories the agent looks for Paths.
	Reach Reach `toml:"reach"`
	// MainCheckout says that in a linked worktree the agent also looks in the main checkout.
	MainCheckout bool `toml:"main_checkout"`
	// Added says that it also looks in the directories that are added to its launch.
	Added bool `toml:"added"`
	// Below holds patterns like Paths, which it seeks in the task's directory and in every folder below that git does not ignore.
	Below []string `toml:"below"`

	// Format says how to read the file's keys. A file that is not valid in it can run code.
	Format Format `toml:"format"`
	// Inert holds the keys that cannot run code. Each is a dotted path of patterns, and covers
	// the keys beneath it. With "=EXPRESSION" after it, the whole value must match too, or each item of a list.
	// A key is also inert if its value is null, an empty list or an empty table.
	Inert []string `toml:"inert"`
	// Active holds the keys that can run code whatever Inert says, even if they are empty.
	Active []string `toml:"active"`
	// Grants holds the keys that let the model run commands without asking. They are inert in a
	// launch that is [Place.Restricted], and otherwise only by an entry of Inert that has an expression.
	Grants []string `toml:"grants"`
	// Servers is the top-level key whose table holds MCP servers by name.
	Servers string `toml:"servers"`
	// Text is an expression for text that can run code wherever in the file it stands.
	Text *regexp.Regexp `toml:"text"`
	// Rewritten is an expression for text that the agent changes itself. A digest leaves it out.
	Rewritten *regexp.Regexp `toml:"rewritten"`
}

// Reach is how far up from the task's directory an agent looks for a file.
type Reach string

// The values of [Reach]. The zero value means Directory.
const (
	// Directory is the task's directory alone.
	Directory Reach = "directory"
	// Repository adds its parents up to the root of the git checkout, or all of them if there is none.
	Repository Reach = "repository"
	// Parents adds all of its parents.
	Parents Reach = "parents"
)

// Format is the syntax of a settings file.
type Format string

// The values of [Format].
const (
	// JSON may have comments and trailing commas.
	JSON Format = "json"
	TOML Format = "toml"
	// Env is lines of NAME=value.
	Env Format = "env"
	// Markdown has the top-level keys of its YAML front matter.
	Markdown Format = "markdown"
)

// Validate refuses rules that would guard less than they seem to. Its error names the key.
func (r Rules) Validate() error {
	if r.Folder != "" && (!fs.ValidPath(r.Folder) || r.Folder == ".") {
		return fmt.Errorf(`folder: %q must be a plain path inside the directory, such as ".agent"`, r.Folder)
	}
	for _, pattern := range r.NotScripts {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("not_scripts: %q: %w", pattern, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if err := r.Files[name].validate(); err != nil {
			return fmt.Errorf("files.%s.%w", name, err)
		}
	}
	return nil
}

func (r Rule) validate() error {
	if err := validatePaths(r.Paths); err != nil {
		return fmt.Errorf("paths: %w", err)
	}
	if err := validatePaths(r.Below); err != nil {
		return fmt.Errorf("below: %w", err)
	}
	if !slices.Contains([]Reach{"", Directory, Repository, Parents}, r.Reach) {
		return fmt.Errorf("reach: %q is none of directory, repository and parents", r.Reach)
	}
	if !slices.Contains([]Format{"", JSON, TOML, Env, Markdown}, r.Format) {
		return fmt.Errorf("format: %q is none of json, toml, env and markdown", r.Format)
	}
	if r.Format == "" && (len(r.Inert)+len(r.Active)+len(r.Grants) > 0 || r.Servers != "") {
		return fmt.Errorf("format is missing, so the keys in %s cannot be read", strings.Join(r.Paths, ", "))
	}
	if _, err := parseKeyPatterns(r.Inert); err != nil {
		return fmt.Errorf("inert: %w", err)
	}
	if _, err := parseKeyPatterns(r.Grants); err != nil {
		return fmt.Errorf("grants: %w", err)
	}
	if _, err := parseKeyPatterns(r.Active); err != nil {
		return fmt.Errorf("active: %w", err)
	}
	return nil
}

func validatePaths(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		if !fs.ValidPath(pattern) {
			return fmt.Errorf(`%q must be a plain path inside the directory, such as ".agent/hooks"`, pattern)
		}
	}
	return nil
}
