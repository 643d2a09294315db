package agent

import (
	"fmt"
	"regexp"
	"slices"
)

// A Recipe is what one option adds to a launch. In its strings these stand for
// the values of a [Launch]: {model}, {effort}, {session}, {dir}, {private},
// {report_dir} and {report_rel}, which is relative to {dir}. Add "|regex" or
// "|json" inside the braces to escape a value for a pattern or a quoted string.
// In Args, "|item" refuses a value with a comma, for a flag that takes a list.
// In Env, {inherited} is the value that the variable would otherwise have.
//
// {gate} is a script by which a hook asks [JudgeCommands] about a shell command.
// `sh {gate} SECONDS [KEY.PATH]` takes the command on stdin, or JSON that holds it at KEY.PATH.
// It exits 0 if the command only reads. Otherwise, or after SECONDS with no answer, it says why on stderr.
type Recipe struct {
	Args []string          `toml:"args"`
	Env  map[string]string `toml:"env"`
	// Files are written, by name, to {private}.
	Files map[string]string `toml:"files"`
	// Values, if any, are the only ones that the option may have.
	Values []string `toml:"values"`
	// KeepsModel says that the agent then ignores the model option, which is therefore refused.
	KeepsModel bool `toml:"keeps_model"`
	// Trusts has no effect, as start-up files are checked before every launch. A profile may still have the key.
	Trusts bool `toml:"trusts"`
	// Conflicts has patterns for files that the agent would obey over this recipe, each with an
	// expression for their text. On a match [Profile.Spec] fails with [backend.ErrInvalid]. $NAME
	// and ${NAME:-default} are expanded, and a relative pattern is sought up to the repository's root.
	Conflicts map[string]*regexp.Regexp `toml:"conflicts" json:",omitempty"`
	// Refuses has the caller's arguments and variables that would undo this recipe.
	Refuses *Refusals `toml:"refuses" json:",omitempty"`
	// Remedy is a recipe whose Conflicts do not fail a launch. On a match it is added to this one.
	Remedy *Recipe `toml:"remedy" json:",omitempty"`
	// Optional is added to this recipe if the launch has a private directory and none of its Conflicts match.
	Optional *Recipe `toml:"optional" json:",omitempty"`
	// Headless replaces this recipe in a headless launch.
	Headless *Recipe `toml:"headless"`
}

// Refusals are what a launch fails on, with [backend.ErrInvalid].
type Refusals struct {
	// Args has expressions for one of the caller's arguments, which must match it whole or up to an equals sign.
	Args []*regexp.Regexp `toml:"args"`
	// Env has, by name, expressions for the value of a variable that is passed or inherited.
	Env map[string]*regexp.Regexp `toml:"env"`
	// Private is an expression for a path of {private} that the agent could not load files from.
	Private *regexp.Regexp `toml:"private"`
}

// Hooks are settings that make an agent report its state through package status.
type Hooks struct {
	// Flag takes a JSON settings file. Settings that the caller gives with it are merged in.
	Flag string `toml:"flag"`
	// Settings is a JSON object.
	Settings string `toml:"settings"`
}

// Permission is how much an agent may do without asking.
type Permission string

// The levels of [Permission]. The zero value means Edits.
const (
	// ReadOnly lets the agent write nothing but its report.
	ReadOnly Permission = "read-only"
	// Ask lets it write its report, and makes it ask for anything more.
	Ask Permission = "ask"
	// Edits lets it change files in its directory.
	Edits Permission = "edits"
	// Full lets it do anything.
	Full Permission = "full"
)

func (p Permission) isRestricted() bool { return p == ReadOnly || p == Ask }

func (p Permission) validate() error {
	if !slices.Contains([]Permission{ReadOnly, Ask, Edits, Full}, p) {
		return fmt.Errorf("no permission level is named %q; use read-only, ask, edits or full", string(p))
	}
	return nil
}
